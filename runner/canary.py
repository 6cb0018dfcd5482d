"""In the worker: proof of confinement, before any skill code is loaded."""

import os
import socket

from runner.backend import SandboxError


def check_file(path: str, what: str) -> None:
    """`path` exists, and must be neither readable nor writable."""
    for flags, verb in ((os.O_RDONLY, "read"), (os.O_WRONLY, "write")):
        try:
            os.close(os.open(path, flags))
        except PermissionError:
            continue
        raise SandboxError(f"a worker could {verb} {what}")


def check_socket(family: int) -> None:
    try:
        socket.socket(family).close()
    except PermissionError:
        return
    raise SandboxError("a worker could open a socket")
