"""The part of a spawned worker's `Process` that is the same on every system."""

import os
import socket
import sys
from abc import ABC, abstractmethod
from contextlib import ExitStack

from msgspec.structs import replace

from runner import cell
from runner.backend import SandboxError
from runner.protocol import Attempt, Report, encode
from runner.spawn.launch import Launch
from runner.spawn.pipes import Pipes
from runner.spec import Spec

#: Seconds between looks at the log of a worker that is printing.
_BUSY_LOG = 0.001


class SpawnedProcess(ABC):
    def __init__(self, spec: Spec) -> None:
        self.output = bytearray()
        self.policy = spec.policy
        #: Undoes the start, once the worker is killed.
        self.cleanup = ExitStack()
        self._pipes = Pipes()
        self._problem: str | None = None
        self._final: Report | None = None
        self._killed = self._seen_ended = self._printing = False
        try:
            if spec.policy.observe:
                raise SandboxError("attempts can be observed only on Linux")
            canaries = cell.canaries(spec)
            scratch = cell.make_scratch(spec)
            self.cleanup.callback(cell.remove_scratch, scratch)
            launch = Launch(spec, scratch, sys.executable, canaries)
            if spec.policy.confined:
                policy = replace(spec.policy, trees=[*spec.policy.trees, canaries.tree()])
                launch = replace(launch, spec=replace(spec, policy=policy), listener=self.listen())
            self._pipes.send(encode(self.spawn(launch, self._pipes.theirs)))
        except (OSError, SandboxError) as error:
            self._problem = str(error).rstrip(".")
        except BaseException:
            self._pipes.close()
            self.cleanup.close()
            raise
        finally:
            for descriptor in self._pipes.theirs:
                os.close(descriptor)

    @abstractmethod
    def spawn(self, launch: Launch, streams: tuple[int, int, int]) -> Launch:
        """Start the worker, and put on `cleanup` what ends it. Returns what it is to be told."""

    @abstractmethod
    def thaw(self) -> None: ...

    @abstractmethod
    def freeze(self) -> None: ...

    @abstractmethod
    def members(self) -> list[int]: ...

    @abstractmethod
    def has_ended(self) -> bool: ...

    @abstractmethod
    def kill_all(self) -> None:
        """Without waiting."""

    @abstractmethod
    def wait(self) -> int | None:
        """Until the worker and its descendants are gone. Returns its exit code."""

    def listen(self) -> int | str:
        """A listener for the worker to fail to reach. Nothing is ever accepted from it."""
        port: int = self.cleanup.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        return port

    def withheld(self) -> tuple[Attempt, ...]:
        """The grants that this system cannot confine."""
        return ()

    @property
    def drained(self) -> int:
        # macOS counts only what is written to files.
        return 0 if sys.platform == "darwin" else self._pipes.taken

    @property
    def unsent(self) -> bool:
        return self._pipes.is_behind

    def ready(self) -> None:
        if self._problem is not None:
            raise SandboxError(self._problem)

    def send(self, data: bytes) -> None:
        if self.has_ended():
            raise EOFError
        self._pipes.send(data)

    def receive(self, timeout: float) -> bytes:
        try:
            data = self._pipes.receive(_BUSY_LOG if self._printing else timeout)
        finally:
            # Afterwards, so that what was printed before a result is seen no later than the result.
            self._printing = self._pipes.drain_log(self.output)
        # A child may hold the pipe open. The second look gives the worker's last words time to arrive.
        if not data and self.has_ended():
            if self._seen_ended:
                raise EOFError
            self._seen_ended = True
        return data

    def report(self) -> Report:
        return Report(self.withheld())

    def kill(self) -> None:
        if self._problem is None and not self._killed:
            self._killed = True
            self.kill_all()

    def finish(self) -> Report:
        if self._final is None:
            self._final = Report()
            with self.cleanup:
                self.cleanup.callback(self._pipes.close)
                if self._problem is None:
                    self._final = Report(self.withheld(), exit=self.wait())
                    self._pipes.drain_log(self.output)
        return self._final

    def disown(self) -> None:
        self._final, self._killed = Report(), True
        self._pipes.disown()
