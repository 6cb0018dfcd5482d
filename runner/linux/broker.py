"""Answering one worker's seccomp notifications."""

import errno
import fcntl
import os
import signal
import socket
import struct
from collections.abc import Callable, Sequence
from contextlib import suppress

from runner.linux import kernel
from runner.linux.caller import AT_FDCWD, Caller, failure, signed
from runner.linux.files import AT_REMOVEDIR, PASS, Answer, Files, Opened
from runner.linux.group import in_group
from runner.linux.record import Record
from runner.protocol import Action
from runner.rules import Rules

_RECEIVE, _SEND, _IS_VALID, _ADD_FD, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103, 0x40082104
_CONTINUE, _ADD_AND_SEND, _SYNC_WAKE_UP = 1, 2, 1
#: Id, thread, flags, call number, architecture, instruction pointer and six arguments.
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")
_NAMES = {number: name for name, number in kernel.NUMBERS.items()}

Handler = Callable[[Files, Caller, Sequence[int]], Answer]

#: Every older form of a file call, as its newest.
FILE_CALLS: dict[str, Handler] = {
    "open": lambda f, c, a: f.open(c, AT_FDCWD, a[0], signed(a[1]), a[2]),
    "creat": lambda f, c, a: f.open(c, AT_FDCWD, a[0], os.O_CREAT | os.O_WRONLY | os.O_TRUNC, a[1]),
    "openat": lambda f, c, a: f.open(c, signed(a[0]), a[1], signed(a[2]), a[3]),
    "truncate": lambda f, c, a: f.truncate(c, a[0], a[1]),
    "mkdir": lambda f, c, a: f.make_folder(c, AT_FDCWD, a[0], a[1]),
    "mkdirat": lambda f, c, a: f.make_folder(c, signed(a[0]), a[1], a[2]),
    "rmdir": lambda f, c, a: f.remove(c, AT_FDCWD, a[0], AT_REMOVEDIR),
    "unlink": lambda f, c, a: f.remove(c, AT_FDCWD, a[0], 0),
    "unlinkat": lambda f, c, a: f.remove(c, signed(a[0]), a[1], a[2]),
    "symlink": lambda f, c, a: f.make_link(c, a[0], AT_FDCWD, a[1]),
    "symlinkat": lambda f, c, a: f.make_link(c, a[0], signed(a[1]), a[2]),
    "rename": lambda f, c, a: f.rename(c, AT_FDCWD, a[0], AT_FDCWD, a[1], 0),
    "renameat": lambda f, c, a: f.rename(c, signed(a[0]), a[1], signed(a[2]), a[3], 0),
    "renameat2": lambda f, c, a: f.rename(c, signed(a[0]), a[1], signed(a[2]), a[3], signed(a[4])),
    "chmod": lambda f, c, a: f.chmod(c, AT_FDCWD, a[0], a[1], 0),
    "fchmod": lambda f, c, a: f.chmod(c, signed(a[0]), None, a[1], 0),
    "fchmodat": lambda f, c, a: f.chmod(c, signed(a[0]), a[1], a[2], 0),
    "fchmodat2": lambda f, c, a: f.chmod(c, signed(a[0]), a[1], a[2], a[3]),
    "utimensat": lambda f, c, a: f.set_times(c, signed(a[0]), a[1], a[2], a[3]),
}


class Broker:
    def __init__(self, listener: int, pid: int, rules: Rules, record: Record) -> None:
        self.listener = listener
        self._pid = pid
        self._policy = rules.policy
        self._record = record
        self._files = Files(rules, record, pid)
        # A worker that cannot start processes has one memory, and this stays bound to it.
        self._memory = None if rules.policy.subprocess else os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        with suppress(OSError):  # From Linux 6.6, the two sides can hand one CPU back and forth.
            fcntl.ioctl(listener, _SET_FLAGS, _SYNC_WAKE_UP)

    def close(self) -> None:
        if self._memory is not None:
            os.close(self._memory)

    def serve_one(self) -> None:
        notification = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(self.listener, _RECEIVE, notification)
        except OSError:  # The caller was interrupted or killed meanwhile.
            return
        key, thread, _, number, _, _, *args = _NOTIFICATION.unpack(notification)
        try:
            answer = self._decide(key, thread, _NAMES[number], args)
            if isinstance(answer, Opened):
                self._hand_over(key, answer)
                return
            response = _RESPONSE.pack(key, 0, 0, _CONTINUE if answer is PASS else 0)
        except OSError as error:
            response = _RESPONSE.pack(key, 0, -(error.errno or errno.EIO), 0)
        except Exception:  # An argument that makes no sense must cost its own call alone.
            response = _RESPONSE.pack(key, 0, -errno.EINVAL, 0)
        try:  # noqa: SIM105 (this runs for every open, and `suppress` is slower)
            fcntl.ioctl(self.listener, _SEND, response)
        except OSError:
            pass

    def _decide(self, key: int, thread: int, name: str, args: list[int]) -> Answer:
        memory = self._memory or os.open(f"/proc/{thread}/mem", os.O_RDONLY)
        try:
            if self._memory is None:
                self._confirm(key)
            caller = Caller(thread, memory)
            if handler := FILE_CALLS.get(name):
                return handler(self._files, caller, args)
            return self._other(caller, name, args)
        finally:
            if self._memory is None:
                os.close(memory)

    def _confirm(self, key: int) -> None:
        """Had the caller died, its id could by now be another process's."""
        fcntl.ioctl(self.listener, _IS_VALID, struct.pack("Q", key))

    def _hand_over(self, key: int, opened: Opened) -> None:
        flags = os.O_CLOEXEC if opened.close_on_exec else 0
        try:
            # A mutable buffer makes Python release its lock while the caller takes the descriptor.
            request = bytearray(struct.pack("QIIII", key, _ADD_AND_SEND, opened.descriptor, 0, flags))
            fcntl.ioctl(self.listener, _ADD_FD, request)
        finally:
            os.close(opened.descriptor)

    def _other(self, caller: Caller, name: str, args: list[int]) -> Answer:
        if name in ("kill", "tgkill"):
            return self._signal(signed(args[0]), signed(args[1 if name == "kill" else 2]))
        if (
            name == "socket"
            and signed(args[0]) in (socket.AF_INET, socket.AF_INET6)
            and not self._policy.network
        ):
            raise self._refusal("network", "a socket", errno.EACCES)
        if name in ("socket", "socketpair", "connect", "bind", "listen", "accept", "accept4"):
            unix = name.startswith("socket") and signed(args[0]) == socket.AF_UNIX
            raise self._refusal("system", "a Unix socket" if unix else name, errno.EACCES)
        if name in ("execve", "execveat"):
            raise self._refusal("subprocess", caller.text(args[name == "execveat"]), errno.EACCES)
        if name in ("fork", "vfork", "clone"):
            raise self._refusal("subprocess", "a process")
        raise self._refusal("system", name)

    def _signal(self, target: int, number: int) -> Answer:
        """Its arguments are in registers, where they cannot change, so this call may go ahead."""
        # SIGCONT would undo the freezing between calls.
        if number != signal.SIGCONT and (
            target in (0, -self._pid) or (target > 0 and in_group(target, self._pid))
        ):
            return PASS
        if target > 0 and not os.path.exists(f"/proc/{target}"):
            raise failure(errno.ESRCH)
        raise self._refusal("signal", f"process {target}")

    def _refusal(self, action: Action, target: str, number: int = errno.EPERM) -> OSError:
        self._record.attempt(action, target)
        return failure(number)
