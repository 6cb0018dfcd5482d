"""File operations, judged by the rules and then done by the broker itself.

Each returns 0, an `Opened` descriptor for the caller, or `PASS`, which lets the caller's own call go ahead.
Its path could have changed by then, so `PASS` is given only for opens, which Landlock judges again.
"""

import errno
import fcntl
import os
import stat
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple, NoReturn

from runner.journal import CannotKeep, Journal
from runner.linux import kernel, system
from runner.linux.caller import AT_FDCWD, Caller, Place, failure
from runner.linux.record import Record
from runner.rules import Rules, inside

AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR, AT_EMPTY_PATH = 0x100, 0x200, 0x1000
_RENAME_NOREPLACE = 1
_UTIME_NOW, _UTIME_OMIT = (1 << 30) - 1, (1 << 30) - 2
#: proc, sysfs, cgroup, cgroup2, debugfs, tracefs, securityfs, efivarfs.
_KERNEL_FILE_SYSTEMS = {
    0x9FA0,
    0x62656572,
    0x27E0EB,
    0x63677270,
    0x64626720,
    0x74726163,
    0x73636673,
    0xDE5E81E4,
}
_KEPT_FLAGS = os.O_ACCMODE | os.O_APPEND | os.O_TRUNC | os.O_DIRECTORY | os.O_SYNC | os.O_DIRECT


class Opened(NamedTuple):
    descriptor: int
    close_on_exec: bool


PASS = None
Answer = int | Opened | None


class Files:
    def __init__(self, rules: Rules, record: Record, pid: int) -> None:
        self._rules = rules
        self._record = record
        self._runtime = tuple(root + "/" for root in rules.policy.runtime)
        # A caller's /proc/self, when the broker resolves it, is the broker's.
        self._own_proc = (f"/proc/{pid}/", f"/proc/{os.getpid()}/")
        self._ordinary_devices: set[int] = set()

    def open(self, caller: Caller, start: int, address: int, flags: int, mode: int) -> Answer:
        if flags & os.O_PATH:  # Such a descriptor gives no more than `stat` does.
            return PASS
        if flags & os.O_TMPFILE == os.O_TMPFILE:
            raise failure(errno.EOPNOTSUPP)
        path = caller.text(address)
        write = bool(flags & (os.O_ACCMODE | os.O_CREAT))
        if not write and (path + "/").startswith(self._runtime) and "/.." not in path:
            return PASS
        exclusive = flags & os.O_CREAT and flags & os.O_EXCL
        with caller.locate(start, path, follow=not (flags & os.O_NOFOLLOW or exclusive)) as place:
            if place.path.startswith(self._own_proc):
                place.path = "/proc/self/" + place.path.split("/", 3)[3]
            if self._left_to_landlock(place.path, write):
                return PASS
            if place.wants_folder:
                flags |= os.O_DIRECTORY
            try:
                handle = os.open(place.name, os.O_PATH | os.O_NOFOLLOW, dir_fd=place.folder)
            except FileNotFoundError:
                if not flags & os.O_CREAT:
                    raise
                if flags & os.O_DIRECTORY:
                    raise failure(errno.EISDIR) from None
                descriptor = self._create(place, flags, mode & 0o777 & ~caller.umask())
            else:
                try:
                    descriptor = self._reopen(place, handle, flags, write)
                finally:
                    os.close(handle)
        return Opened(descriptor, bool(flags & os.O_CLOEXEC))

    def truncate(self, caller: Caller, address: int, length: int) -> int:
        with caller.locate(AT_FDCWD, caller.text(address), follow=True) as place:
            handle = os.open(place.name, os.O_PATH | os.O_NOFOLLOW, dir_fd=place.folder)
            try:
                descriptor = self._reopen(place, handle, os.O_WRONLY, write=True)
            finally:
                os.close(handle)
        try:
            os.ftruncate(descriptor, length)
        finally:
            os.close(descriptor)
        return 0

    def make_folder(self, caller: Caller, start: int, address: int, mode: int) -> int:
        with caller.locate(start, caller.text(address), follow=False) as place:
            if place.stat():
                raise failure(errno.EEXIST)
            self._require(place, write=True, folder=True)
            with self._creating(place):
                os.mkdir(place.name, mode & 0o777 & ~caller.umask(), dir_fd=place.folder)
        return 0

    def remove(self, caller: Caller, start: int, address: int, flags: int) -> int:
        with caller.locate(start, caller.text(address), follow=False) as place:
            self._existing(place)
            with self._losing(place, stays=False, copy=False):
                (os.rmdir if flags & AT_REMOVEDIR else os.unlink)(place.name, dir_fd=place.folder)
        return 0

    def make_link(self, caller: Caller, target_address: int, start: int, address: int) -> int:
        target = caller.text(target_address)
        with caller.locate(start, caller.text(address), follow=False) as place:
            self._require(place, write=True)
            self._check_link(place.path, target)
            with self._creating(place):
                os.symlink(target, place.name, dir_fd=place.folder)
        return 0

    def rename(
        self, caller: Caller, start: int, address: int, to_start: int, to_address: int, flags: int
    ) -> int:
        if flags & ~_RENAME_NOREPLACE:
            raise failure(errno.EINVAL)
        with (
            caller.locate(start, caller.text(address), follow=False) as source,
            caller.locate(to_start, caller.text(to_address), follow=False) as target,
        ):
            found = self._existing(source)
            folder = stat.S_ISDIR(found.st_mode)
            self._require(target, write=True, folder=folder)
            if replaced := target.stat():
                self._existing(target)
                if os.path.samestat(found, replaced):
                    return 0
            # Callers then copy and delete, one judged entry at a time. In scratch, only Landlock would guard
            # a file whose other link may be outside every grant.
            simple = stat.S_ISREG(found.st_mode) and found.st_nlink == 1
            if not simple and self._private(source) != self._private(target):
                raise failure(errno.EXDEV)
            below = [] if simple or self._private(source) else self._check_moved(source.path, target.path)
            # The inner one is recorded first, and so is undone last.
            with self._moving(source, target, below), self._losing(target, stays=False, copy=False):
                names = os.fsencode(source.name), os.fsencode(target.name)
                kernel.syscall("renameat2", source.folder, names[0], target.folder, names[1], flags)
        return 0

    def chmod(self, caller: Caller, start: int, address: int | None, mode: int, flags: int) -> int:
        with self._restamping(caller, start, address, flags) as (place, path, found):
            if stat.S_ISLNK(found.st_mode):
                raise failure(errno.EOPNOTSUPP)
            if stat.S_ISDIR(found.st_mode) and mode & 0o500 != 0o500 and not self._private(place):
                self._refuse(
                    place.path, True, "a folder must stay readable, or its changes could not be listed"
                )
            # No setuid or setgid, but a shared folder keeps passing on its group.
            inherited = found.st_mode & mode & stat.S_ISGID if stat.S_ISDIR(found.st_mode) else 0
            os.chmod(path, mode & 0o1777 | inherited)
        return 0

    def set_times(self, caller: Caller, start: int, address: int | None, times: int, flags: int) -> int:
        given = struct.unpack("4q", caller.read(times, 32).ljust(32)) if times else (0, _UTIME_NOW) * 2
        with self._restamping(caller, start, address, flags) as (_, path, found):
            wanted = [
                {_UTIME_NOW: time.time_ns(), _UTIME_OMIT: old}.get(nanoseconds, seconds * 10**9 + nanoseconds)
                for seconds, nanoseconds, old in (
                    (*given[:2], found.st_atime_ns),
                    (*given[2:], found.st_mtime_ns),
                )
            ]
            os.utime(path, ns=(wanted[0], wanted[1]))
        return 0

    def _left_to_landlock(self, path: str, write: bool) -> bool:
        if path in system.DEVICES or path.startswith("/proc/self/fd/"):
            return True
        return not write and (path in system.OWN_PROC or (path + "/").startswith(self._runtime))

    def _create(self, place: Place, flags: int, mode: int) -> int:
        self._require(place, write=True)
        with self._creating(place):
            return os.open(
                place.name, flags & _KEPT_FLAGS | os.O_CREAT | os.O_EXCL, mode, dir_fd=place.folder
            )

    def _reopen(self, place: Place, handle: int, flags: int, write: bool) -> int:
        """Opening the handle, and not the name, gets the very file that was examined."""
        self._require(place, write)
        found = os.fstat(handle)
        if flags & os.O_CREAT and flags & os.O_EXCL:
            raise failure(errno.EEXIST)
        if stat.S_ISLNK(found.st_mode):
            raise failure(errno.ELOOP)
        self._check_ordinary(place, handle, found, write)
        changing = flags & os.O_ACCMODE and stat.S_ISREG(found.st_mode)
        with self._losing(place, stays=True, copy=True) if changing else nullcontext():
            # Another process's lease would otherwise make this wait.
            descriptor = os.open(f"/proc/self/fd/{handle}", flags & _KEPT_FLAGS | os.O_NONBLOCK)
        fcntl.fcntl(descriptor, fcntl.F_SETFL, flags & (os.O_APPEND | os.O_NONBLOCK | os.O_DIRECT))
        return descriptor

    def _check_ordinary(self, place: Place, handle: int, found: os.stat_result, write: bool) -> None:
        if stat.S_IFMT(found.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            self._refuse(place.path, write, "it is not a file or a folder")
        if found.st_dev not in self._ordinary_devices:
            if kernel.file_system(handle) in _KERNEL_FILE_SYSTEMS:
                self._refuse(place.path, write, "it is part of the kernel")
            self._ordinary_devices.add(found.st_dev)
        if write and stat.S_ISREG(found.st_mode) and found.st_nlink > 1:
            self._refuse(place.path, write, "it has a hard link, so another file would change too")

    def _existing(self, place: Place) -> os.stat_result:
        """An entry that is about to lose its name."""
        found = place.stat()
        if found is None:
            raise failure(errno.ENOENT)
        self._require(place, write=True)
        if place.name == ".":
            raise failure(errno.EBUSY)
        if stat.S_IFMT(found.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
            self._refuse(place.path, True, "it is not a file or a folder")
        if place.wants_folder and not stat.S_ISDIR(found.st_mode):
            raise failure(errno.ENOTDIR)
        return found

    def _check_link(self, path: str, target: str) -> None:
        """A link must not stand in for a grant, or lead the user's other programs to a refused file."""
        if inside(path, self._rules.scratch):
            return
        if any(inside(tree.path, path) for tree in self._rules.policy.trees):
            self._refuse(path, True, "a granted path cannot become a link")
        if self._rules.refusal(os.path.realpath(os.path.join(os.path.dirname(path), target)), write=False):
            self._refuse(path, True, "it would be a link to something that the skill may not read")

    def _check_moved(self, source: str, target: str) -> list[str]:
        """Everything in a folder must be writable both where it is and where it goes. Returns all of it."""
        pending = [source]
        for path in pending:
            moved = target + path[len(source) :]
            for end in (path, moved):
                if why := self._rules.refusal(end, write=True):
                    self._refuse(end, True, why)
            if os.path.islink(path):
                self._check_link(moved, os.readlink(path))
            elif os.path.isdir(path):
                pending += [f"{path}/{name}" for name in os.listdir(path)]
        return pending[1:]

    def _require(self, place: Place, write: bool, folder: bool = False) -> None:
        if why := self._rules.refusal(place.path, write, folder):
            self._refuse(place.path, write, why)

    def _refuse(self, path: str, write: bool, why: str) -> NoReturn:
        self._record.attempt("write" if write else "read", path, why)
        raise failure(errno.EACCES)

    def _private(self, place: Place) -> bool:
        """The scratch folder needs no journal."""
        return inside(place.path, self._rules.scratch)

    @contextmanager
    def _recorded(
        self, place: Place, step: Callable[[Journal], AbstractContextManager[None]]
    ) -> Iterator[None]:
        try:
            with nullcontext() if self._private(place) else step(self._record.journal()):
                yield
        except CannotKeep as why:
            self._refuse(place.path, True, str(why))

    def _creating(self, place: Place) -> AbstractContextManager[None]:
        return self._recorded(place, lambda journal: journal.creating(place.path))

    def _losing(self, place: Place, *, stays: bool, copy: bool) -> AbstractContextManager[None]:
        return self._recorded(
            place, lambda journal: journal.losing(place.path, place.handle, stays=stays, copy=copy)
        )

    def _moving(self, source: Place, target: Place, below: list[str]) -> AbstractContextManager[None]:
        if self._private(source):
            return self._creating(target)
        if self._private(target):
            return self._losing(source, stays=False, copy=True)
        return self._recorded(source, lambda journal: journal.moving(source.path, target.path, below))

    @contextmanager
    def _restamping(
        self, caller: Caller, start: int, address: int | None, flags: int
    ) -> Iterator[tuple[Place, str, os.stat_result]]:
        path = caller.text(address) if address else ""
        own = not address or (not path and flags & AT_EMPTY_PATH)
        follow = not flags & AT_SYMLINK_NOFOLLOW
        with caller.locate_open(start) if own else caller.locate(start, path, follow) as place:
            handle = os.open(place.name, os.O_PATH | os.O_NOFOLLOW, dir_fd=place.folder)
            try:
                self._require(place, write=True)
                found = os.fstat(handle)
                self._check_ordinary(place, handle, found, write=True)
                with self._recorded(place, lambda journal: journal.restamping(place.path, place.handle)):
                    yield place, f"/proc/self/fd/{handle}", found
            finally:
                os.close(handle)
