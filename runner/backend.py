"""What the supervisor needs of an operating system, and the choice of who provides it."""

import sys
from typing import Protocol

from runner.protocol import Report
from runner.spec import Spec

#: How much of the end of a call's printed output is kept.
OUTPUT_BYTES = 16_384
#: The request by which a worker without a broker says what it was refused. It only explains a failure.
REFUSED = "refused"


class SandboxError(Exception):
    """A worker could not be started or confined. The message is the cause."""


class Process(Protocol):
    """One worker and its descendants. Only `finish`, `ready`, `report` and `receive` may wait."""

    #: The end of what it has printed. The supervisor empties it.
    output: bytearray

    @property
    def drained(self) -> int:
        """Bytes taken from its pipes, which the system counts as written but which reached no disk."""

    @property
    def unsent(self) -> object:
        """True while `send` has not got rid of what it was given."""

    def ready(self) -> None:
        """Wait until it exists. Raises `SandboxError`."""

    def send(self, data: bytes) -> None:
        """Raises `EOFError` if it no longer reads."""

    def receive(self, timeout: float) -> bytes:
        """What it has sent, if anything comes in time. Raises `EOFError` once it has ended."""

    def thaw(self) -> None:
        """Let it run, and serve it. Raises `EOFError` if it is unfit for another call."""

    def freeze(self) -> None: ...

    def members(self) -> list[int]:
        """The process ids of the worker, first, and of its descendants."""

    if sys.platform == "win32":

        def cpu_seconds(self) -> float:
            """Of all its processes so far. Windows does not charge a parent for a child that has ended."""

    def report(self) -> Report:
        """Close the record of one call. It is frozen."""

    def kill(self) -> None: ...

    def finish(self) -> Report:
        """After `kill`: wait until nothing is left of it."""

    def disown(self) -> None:
        """In a forked copy of the supervisor: close its descriptors and leave it alone."""


def start(spec: Spec) -> Process:
    """Begin starting a worker."""
    if sys.platform == "linux":
        from runner.linux.client import LinuxProcess

        return LinuxProcess(spec)
    if sys.platform == "win32":
        from runner.windows.process import WindowsProcess

        return WindowsProcess(spec)
    if sys.platform == "darwin":
        from runner.macos.process import MacProcess

        return MacProcess(spec)
    if sys.platform != "win32" and not spec.policy.confined:
        from runner.spawn.posix import PosixProcess

        return PosixProcess(spec)
    raise SandboxError(f"there is no sandbox for {sys.platform}")
