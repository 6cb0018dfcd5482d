"""What the broker notes of one worker during one call: its attempts and its changes."""

import fcntl
import mmap
import os
from contextlib import suppress

from runner.journal import CannotKeep, Journal, readable
from runner.linux.link import NEWS, STARTING, STATE
from runner.protocol import Action, Attempt, Report
from runner.spec import Spec

MAX_ATTEMPTS = 500


class Record:
    def __init__(self, spec: Spec, pid: int, shared: mmap.mmap) -> None:
        self._spec = spec
        self._pid = pid
        self._shared = shared
        self._attempts: dict[Attempt, None] = {}
        self._journal: Journal | None = None
        #: The inode of each file that the worker keeps open for writing.
        self._held: dict[str, int | None] = {}

    def attempt(self, action: Action, target: str, why: str = "", allowed: bool = False) -> None:
        # Until its first call a worker runs only our own canary checks.
        if self._shared[STATE] != STARTING and len(self._attempts) < MAX_ATTEMPTS:
            self._shared[NEWS] = 1
            self._attempts[Attempt(action, readable(target), allowed, why)] = None

    def journal(self) -> Journal:
        if self._journal is None:
            self._shared[NEWS] = 1
            self._journal = Journal(self._spec.journals, self._spec.limits.kept_bytes)
        return self._journal

    def begin(self) -> Report:
        """Keep the files that an earlier call left open, since writes to those never reach the broker.

        The answer says whether it still holds them all. An undo may have removed one.
        """
        if any(_inode(path) != inode for path, inode in self._held.items()):
            return Report()
        for path in self._held:
            with suppress(OSError, CannotKeep), self.journal().losing(path, path, stays=True, copy=True):
                pass
        return Report(holding=True)

    def report(self, ended: bool) -> Report:
        self._shared[NEWS] = 0
        attempts, journal = tuple(self._attempts), self._journal
        self._attempts, self._journal = {}, None
        if journal is None:
            return Report(attempts)
        self._held = (
            {} if ended else {path: _inode(path) for path in journal.saved if _open_for_writing(path)}
        )
        return Report(attempts, journal.seal(), holding=bool(self._held))


def _inode(path: str) -> int | None:
    with suppress(OSError):
        return os.lstat(path).st_ino
    return None


def _open_for_writing(path: str) -> bool:
    """The kernel refuses a lease while any descriptor or mapping can write, wherever a worker has put it."""
    if os.path.islink(path) or not os.path.isfile(path):
        return False
    try:
        with open(path, "rb", buffering=0) as file:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError:  # Or it has no leases to give, and then it is safer to assume so.
        return True
    return False
