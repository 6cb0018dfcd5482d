"""On POSIX: a worker's process group, and those of its descendants that have left it."""

import os
import signal
import sys
from contextlib import suppress

assert sys.platform != "win32"


def members(pid: int, confined: bool) -> list[int]:
    """The worker first. A confined one's descendants cannot leave its group."""
    import psutil

    found = [pid]
    for other in psutil.pids():
        with suppress(OSError):
            if other and os.getpgid(other) == pid:
                found.append(other)
    if not confined:
        with suppress(psutil.Error):
            found += [child.pid for child in psutil.Process(pid).children(recursive=True)]
    return list(dict.fromkeys(found))


def send(pid: int, number: int) -> None:
    # macOS answers EPERM for a group in which only zombies are left.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)


def kill(pid: int, confined: bool) -> None:
    if not confined:
        send(pid, signal.SIGSTOP)
        # The worker last, since its children are found through it.
        for member in members(pid, confined)[1:]:
            with suppress(OSError):
                os.kill(member, signal.SIGKILL)
    send(pid, signal.SIGKILL)


def is_zombie(pid: int) -> bool:
    """Or gone. Asking this way leaves a child unreaped, so its id stays ours."""
    import psutil

    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.Error:
        return True
