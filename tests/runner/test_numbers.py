import ctypes
import ctypes.util

import pytest

from runner.linux import calls
from runner.linux.numbers import ARCHITECTURES, numbers

LIBRARY = ctypes.util.find_library("seccomp")


@pytest.mark.skipif(not LIBRARY, reason="needs libseccomp")
@pytest.mark.parametrize("machine", ARCHITECTURES)
def test_the_numbers_are_libseccomp_s(machine):
    resolve = ctypes.CDLL(LIBRARY).seccomp_syscall_resolve_name_arch
    theirs = {
        name: resolve(ctypes.c_uint32(ARCHITECTURES[machine]), name.encode()) for name in numbers("x86_64")
    }
    if theirs["fchmodat2"] < 0:  # Newer than libseccomp 2.5.4; new calls have one number everywhere.
        theirs["fchmodat2"] = 452
    assert numbers(machine) == {name: number for name, number in theirs.items() if number >= 0}


def test_each_call_has_a_number_and_one_fate():
    named = [name for key, group in vars(calls).items() if key.isupper() for name in group]
    assert len(named) == len(set(named))
    assert set(named) <= set(numbers("x86_64"))
