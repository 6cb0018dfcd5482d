"""The thread that waits for the broker: reading its arguments, and finding what its paths name."""

import errno
import os
import re

from runner.linux import kernel

AT_FDCWD = -100
_PATH_MAX = 4096
_MAX_LINKS = 40
_OWN_DESCRIPTOR = re.compile(r"(?:/proc/self|/proc/thread-self|/dev)/fd/(\d+)")


def failure(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def signed(argument: int) -> int:
    """An `int` argument, as the kernel reads it."""
    return ((argument & 0xFFFFFFFF) ^ 0x80000000) - 0x80000000


class Place:
    """One name in a folder that is held open, so that what is judged is what is then acted on."""

    def __init__(self, folder: int, name: str, wants_folder: bool) -> None:
        self.folder = folder
        self.name = name
        #: The path was written with a slash at its end.
        self.wants_folder = wants_folder
        parent = os.readlink(f"/proc/self/fd/{folder}")
        self.path = parent if name == "." else f"{parent.rstrip('/')}/{name}"

    @property
    def handle(self) -> str:
        """A path that leads through the open folder."""
        return f"/proc/self/fd/{self.folder}/{self.name}"

    def stat(self) -> os.stat_result | None:
        try:
            return os.lstat(self.name, dir_fd=self.folder)
        except FileNotFoundError:
            return None

    def __enter__(self) -> "Place":
        return self

    def __exit__(self, *error: object) -> None:
        os.close(self.folder)


class Caller:
    def __init__(self, thread: int, memory: int) -> None:
        self.thread = thread
        self._memory = memory

    def read(self, address: int, size: int) -> bytes:
        """Up to `size` bytes: fewer where the mapping ends."""
        try:
            return os.pread(self._memory, size, address)
        except (OSError, OverflowError):
            raise failure(errno.EFAULT) from None

    def text(self, address: int) -> str:
        """A path, copied once. The caller's other threads may change the original at any time."""
        for size in (256, _PATH_MAX):
            text, end, _ = self.read(address, size).partition(b"\0")
            if end:
                return os.fsdecode(text)
        raise failure(errno.ENAMETOOLONG)

    def umask(self) -> int:
        with open(f"/proc/{self.thread}/status", "rb", buffering=0) as status:
            mask = status.read(256).partition(b"\nUmask:")[2].split()
        if not mask:  # It has just been killed.
            raise failure(errno.ESRCH)
        return int(mask[0], 8)

    def name_of(self, descriptor: int) -> str:
        try:
            return os.readlink(self._entry(descriptor))
        except FileNotFoundError:
            raise failure(errno.EBADF) from None

    def locate(self, start: int, path: str, follow: bool) -> Place:
        """Resolve `path` from the caller's descriptor `start`. `follow` applies to its last name."""
        if follow and path.startswith(("/proc/", "/dev/fd/")) and (own := _OWN_DESCRIPTOR.fullmatch(path)):
            return self.locate_open(int(own[1]))
        if not path:
            raise failure(errno.ENOENT)
        folder = -1 if path[0] == "/" else os.open(self._entry(start), os.O_PATH)
        try:
            wants_folder = False
            for _ in range(_MAX_LINKS):
                wants_folder |= path.endswith("/")
                head, slash, name = (path.rstrip("/") or "/.").rpartition("/")
                head += slash
                if name in (".", ".."):
                    head, name = head + name, "."
                if head:
                    earlier, folder = folder, kernel.open_folder(folder, os.fsencode(head))
                    if earlier >= 0:
                        os.close(earlier)
                place = Place(folder, name, wants_folder)
                # The links in /proc describe whoever reads them, which would be the broker.
                if not follow or place.path.startswith("/proc/"):
                    return place
                try:
                    path = os.readlink(name, dir_fd=folder)
                except OSError:
                    return place
            raise failure(errno.ELOOP)
        except BaseException:
            if folder >= 0:
                os.close(folder)
            raise

    def locate_open(self, descriptor: int) -> Place:
        """The file that the caller holds open, by its present name."""
        path = self.name_of(descriptor)
        # Pipes and sockets have no name; they stay under /proc, where only Landlock may let them through.
        return self.locate(AT_FDCWD, path if path[0] == "/" else f"/proc/self/fd/{descriptor}", follow=False)

    def _entry(self, descriptor: int) -> str:
        return f"/proc/{self.thread}/" + ("cwd" if descriptor == AT_FDCWD else f"fd/{descriptor}")
