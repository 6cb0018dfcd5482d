"""The processes that belong to a worker."""

import os

from runner.spec import Policy


def members(pid: int, policy: Policy) -> list[int]:
    """The worker first. A confined one's descendants cannot leave its process group."""
    if not policy.confined:
        import psutil

        try:
            return [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
        except psutil.Error:
            return [pid]
    if not policy.subprocess:
        return [pid]
    others = (int(name) for name in os.listdir("/proc") if name.isdecimal())
    return [pid, *(other for other in others if other != pid and in_group(other, pid))]


def in_group(pid: int, group: int) -> bool:
    try:
        return os.getpgid(pid) == group
    except OSError:
        return False
