"""The seccomp filter: an allow-list that closes what Landlock leaves open."""

import ctypes
import errno
import fcntl
import functools
import mmap
import os
import signal
import socket
import struct
from collections.abc import Iterable

from runner.linux import calls, kernel
from runner.linux.numbers import ARCHITECTURES

Program = tuple[tuple[int, int, int, int], ...]

# Classic BPF, over `struct seccomp_data`.
_LOAD, _AND, _JUMP, _IF_EQUAL, _IF_ABOVE, _RETURN = 0x20, 0x54, 0x05, 0x15, 0x25, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_X32_BIT = 0x40000000

ALLOW: Program = ((_RETURN, 0, 0, 0x7FFF0000),)
ASK: Program = ((_RETURN, 0, 0, 0x7FC00000),)
KILL: Program = ((_RETURN, 0, 0, 0x80000000),)

_SET_MODE_FILTER = 1
_NEW_LISTENER, _WAIT_KILLABLE_RECV = 8, 32

_CLONE_THREAD = 0x10000
#: VM, FS, FILES, SIGHAND, SYSVSEM, SETTLS, PARENT_SETTID, CHILD_CLEARTID, DETACHED, CHILD_SETTID.
_THREAD_OPTIONS = 0x017C0F00
#: VM, VFORK, SETTLS, PARENT_SETTID, CHILD_CLEARTID, CHILD_SETTID.
_FORK_OPTIONS = 0x01384100

#: TCGETS, TCGETS2, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX.
_IOCTLS = (0x5401, 0x802C542A, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)
#: Duplicating, flags and locks. Owners, signals, leases and watches would reach other processes.
_FCNTLS = (
    *(fcntl.F_DUPFD, fcntl.F_DUPFD_CLOEXEC, fcntl.F_GETFD, fcntl.F_SETFD, fcntl.F_GETFL, fcntl.F_SETFL),
    *(fcntl.F_GETLK, fcntl.F_SETLK, fcntl.F_SETLKW, fcntl.F_OFD_GETLK, fcntl.F_OFD_SETLK, fcntl.F_OFD_SETLKW),
    fcntl.F_GETPIPE_SZ,
)
#: GET_DUMPABLE, SET_NAME, GET_NAME, GET_SECCOMP, CAPBSET_READ, GET_NO_NEW_PRIVS, SET_VMA.
_PRCTLS = (3, 15, 16, 21, 23, 39, 0x53564D41)

#: Calls that give or take a socket's address, and calls that ask for a path's metadata.
ADDRESSED = ("sendto", "sendmsg", "sendmmsg", "getsockname", "getpeername")
_LOOKS = ("stat", "lstat", "access", "faccessat", "faccessat2")
_AT_EMPTY_PATH = 0x1000
#: Flags that mark the message which carries the listener. No broker could answer for that one.
HANDOVER = socket.MSG_DONTROUTE | socket.MSG_EOR


def _fail(number: int) -> Program:
    return ((_RETURN, 0, 0, 0x00050000 | number),)


def _when(argument: int, values: Iterable[int], then: Program, otherwise: Program, mask: int = -1) -> Program:
    """Compares the low 32 bits, which are all that the kernel reads of these arguments."""
    values = list(values)
    load = ((_LOAD, 0, 0, _ARGUMENTS + 8 * argument), (_AND, 0, 0, mask & 0xFFFFFFFF))
    tests = [(_IF_EQUAL, len(values) - done + len(otherwise), 0, v) for done, v in enumerate(values, 1)]
    return (*load, *tests, *otherwise, *then)


def _decisions(network: bool, subprocess: bool, brokered: bool) -> dict[str, Program]:
    ask = ASK if brokered else _fail(errno.EPERM)
    spawn = ALLOW if subprocess else ask
    table = {
        **dict.fromkeys(calls.ALLOWED, ALLOW),
        **dict.fromkeys(calls.NETWORK, ALLOW if network else ask),
        **dict.fromkeys(calls.SUBPROCESS, spawn),
        **dict.fromkeys(calls.IDENTITY, ALLOW if subprocess else _fail(errno.EPERM)),
        **dict.fromkeys(calls.FILES, ASK if brokered else ALLOW),
        **dict.fromkeys(calls.BROKERED + calls.WATCHED, ask),
        **dict.fromkeys(calls.UNSUPPORTED, _fail(errno.EOPNOTSUPP)),
        **{name: _when(position, [0], ALLOW, ask) for name, position in calls.OWN_PROCESS.items()},
        "setpriority": _when(0, [os.PRIO_PROCESS], _when(1, [0], ALLOW, ask), ask),
        "ioctl": _when(1, _IOCTLS, ALLOW, _fail(errno.ENOTTY)),
        "fcntl": _when(1, _FCNTLS, ALLOW, _fail(errno.EPERM)),
        "prctl": _when(0, _PRCTLS, ALLOW, _fail(errno.EPERM)),
    }
    # Shared memory stays allocated when it is unmapped or dropped, and is then no longer counted as resident.
    shared = mmap.MAP_SHARED | mmap.MAP_ANONYMOUS
    table["mmap"] = _when(3, [shared], _fail(errno.EPERM), ALLOW, mask=shared)
    # Any other exit signal than SIGCHLD could thaw a frozen parent.
    fork = _when(0, [signal.SIGCHLD], spawn, _fail(errno.EPERM), mask=~_FORK_OPTIONS)
    table["clone"] = _when(0, [_CLONE_THREAD], ALLOW, fork, mask=~_THREAD_OPTIONS)
    # A stream pair stays connected to itself; a datagram pair could send to any address.
    stream = _when(1, [socket.SOCK_STREAM], ALLOW, ask, mask=0xF)
    table["socketpair"] = _when(0, [socket.AF_UNIX], stream, ask)
    plain = _when(2, [0, socket.IPPROTO_TCP, socket.IPPROTO_UDP], ALLOW, ask)
    typed = _when(1, [socket.SOCK_STREAM, socket.SOCK_DGRAM], plain, ask, mask=0xF)
    table["socket"] = _when(0, [socket.AF_INET, socket.AF_INET6], typed, ask) if network else ask
    # Before its third version, Landlock takes an open that truncates without writing for a read.
    truncating = [os.O_TRUNC, os.O_TRUNC | os.O_ACCMODE]
    for name, position in (("open", 1), ("openat", 2)):
        table[name] = _when(position, truncating, _fail(errno.EACCES), table[name], mask=truncating[1])
    return table


@functools.cache
def program(network: bool, subprocess: bool, brokered: bool) -> bytes:
    return _assemble(_decisions(network, subprocess, brokered))


@functools.cache
def observing_program(subprocess: bool, forks: bool) -> bytes:
    """That of a worker with no network, which also asks about much that such a worker does unasked."""
    table = _decisions(False, subprocess and not forks, True)
    table |= dict.fromkeys((*ADDRESSED, *_LOOKS, "execve", "execveat"), ASK)
    table |= dict.fromkeys(calls.IDENTITY, ALLOW)
    # With this flag they are how the C library asks about a descriptor.
    for name, position in (("newfstatat", 3), ("statx", 2)):
        table[name] = _when(position, [_AT_EMPTY_PATH], ALLOW, ASK, mask=_AT_EMPTY_PATH)
    table["sendto"] = _when(5, [0], ALLOW, ASK)
    table["sendmsg"] = _when(2, [HANDOVER], ALLOW, ASK)
    # An inert socket has no options of IP or TCP, so setting one does nothing and succeeds.
    table["setsockopt"] = _when(1, [socket.SOL_SOCKET], ALLOW, _fail(0))
    return _assemble(table)


def _assemble(table: dict[str, Program]) -> bytes:
    by_number = {number: table[name] for name, number in kernel.NUMBERS.items() if name in table}
    unknown = _fail(errno.ENOSYS)
    code = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 1, 0, ARCHITECTURES[kernel.MACHINE]),
        *KILL,
        (_LOAD, 0, 0, _NUMBER),
        (_IF_ABOVE, 0, 1, _X32_BIT - 1),
        *KILL,
    ]
    runs: list[tuple[int, Program]] = []
    for number in range(max(by_number) + 2):
        decision = by_number.get(number, unknown)
        if not runs or decision != runs[-1][1]:
            runs.append((number, decision))
    return b"".join(struct.pack("HBBI", *instruction) for instruction in (*code, *_search(runs)))


def _search(runs: list[tuple[int, Program]]) -> Program:
    """Each run is a first call number and the decision from there on.

    The kernel tries every number as it installs a filter, so a search by halves makes workers start sooner.
    """
    if len(runs) == 1:
        return runs[0][1]
    half = len(runs) // 2
    below, above = _search(runs[:half]), _search(runs[half:])
    last_below = runs[half][0] - 1
    if len(below) > 255:  # Further than a test can jump.
        return ((_IF_ABOVE, 0, 1, last_below), (_JUMP, 0, 0, len(below)), *below, *above)
    return ((_IF_ABOVE, len(below), 0, last_below), *below, *above)


def install(code: bytes, listen: bool) -> int:
    """Filter this thread and all that it starts. With `listen`, returns the broker's descriptor."""
    header = struct.pack("HP", len(code) // 8, ctypes.cast(ctypes.c_char_p(code), ctypes.c_void_p).value)
    if not listen:
        return kernel.syscall("seccomp", _SET_MODE_FILTER, 0, header)
    try:
        # With this, a signal cannot make a worker repeat a change that the broker has begun.
        return kernel.syscall("seccomp", _SET_MODE_FILTER, _NEW_LISTENER | _WAIT_KILLABLE_RECV, header)
    except OSError as error:
        if error.errno != errno.EINVAL:  # Before Linux 5.19.
            raise
        return kernel.syscall("seccomp", _SET_MODE_FILTER, _NEW_LISTENER, header)


def can_listen() -> bool:
    """False under a supervisor that holds the one listener which a process may have."""
    if not kernel.NUMBERS or kernel.prctl(kernel.PR_GET_SECCOMP) == 0:
        return True
    if (pid := os.fork()) == 0:
        try:
            install(struct.pack("HBBI", *ALLOW[0]), listen=True)
        except OSError as error:
            os._exit(error.errno == errno.EBUSY)
        os._exit(0)
    return os.waitpid(pid, 0)[1] == 0
