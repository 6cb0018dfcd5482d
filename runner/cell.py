"""The private folders of workers: a scratch folder each, and the canaries that they must fail to reach."""

import os
import stat
import sys

import msgspec

from runner.rules import is_link
from runner.spec import Spec, Tree


class Canaries(msgspec.Struct, frozen=True):
    #: A file that nothing grants.
    outside: str
    #: A file with a protected name, in a folder that is granted.
    protected: str

    def tree(self) -> Tree:
        return Tree(os.path.dirname(self.protected), named=False)


def canaries(spec: Spec) -> Canaries:
    """Plant them, unless they are there."""
    folder = os.path.join(spec.cells, "canaries")
    found = Canaries(os.path.join(folder, "outside"), os.path.join(folder, "granted", ".env"))
    for path in (found.outside, found.protected):
        if not os.path.exists(path):
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
    return found


def make_scratch(spec: Spec) -> str:
    path = os.path.join(spec.cells, os.urandom(8).hex())
    os.mkdir(path, 0o700)
    return path


def remove_scratch(path: str) -> None:
    """Remove it however deep it is and whatever its modes are. Its worker must be gone."""
    try:
        os.rmdir(path)
    except FileNotFoundError:
        pass
    except OSError:
        os.chmod(path, stat.S_IRWXU)
        # Folders are lifted to the top before they are emptied, so no path or stack grows with the depth.
        pending = [path]
        while pending:
            folder = pending.pop()
            for entry in list(os.scandir(folder)):
                if entry.is_dir(follow_symlinks=False) and not is_link(entry.stat(follow_symlinks=False)):
                    os.chmod(entry.path, stat.S_IRWXU)
                    pending.append(os.path.join(path, os.urandom(8).hex()))
                    os.rename(entry.path, pending[-1])
                else:
                    _unlink(entry.path)
            if folder != path:
                os.rmdir(folder)
        os.rmdir(path)


def _unlink(path: str) -> None:
    try:
        os.unlink(path)
    except PermissionError:
        if sys.platform != "win32" or is_link(os.lstat(path)):
            raise
        os.chmod(path, stat.S_IWRITE)  # Windows does not delete a read-only file.
        os.unlink(path)
