"""Starting the broker process. This imports little, so that the broker starts while its owner does."""

import atexit
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec

#: The checklist lowers this, to run as on older kernels.
highest_abi = 2**31

_START = """
import sys
standard = sys.path[:]
sys.path += sys.argv[2:]
from runner.linux import server
server.main(int(sys.argv[1]), standard)
"""


class Server:
    """The broker process. It gets none of our variables or descriptors, and reads no configuration."""

    def __init__(self) -> None:
        self.socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        specs = (find_spec(name) for name in ("runner", "msgspec", "psutil"))
        path = {os.path.dirname(os.path.dirname(spec.origin)): None for spec in specs if spec and spec.origin}
        # Some builds of Python cannot find their own library without it.
        env = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-X", "utf8", "-c", _START, str(highest_abi), *path],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                cwd="/",
                env=env,
                start_new_session=True,
            )

    def close(self) -> str:
        """Returns the last thing that it said."""
        self.socket.close()
        with suppress(subprocess.TimeoutExpired, ValueError):
            return self.process.communicate(timeout=2)[1].decode(errors="replace").strip().rpartition("\n")[2]
        return ""


_server: Server | None = None
_lock = threading.Lock()


def server() -> Server:
    """One serves all the workers of this process."""
    global _server
    with _lock:
        if _server is None or _server.process.poll() is not None:
            _server = Server()
        return _server


@atexit.register
def stop_server() -> None:
    """It would follow us by itself; this way it is gone before we are."""
    global _server
    with _lock:
        ending, _server = _server, None
    if ending is not None:
        ending.close()


def _after_fork() -> None:
    global _server, _lock
    if _server is not None:
        _server.socket.close()
        _server.process.returncode = 0  # It is not this process's child.
    _server, _lock = None, threading.Lock()


os.register_at_fork(after_in_child=_after_fork)
