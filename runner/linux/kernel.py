"""The system calls that Python does not wrap."""

import ctypes
import os
import struct
import sys
from contextlib import suppress
from typing import Any

from runner.linux.numbers import ARCHITECTURES, numbers

MACHINE = os.uname().machine if sys.maxsize > 2**32 else "a 32-bit Python"
NUMBERS = numbers(MACHINE) if MACHINE in ARCHITECTURES else {}

PR_SET_PDEATHSIG = 1
PR_GET_SECCOMP = 21
PR_CAPBSET_DROP = 24
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38

_CAPABILITY_VERSION_3 = 0x20080522
_RESOLVE_NO_MAGICLINKS = 2

_libc = ctypes.CDLL(None, use_errno=True)
_libc.syscall.restype = ctypes.c_long


def _checked(result: int) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def syscall(name: str, *args: Any) -> int:
    words = [ctypes.c_long(arg) if type(arg) is int else arg for arg in (NUMBERS[name], *args)]
    return _checked(_libc.syscall(*words))


def prctl(option: int, value: int = 0) -> int:
    zero = ctypes.c_ulong(0)
    return _checked(_libc.prctl(option, ctypes.c_ulong(value), zero, zero, zero))


def drop_capabilities() -> None:
    """For good: no program that is run later gets any back, not even for root."""
    with suppress(OSError):  # Past the last capability, or an ordinary user, who has none to drop.
        for capability in range(64):
            prctl(PR_CAPBSET_DROP, capability)
    syscall("capset", ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION_3, 0)), bytes(24))
    prctl(PR_SET_NO_NEW_PRIVS, 1)


_FOLDER = struct.pack("QQQ", os.O_PATH | os.O_DIRECTORY | os.O_CLOEXEC, 0, _RESOLVE_NO_MAGICLINKS)


def open_folder(start: int, path: bytes) -> int:
    """A handle on a folder. Links are followed, but not those of /proc, which can cross mount namespaces."""
    return syscall("openat2", start, path, _FOLDER, len(_FOLDER))


def file_system(descriptor: int) -> int:
    """The magic number of the file system that holds it."""
    found = ctypes.create_string_buffer(256)
    syscall("fstatfs", descriptor, found)
    return int(struct.unpack_from("l", found)[0])
