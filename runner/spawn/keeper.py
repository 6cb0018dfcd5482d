"""On POSIX: the process that ends an owner's workers when the owner dies. A frozen one cannot do it itself.

Its input is a line of JSON for each worker that starts or ends, and closes with the owner.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from contextlib import suppress

from runner import cell
from runner.spawn import group, launch

assert sys.platform != "win32"

_keeper: "subprocess.Popen[bytes] | None" = None
_lock = threading.Lock()
#: By process id: the scratch folder, and whether it is confined.
_kept: dict[int, tuple[str, bool]] = {}


def keep(pid: int, scratch: str, confined: bool) -> None:
    global _keeper
    with _lock:
        _kept[pid] = scratch, confined
        news = [pid]
        if _keeper is None or _keeper.poll() is not None:
            _keeper = subprocess.Popen(
                launch.command(__name__),
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=launch.variables(),
                start_new_session=True,
            )
            news = list(_kept)
        for each in news:
            _tell(each)


def forget(pid: int) -> None:
    """Before the worker is reaped, since its id can then be reused."""
    with _lock, suppress(OSError):
        if _kept.pop(pid, None):
            _tell(pid)


def _tell(pid: int) -> None:
    if _keeper is not None and _keeper.stdin is not None:
        _keeper.stdin.write(json.dumps([pid, _kept.get(pid)]).encode() + b"\n")


@atexit.register
def stop() -> None:
    global _keeper
    with _lock:
        ending, _keeper = _keeper, None
    if ending is not None:
        with suppress(subprocess.TimeoutExpired):
            ending.communicate(timeout=2)


def _after_fork() -> None:
    global _keeper, _lock
    if _keeper is not None and _keeper.stdin is not None:
        _keeper.stdin.close()
        _keeper.returncode = 0  # It is not this process's child.
    _keeper, _lock = None, threading.Lock()
    _kept.clear()


os.register_at_fork(after_in_child=_after_fork)


def main(standard_path: list[str]) -> None:
    left = {pid: worker for pid, worker in dict(map(json.loads, sys.stdin)).items() if worker}
    for pid, (_, confined) in left.items():
        group.kill(pid, confined)
    for scratch, _ in left.values():
        with suppress(OSError):
            cell.remove_scratch(scratch)
