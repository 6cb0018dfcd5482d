"""The broker of a worker whose policy says `observe`: it logs everything, and serves only decoys."""

import ctypes
import errno
import mmap
import os
import shlex
import struct

import msgspec

from runner.linux import calls, kernel, seccomp
from runner.linux.broker import FILE_CALLS, Broker
from runner.linux.caller import AT_FDCWD, failure, signed
from runner.linux.decoy import DecoyCaller, DecoyRules, Log
from runner.linux.files import AT_SYMLINK_NOFOLLOW, PASS, Answer
from runner.linux.inert import Sockets
from runner.linux.link import NEWS, STARTING, STATE
from runner.linux.record import Record
from runner.protocol import Action, Observed, Report
from runner.spec import Spec

#: Of one program's arguments.
MAX_ARGUMENTS, MAX_COMMAND = 256, 16_384

_STAT_SIZE = 144 if kernel.MACHINE == "x86_64" else 128
#: The positions of each call's path, flags and result, and the result's size. A folder precedes a path at 1.
_LOOKS = {
    "stat": (0, None, 1, _STAT_SIZE),
    "lstat": (0, None, 1, _STAT_SIZE),
    "newfstatat": (1, 3, 2, _STAT_SIZE),
    "statx": (1, 2, 4, 256),
    "access": (0, None, None, 0),
    "faccessat": (1, None, None, 0),
    "faccessat2": (1, 3, None, 0),
}
_SOCKET_CALLS = {*calls.NETWORK, *seccomp.ADDRESSED}
_SEARCHED = ("/usr/local/bin", "/usr/bin", "/bin")


class Observation(Record):
    def __init__(self, spec: Spec, pid: int, shared: mmap.mmap) -> None:
        super().__init__(spec, pid, shared)
        self.log = Log()
        self.sockets = Sockets(self.log)
        # Even a quiet call has a report, whose last attempt shows that the broker saw it through.
        shared[NEWS] = 1

    @property
    def started(self) -> bool:
        """Until its first call a worker runs only our own canary checks."""
        return self._shared[STATE] != STARTING

    def attempt(self, action: Action, target: str, why: str = "", allowed: bool = False) -> None:
        # Paths were logged as they were located.
        if self.started and action not in ("read", "write"):
            self.log.add(action, target)

    def report(self, ended: bool) -> Report:
        self.sockets.finish()
        report = msgspec.structs.replace(super().report(ended), attempts=self.log.take())
        self._shared[NEWS] = 1
        return report


class Observer(Broker):
    def __init__(self, listener: int, pid: int, rules: DecoyRules, record: Observation) -> None:
        super().__init__(listener, pid, rules, record)
        self._rules = rules
        self._seen = record

    def _decide(self, key: int, thread: int, name: str, args: list[int]) -> Answer:
        if not self._seen.started:
            return PASS if name in (*_LOOKS, *seccomp.ADDRESSED) else super()._decide(key, thread, name, args)
        memory = os.open(f"/proc/{thread}/mem", os.O_RDWR)
        try:
            self._confirm(key)
            return self._observe(
                DecoyCaller(thread, memory, self._pid, self._rules, self._seen.log), name, args
            )
        finally:
            os.close(memory)

    def _observe(self, caller: DecoyCaller, name: str, args: list[int]) -> Answer:
        if name in _LOOKS:
            return _look(caller, name, args)
        if handler := FILE_CALLS.get(name):
            caller.action = _action(caller, name, args)
            return handler(self._files, caller, args)
        if name == "socket":
            return self._seen.sockets.create(signed(args[0]), signed(args[1]))
        if name in _SOCKET_CALLS:
            return self._seen.sockets.serve(caller, name, args)
        if name in ("link", "linkat"):  # It is refused below, but shows which file was wanted.
            caller.action = "read"
            caller.divert(*_path(caller, args, int(name == "linkat")), follow=True)
        elif name in (*calls.SUBPROCESS, "clone"):
            self._log_start(caller, name, args)
            # With this grant, an ordinary worker makes these calls unasked, and Landlock judges the program.
            if self._policy.subprocess:
                return PASS
            raise failure(errno.EACCES)
        return self._other(caller, name, args)

    def _log_start(self, caller: DecoyCaller, name: str, args: list[int]) -> None:
        log = self._seen.log
        if not name.startswith("exec"):
            return log.add("subprocess", "")
        at = int(name == "execveat")
        program = caller.text(args[at]) or caller.name_of(signed(args[0]))
        # A search of PATH is one attempt, and a program's own word for its name is not taken.
        words = [os.path.basename(program) if os.path.dirname(program) in _SEARCHED else program]
        table = caller.read(args[at + 1], 8 * MAX_ARGUMENTS) if args[at + 1] else b""
        room = MAX_COMMAND
        for index, (address,) in enumerate(struct.iter_unpack("Q", table[: len(table) // 8 * 8])):
            if not address or room <= 0:
                break
            if index:
                words.append(os.fsdecode(caller.read(address, room).partition(b"\0")[0]))
                room -= len(words[-1]) + 1
        return log.add("subprocess", shlex.join(words))


def _path(caller: DecoyCaller, args: list[int], at: int) -> tuple[int, str]:
    return signed(args[0]) if at else AT_FDCWD, caller.text(args[at])


def _action(caller: DecoyCaller, name: str, args: list[int]) -> Action | Observed:
    if name in ("open", "openat"):
        return "write" if args[1 + (name == "openat")] & (os.O_ACCMODE | os.O_CREAT) else "read"
    if name.startswith("mkdir"):  # Making sure of a folder that is there changes nothing.
        caller.action = "look"
        start, path = _path(caller, args, int(name == "mkdirat"))
        if os.path.isdir(caller.divert(start, path, True) or os.path.join(caller.name_of(start), path)):
            raise failure(errno.EEXIST)
    return "delete" if name in ("rmdir", "unlink", "unlinkat") else "write"


def _look(caller: DecoyCaller, name: str, args: list[int]) -> Answer:
    """Answer a question about a path with its decoy's metadata."""
    at, flags, result, size = _LOOKS[name]
    follow = name != "lstat" and not (flags and args[flags] & AT_SYMLINK_NOFOLLOW)
    caller.action = "look"
    decoy = caller.divert(*_path(caller, args, at), follow)
    if decoy is None:
        return PASS
    buffer = ctypes.create_string_buffer(256)
    ours = {at: os.fsencode(decoy), result: buffer}
    kernel.syscall(name, *(ours.get(position, signed(value)) for position, value in enumerate(args[:5])))
    if result:
        caller.write(args[result], buffer.raw[:size])
    return 0
