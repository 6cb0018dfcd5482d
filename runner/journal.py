"""The record of what one call changed, with what it overwrote or deleted.

A journal is a folder of kept files and `steps`, a line of JSON for each change in order. Sealing adds a
last line that says how the call left each path, and renames the folder to `<time>-<bytes kept>`.
"""

import errno
import json
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from runner.protocol import Change
from runner.rules import inside

FORMAT = 1
STEPS = "steps"
KEPT_SECONDS = 7 * 86_400
#: Past either of these the oldest journals go, but never the newest.
KEPT_BYTES = 4 * 1024**3
KEPT_PER_WORKSPACE = 200

#: Mode, size, time of the last change and inode; None where there is nothing.
Signature = list[int] | None


class TooLarge(Exception):
    """What the change would destroy cannot be kept."""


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


class Journal:
    """Each method wraps one change, and records it only if it succeeds.

    `path` is the name to record. `handle` reaches the same entry through its already opened folder.
    """

    def __init__(self, parent: str, room: int) -> None:
        os.makedirs(os.path.dirname(parent), 0o700, exist_ok=True)
        os.makedirs(parent, 0o700, exist_ok=True)
        self._folder = os.path.join(parent, f"{time.time_ns()}-{os.urandom(4).hex()}.open")
        os.mkdir(self._folder, 0o700)
        self._steps = os.open(os.path.join(self._folder, STEPS), os.O_WRONLY | os.O_CREAT, 0o600)
        self._room = room
        self._used = self._count = 0
        self._before: dict[str, Signature] = {}
        self._copies: dict[str, str] = {}
        #: Paths whose present contents are the call's own, or are kept already.
        self._saved: set[str] = set()
        self._write("format", FORMAT)

    @contextmanager
    def creating(self, path: str) -> Iterator[None]:
        yield
        self._before.setdefault(path, None)
        self._saved.add(path)
        self._write("created", path)

    @contextmanager
    def losing(self, path: str, handle: str, in_place: bool) -> Iterator[None]:
        """Its contents are about to be overwritten in place, or to lose their name."""
        before = signature(handle)
        if before is None or (path in self._saved and not stat.S_ISDIR(before[0])):
            yield
            return
        if stat.S_ISDIR(before[0]):
            yield
            self._write("removed-folder", path, stat.S_IMODE(before[0]))
        else:
            if self._used + before[1] > self._room:
                raise TooLarge
            self._count += 1
            copy = os.path.join(self._folder, str(self._count))
            try:
                _keep(handle, copy, in_place)
                yield
            except BaseException:
                with suppress(FileNotFoundError):
                    os.unlink(copy)
                raise
            self._used += before[1]
            self._copies.setdefault(path, copy)
            self._write("kept", path, str(self._count))
        self._before.setdefault(path, before)
        self._saved.add(path)

    @contextmanager
    def moving(self, source: str, target: str) -> Iterator[None]:
        before = signature(source)
        yield
        self._before.setdefault(source, before)
        self._before.setdefault(target, None)
        folder = before is not None and stat.S_ISDIR(before[0])
        carried = [path for path in self._before if inside(path, source)] if folder else [source]
        stale = [path for path in self._saved if inside(path, target)] if folder else [target]
        self._saved.difference_update(stale)
        for path in carried:
            moved = target + path[len(source) :]
            self._before.setdefault(moved, None)
            if path in self._saved:
                self._saved.remove(path)
                self._saved.add(moved)
        self._write("moved", source, target)

    @contextmanager
    def restamping(self, path: str, handle: str) -> Iterator[None]:
        """Its mode or times are about to change."""
        found, before = os.lstat(handle), signature(handle)
        yield
        self._before.setdefault(path, before)
        if path not in self._saved:
            self._write("stamped", path, stat.S_IMODE(found.st_mode), found.st_atime_ns, found.st_mtime_ns)

    def seal(self) -> tuple[Change, ...]:
        """End the record. One that changed nothing is removed."""
        import shutil

        after = {path: signature(path) for path in self._before}
        changes = tuple(
            Change(readable(path), kind) for path in after if (kind := self._kind(path, after[path]))
        )
        self._write("left", after)
        os.close(self._steps)
        parent = os.path.dirname(self._folder)
        if not changes:
            shutil.rmtree(self._folder)
        else:
            os.rename(self._folder, os.path.join(parent, f"{time.time_ns()}-{self._used}"))
            _prune_sometimes(os.path.dirname(parent), self._used)
        return changes

    def _kind(self, path: str, after: Signature) -> Literal["created", "modified", "deleted"] | None:
        before = self._before[path]
        if before is None or after is None:
            return None if before is after else "created" if before is None else "deleted"
        if before == after and path in self._copies and stat.S_ISREG(after[0]):
            import filecmp

            # A skill can put the old time back, and the clock is coarse.
            filecmp.clear_cache()
            with suppress(OSError):
                return None if filecmp.cmp(path, self._copies[path], shallow=False) else "modified"
            return "modified"
        return None if before == after else "modified"

    def _write(self, *step: object) -> None:
        os.write(self._steps, json.dumps(step).encode() + b"\n")


def _keep(handle: str, copy: str, in_place: bool) -> None:
    if not in_place:
        with suppress(OSError):  # It is on another file system, or on one without links.
            os.link(handle, copy, follow_symlinks=False)
            return
    import shutil

    try:
        shutil.copy2(handle, copy, follow_symlinks=False)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise TooLarge from None
        raise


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
