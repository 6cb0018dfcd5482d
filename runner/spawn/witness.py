"""In a confined worker that has no broker: note what the policy refuses, to explain a failure.

This is Python's audit hook, which a hostile skill can evade. The system's sandbox is what holds.
"""

import errno
import os
import sys
from typing import Any

from runner.protocol import NOT_GRANTED, Attempt
from runner.rules import Rules, inside
from runner.spec import Policy

NO_LOOPBACK = "Windows keeps this machine's own addresses from a sandboxed skill"

_MAX_NOTES = 20
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
#: For each event that changes files, the places of its paths and of the descriptors that they start from.
_CHANGES = {
    "os.mkdir": [(0, 2)],
    "os.remove": [(0, 1)],
    "os.rmdir": [(0, 1)],
    "os.rename": [(0, 2), (1, 3)],
}


class Witness:
    def __init__(self, policy: Policy, scratch: str) -> None:
        self._policy = policy
        self._rules = Rules(policy, scratch)
        #: The worker empties this at the end of each call.
        self.refused: list[Attempt] = []

    def hear(self, event: str, args: tuple[Any, ...]) -> None:
        if event == "open":
            self._path(args[0], bool(args[2] & _WRITING))
        elif event in ("os.listdir", "os.scandir"):
            self._path("." if args[0] is None else args[0], False)
        elif event in _CHANGES:
            for path, start in _CHANGES[event]:
                if args[start] == -1:
                    self._path(args[path], True, folder=event == "os.mkdir")
        elif event in ("socket.connect", "socket.sendto", "socket.getaddrinfo"):
            self._network(args if event == "socket.getaddrinfo" else args[1])
        elif event in ("subprocess.Popen", "os.system", "os.posix_spawn", "os.fork"):
            if not self._policy.subprocess:
                self._note(Attempt("subprocess", "a program"))
            elif sys.platform == "darwin" and event in ("os.system", "os.posix_spawn"):
                self._note(Attempt("system", f"{event} on macOS (subprocess.run works)"))

    def _path(self, name: Any, write: bool, folder: bool = False) -> None:
        if isinstance(name, int) or (given := os.fsdecode(name)).lower() == os.devnull or "\0" in given:
            return
        path = os.path.abspath(given)
        if not write and any(inside(path, root) for root in self._policy.runtime):
            return
        path = os.path.realpath(path)
        why = self._rules.refusal(path, write, folder)
        # Making a folder that exists, or reading what does not, fails by itself.
        if why is None or (os.path.isdir(path) if folder else not write and _is_missing(path)):
            return
        self._note(Attempt("write" if write else "read", path, why=why))
        # An access list cannot refuse a name that does not exist yet.
        if write and why != NOT_GRANTED:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), given)

    def _network(self, address: Any) -> None:
        host = str(address[0]) if isinstance(address, tuple) else ""
        if not self._policy.network:
            self._note(Attempt("network", "a socket"))
        elif sys.platform == "win32" and (host in ("localhost", "::1") or host.startswith("127.")):
            self._note(Attempt("network", host, why=NO_LOOPBACK))

    def _note(self, attempt: Attempt) -> None:
        if attempt not in self.refused:
            self.refused.append(attempt)
            del self.refused[:-_MAX_NOTES]


def _is_missing(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False
