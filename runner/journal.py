"""The record of what one call changed, with what it overwrote or deleted.

A journal is a folder of kept files and `steps`, a line of JSON for each change in order. Sealing adds a
last line that says how the call left each path, and renames the folder to `<time>-<bytes kept>`.
"""

import errno
import json
import os
import stat
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

from runner.protocol import NO_ROOM, TOO_LARGE, Change

FORMAT = 1
STEPS = "steps"
MAX_PATHS = 1_000_000
KEPT_SECONDS = 7 * 86_400
#: Past either of these the oldest journals go, but never the newest.
KEPT_BYTES = 4 * 1024**3
KEPT_PER_WORKSPACE = 200

#: Mode, size, time of the last change and inode; None where there is nothing.
Signature = list[int] | None


class CannotKeep(Exception):
    """The change must not be made, because it could not be undone. The message says why."""


def signature(path: str) -> Signature:
    try:
        found = os.lstat(path)
    except OSError:
        return None
    if stat.S_ISDIR(found.st_mode):
        return [found.st_mode]
    return [found.st_mode, found.st_size, found.st_mtime_ns, found.st_ino]


def readable(path: str) -> str:
    """A name need not be UTF-8, but a report must be."""
    return os.fsencode(path).decode(errors="backslashreplace")


def same_contents(path: str, other: str) -> bool:
    import filecmp

    filecmp.clear_cache()
    try:
        return filecmp.cmp(path, other, shallow=False)
    except OSError:
        return False


def take_lock(descriptor: int) -> bool:
    """Whoever writes a journal holds the lock on its steps, so one that is free was abandoned."""
    if sys.platform == "win32":
        raise NotImplementedError("only the Linux sandbox keeps journals")
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Journal:
    """Each method wraps one change, and records it only if it succeeds.

    `path` is the name to record. `handle` reaches the same entry through its already opened folder.
    """

    def __init__(self, parent: str, room: int) -> None:
        self._folder = os.path.join(parent, f"{time.time_ns()}-{os.urandom(4).hex()}.open")
        with _needing_space():
            for folder in (os.path.dirname(parent), parent, self._folder):
                os.makedirs(folder, 0o700, exist_ok=True)
            self._steps = os.open(os.path.join(self._folder, STEPS), os.O_WRONLY | os.O_CREAT, 0o600)
        take_lock(self._steps)
        self._room = room
        self._used = self._count = self._promised = self._allocated = 0
        self._before: dict[str, Signature] = {}
        self._copies: dict[str, str] = {}
        #: Paths whose present contents are the call's own, or are kept already.
        self.saved: set[str] = set()

    @contextmanager
    def creating(self, path: str) -> Iterator[None]:
        self._reserve([path])
        yield
        self._before.setdefault(path, None)
        self.saved.add(path)
        self._write("created", path)

    @contextmanager
    def losing(self, path: str, handle: str, *, stays: bool, copy: bool) -> Iterator[None]:
        """It is about to be overwritten where it `stays`, or else to lose its name.

        Without `copy` nobody can change it afterwards, so a second link is enough to keep it.
        """
        before = signature(handle)
        # This is memory that SQLite's processes share. Putting an old state back would corrupt them all.
        if before is None or (stays and (path in self.saved or path.endswith("-shm"))):
            yield
            return
        self._reserve([path])
        if stat.S_ISDIR(before[0]):
            yield
            self._write("removed-folder", path, stat.S_IMODE(before[0]))
        else:
            with self._keeping(path, handle, before[1], copy):
                yield
            if not stays:
                self._write("dropped", path)
        self._before.setdefault(path, before)
        self.saved.add(path)

    @contextmanager
    def moving(self, source: str, target: str, below: Sequence[str]) -> Iterator[None]:
        """`below` holds the path of everything in a folder that moves."""
        before = signature(source)
        carried = {path: target + path[len(source) :] for path in (source, *below)}
        touched = [target, *(moved for path, moved in carried.items() if path in self._before)]
        self._reserve([source, *touched])
        yield
        self._before.setdefault(source, before)
        for moved in touched:
            self._before.setdefault(moved, None)
        for path, moved in carried.items():
            (self.saved.add if path in self.saved else self.saved.discard)(moved)
            self.saved.discard(path)
        self._write("moved", source, target)

    @contextmanager
    def restamping(self, path: str, handle: str) -> Iterator[None]:
        """Its mode or times are about to change."""
        found, before = os.lstat(handle), signature(handle)
        self._reserve([path])
        yield
        self._before.setdefault(path, before)
        if path not in self.saved:
            self._write("stamped", path, stat.S_IMODE(found.st_mode), found.st_atime_ns, found.st_mtime_ns)

    def seal(self) -> tuple[Change, ...]:
        """End the record. One that changed nothing is removed."""
        after = {path: signature(path) for path in self._before}
        kinds = {path: self._kind(path, left) for path, left in after.items()}
        changes = tuple(Change(readable(path), kind) for path, kind in kinds.items() if kind)
        parent = os.path.dirname(self._folder)
        try:
            if not changes:
                import shutil

                shutil.rmtree(self._folder)
                return ()
            self._write("left", after)
            os.ftruncate(self._steps, os.lseek(self._steps, 0, os.SEEK_CUR))
            os.rename(self._folder, os.path.join(parent, f"{time.time_ns()}-{self._used}"))
        finally:
            os.close(self._steps)
        _prune_sometimes(os.path.dirname(parent), self._used)
        return changes

    @contextmanager
    def _keeping(self, path: str, handle: str, size: int, copy: bool) -> Iterator[None]:
        if path in self.saved:
            yield
            return
        if self._used + size > self._room:
            raise CannotKeep(TOO_LARGE)
        self._count += 1
        kept = os.path.join(self._folder, str(self._count))
        try:
            _keep(handle, kept, copy)
            yield
        except BaseException:
            with suppress(FileNotFoundError):
                os.unlink(kept)
            raise
        self._used += size
        self._copies.setdefault(path, kept)
        self._write("kept", path, str(self._count))

    def _kind(self, path: str, after: Signature) -> Literal["created", "modified", "deleted"] | None:
        before = self._before[path]
        if before is None or after is None:
            return None if before is after else "created" if before is None else "deleted"
        if before != after:
            return "modified"
        # A skill can put the old time back, and the clock is coarse.
        suspect = path in self._copies and stat.S_ISREG(after[0])
        return "modified" if suspect and not same_contents(path, self._copies[path]) else None

    def _reserve(self, paths: list[str]) -> None:
        """Take disk space for these paths' steps and their part of the last line, before anything changes."""
        if sys.platform != "linux":
            raise NotImplementedError("only the Linux sandbox keeps journals")
        if len(self._before) + len(paths) > MAX_PATHS:
            raise CannotKeep(TOO_LARGE)
        promised = self._promised + sum(3 * len(json.dumps(path)) + 200 for path in paths)
        if promised > self._allocated:
            size = promised + max(promised // 4, 2048)
            with _needing_space():
                os.posix_fallocate(self._steps, self._allocated, size - self._allocated)
            if not self._allocated:
                self._write("format", FORMAT)
            self._allocated = size
        self._promised = promised

    def _write(self, *step: object) -> None:
        line = memoryview(json.dumps(step).encode() + b"\n")
        while line:
            line = line[os.write(self._steps, line) :]


@contextmanager
def _needing_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise CannotKeep(NO_ROOM) from None
        raise


def _keep(handle: str, kept: str, copy: bool) -> None:
    if not copy:
        with suppress(OSError):  # It is on another file system, or on one without links.
            os.link(handle, kept, follow_symlinks=False)
            return
    import shutil

    with _needing_space():
        shutil.copy2(handle, kept, follow_symlinks=False)


_since_pruning = KEPT_BYTES


def _prune_sometimes(root: str, added: int) -> None:
    """After a process's first journal, and then after every 64 MB or 64 journals."""
    global _since_pruning
    _since_pruning += max(added, 2**20)
    if _since_pruning >= 2**26:
        _since_pruning = 0
        with suppress(OSError):  # Another process is pruning.
            prune(root)


def prune(root: str) -> None:
    import shutil

    journals = []
    for workspace in os.scandir(root):
        names = sorted(os.listdir(workspace), reverse=True)
        for rank, name in enumerate(names):
            made, _, size = name.removesuffix(".partial").partition("-")
            if made.isdecimal():
                sealed = size.isdecimal()
                surplus = sealed and rank >= KEPT_PER_WORKSPACE
                journals.append(
                    (int(made), int(size) if sealed else 0, surplus, os.path.join(workspace, name))
                )
        if not names and workspace.stat().st_mtime < time.time() - KEPT_SECONDS:
            os.rmdir(workspace)
    total = 0
    for rank, (made_ns, used, surplus, path) in enumerate(sorted(journals, reverse=True)):
        total += used
        if surplus or made_ns / 1e9 < time.time() - KEPT_SECONDS or (rank and used and total > KEPT_BYTES):
            shutil.rmtree(path, ignore_errors=True)
