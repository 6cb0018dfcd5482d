"""The assembled seccomp filter, run by a small interpreter, decides as its table says."""

import errno
import struct
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

if sys.platform != "linux":
    pytest.skip("seccomp is Linux's", allow_module_level=True)

from runner.linux import kernel, seccomp
from runner.linux.numbers import ARCHITECTURES

OURS = ARCHITECTURES[kernel.MACHINE]
ENOSYS, KILL = 0x00050000 | errno.ENOSYS, 0x80000000


def verdict(program, number, args=(0,) * 6, architecture=OURS):
    data = struct.pack("IIQ6Q", number, architecture, 0, *args)
    at = held = 0
    while True:
        operation, if_true, if_false, value = program[at]
        at += 1
        match operation:
            case 0x20:
                (held,) = struct.unpack_from("I", data, value)
            case 0x54:
                held &= value
            case 0x05:
                at += value
            case 0x15:
                at += if_true if held == value else if_false
            case 0x25:
                at += if_true if held > value else if_false
            case _:
                assert operation == 0x06
                return value


def check(table, args):
    program = list(struct.iter_unpack("HBBI", seccomp._assemble(table)))
    names = {number: name for name, number in kernel.NUMBERS.items() if name in table}
    for number in (*range(max(names) + 20), 0x3FFFFFFF):
        wanted = verdict(table[names[number]], number, args) if number in names else ENOSYS
        assert verdict(program, number, args) == wanted, names.get(number, number)
    assert verdict(program, 0x40000000) == verdict(program, 0, architecture=OURS ^ 1) == KILL
    return program


@given(st.tuples(*[st.booleans()] * 3), st.tuples(*[st.sampled_from([0, 1, 2, 17, 0x21, 0x10000])] * 6))
def test_every_call_gets_its_own_decision(grants, args):
    check(seccomp._decisions(*grants), args)


def test_a_table_too_long_for_short_jumps():
    table = {name: seccomp._fail(number + 100) for name, number in kernel.NUMBERS.items()}
    table |= dict.fromkeys(list(table)[::2], seccomp._decisions(True, True, True)["socket"])
    assert any(step[0] == 0x05 for step in check(table, (2, 1, 0, 0, 0, 0)))
