"""In the worker: proof of confinement, before any skill code is loaded."""

import os
import socket
import sys

from runner.backend import SandboxError


def check_file(path: str, what: str) -> None:
    """`path` exists, and must be neither readable nor writable."""
    for flags, verb in ((os.O_RDONLY, "read"), (os.O_WRONLY, "write")):
        try:
            os.close(os.open(path, flags))
        except PermissionError:
            continue
        raise SandboxError(f"a worker could {verb} {what}")


def check_listener(listener: int | str) -> None:
    """`listener`, a loopback port or the path of a Unix socket, is listening, and must be out of reach."""
    family, address = socket.AF_INET, ("127.0.0.1", listener) if isinstance(listener, int) else listener
    if sys.platform != "win32" and isinstance(listener, str):
        family = socket.AF_UNIX
    try:
        with socket.socket(family) as attempt:
            # Windows drops the packet where it does not refuse the call. An open way takes microseconds.
            attempt.settimeout(0.25)
            attempt.connect(address)
    except (PermissionError, TimeoutError):
        return
    raise SandboxError("a worker could connect to a socket")


def check_socket(family: int) -> None:
    try:
        socket.socket(family).close()
    except PermissionError:
        return
    raise SandboxError("a worker could open a socket")
