"""The supervisor's side of one worker: its pipes and signals, and its link to the broker."""

import mmap
import os
import select
import signal
import socket
from contextlib import suppress
from time import monotonic

from runner.backend import OUTPUT_BYTES, SandboxError
from runner.linux.group import members
from runner.linux.link import FROZEN, NEWS, RUNNING, STATE, Link, Started
from runner.linux.start import server
from runner.protocol import Report
from runner.spec import Spec

_QUIET = Report()
#: Seconds to look for an answer before sleeping. Waking an idle core takes longer than a short call does.
_EAGER = 0.0001


class LinuxProcess:
    def __init__(self, spec: Spec) -> None:
        self.output = bytearray()
        self.drained = 0
        self.unsent: bytes | memoryview = b""
        self._policy = spec.policy
        self._pid = 0
        self._holding = False
        self._eager_until = 0.0
        self._final: Report | None = None
        self._server = server()
        ours, theirs = socket.socketpair()
        self._link = Link(ours)
        shared = os.memfd_create("axiom-worker")
        os.ftruncate(shared, 2)
        self._shared = mmap.mmap(shared, 2)
        (stdin, self._input), (self._frames, stdout), (self._log, stderr) = os.pipe(), os.pipe(), os.pipe()
        handed = [theirs.detach(), shared, stdin, stdout, stderr]
        with suppress(OSError):  # `ready` says what went wrong.
            socket.send_fds(self._server.socket, [b"."], handed)
        for descriptor in handed:
            os.close(descriptor)
        with suppress(OSError):
            self._link.send(spec)
        os.set_blocking(self._input, False)
        self._poll = select.poll()
        # In this order, what was printed before a result is seen no later than the result.
        self._poll.register(self._frames, select.POLLIN)
        self._poll.register(self._log, select.POLLIN)

    def ready(self) -> None:
        try:
            started = self._link.receive(Started)
        except (EOFError, OSError):
            raise SandboxError(self._server.close() or "the broker has ended") from None
        if started.problem:
            raise SandboxError(started.problem)
        self._pid = started.pid

    def send(self, data: bytes | memoryview) -> None:
        try:
            sent = os.write(self._input, data)
        except BlockingIOError:
            sent = 0
        except BrokenPipeError:
            raise EOFError from None
        if sent < len(data):
            self.unsent = memoryview(data)[sent:]
            self._poll.register(self._input, select.POLLOUT)
        elif self.unsent:
            self.unsent = b""
            self._poll.unregister(self._input)
        self._eager_until = monotonic() + _EAGER

    def receive(self, timeout: float) -> bytes:
        data, poll = None, self._poll.poll
        while not (events := poll(0)) and monotonic() < self._eager_until:
            pass
        for descriptor, _ in events or poll(timeout * 1000):
            if descriptor == self._frames:
                data = os.read(descriptor, 65536)
                self.drained += len(data)
            elif descriptor == self._input:
                self.send(self.unsent)
            elif printed := os.read(descriptor, 65536):
                self.drained += len(printed)
                self.output += printed
                del self.output[:-OUTPUT_BYTES]
            else:
                self._poll.unregister(descriptor)
        if data == b"":
            raise EOFError
        return data or b""

    def thaw(self) -> None:
        if self._holding:
            self._holding = False
            if not self._ask(beginning=True).holding:
                raise EOFError  # What it wrote to a file that has lost its name would vanish.
        self._shared[STATE] = RUNNING
        self._signal(signal.SIGCONT)

    def freeze(self) -> None:
        self._signal(signal.SIGSTOP)
        self._shared[STATE] = FROZEN

    def members(self) -> list[int]:
        return members(self._pid, self._policy)

    def report(self) -> Report:
        if not self._shared[NEWS]:
            return _QUIET
        report = self._ask(beginning=False)
        self._holding = report.holding
        return report

    def kill(self) -> None:
        """The broker kills it on seeing the link close. Stopping it first covers a broker that is busy."""
        if self._pid:
            self.freeze()
        self._link.socket.shutdown(socket.SHUT_WR)

    def finish(self) -> Report:
        if self._final is None:
            self._final = _QUIET
            try:
                # The last message is the final report; others may be left from an interrupted exchange.
                with suppress(EOFError, OSError, ValueError):
                    while True:
                        self._final = self._link.receive(Report)
            finally:
                self._close()
        return self._final

    def disown(self) -> None:
        self._final = _QUIET
        self._close()

    def _close(self) -> None:
        self._link.socket.close()
        self._shared.close()
        for descriptor in (self._input, self._frames, self._log):
            os.close(descriptor)

    def _ask(self, beginning: bool) -> Report:
        try:
            self._link.send(beginning)
            return self._link.receive(Report)
        except (EOFError, OSError):
            return _QUIET

    def _signal(self, number: int) -> None:
        try:  # noqa: SIM105 (this runs for every call, and `suppress` is slower)
            os.killpg(self._pid, number)
        except ProcessLookupError:
            pass
