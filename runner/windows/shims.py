"""In a worker: the two parts of the standard library that do not work in an AppContainer as they stand."""

import os
import sys
from typing import Any

assert sys.platform == "win32"


def install() -> None:
    _inherit_access_lists()
    _wake_asyncio_without_sockets()


def _inherit_access_lists() -> None:
    """From Python 3.12.4, mode 0o700 (as in `mkdtemp`) makes an access list that leaves the container out."""
    original = os.mkdir

    def mkdir(path: Any, mode: int = 0o777, *, dir_fd: int | None = None) -> None:
        original(path, dir_fd=dir_fd)

    os.mkdir = mkdir


def _wake_asyncio_without_sockets() -> None:
    """Its loop wakes itself through a loopback connection. A packet on its completion port does as well."""
    import _overlapped  # type: ignore[import-not-found]
    from asyncio import windows_events
    from types import SimpleNamespace

    def make(loop: Any) -> None:
        # Its one use is `signal.set_wakeup_fd`, to which -1 means none.
        loop._csock = SimpleNamespace(fileno=lambda: -1)

    def wake(loop: Any) -> None:
        if (proactor := loop._proactor) is not None and proactor._iocp is not None:
            # The loop skips an address that it does not know, but takes zero for an error.
            _overlapped.PostQueuedCompletionStatus(proactor._iocp, 0, 0, 1)

    def nothing(loop: Any, future: Any = None) -> None:
        pass

    loop: Any = windows_events.ProactorEventLoop
    loop._make_self_pipe, loop._write_to_self = make, wake
    loop._close_self_pipe = loop._loop_self_reading = nothing
