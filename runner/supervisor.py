"""One worker, as its owner sees it: make a call, hold it to its limits, and end it."""

import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

import msgspec

from runner import backend
from runner.backend import REFUSED, SandboxError
from runner.protocol import (
    Attempt,
    Frames,
    FrameTooLarge,
    FromWorker,
    ProtocolError,
    Raised,
    Ready,
    Reply,
    Report,
    Request,
    Returned,
    encode,
)
from runner.spec import MB, Limits, Spec
from runner.usage import Meter

#: Seconds of a worker's running time between measurements.
TICK = 0.02
#: Seconds that a worker may take to confine itself, on however busy a machine.
START_TIMEOUT = 60

_DECODER = msgspec.json.Decoder(FromWorker)

#: Answers a request, given the seconds that the call has left. Also returns the seconds spent on the user.
Serve = Callable[[Request, float], tuple[Reply, float]]


class Stopped(msgspec.Struct, frozen=True):
    """The call gave no answer, and its worker is gone."""

    why: str = ""
    #: The key of the limit that it passed.
    limit: str | None = None


class Ending(msgspec.Struct, frozen=True):
    answer: Returned | Raised | Stopped
    report: Report
    output: str


class Stale(Exception):
    """The worker ended or became unfit while it was idle, so the call has not begun."""


class Worker:
    """Creating one does not wait for it. It serves one call at a time, and is frozen between calls."""

    def __init__(self, spec: Spec) -> None:
        self.alive = True
        self._limits = spec.limits
        self._process = backend.start(spec)
        self._frames: Frames[FromWorker] = Frames(_DECODER, spec.limits.result_mb * MB)
        self._meter = Meter(self._process, spec.limits)
        self._ready = False
        self._unmeasured = 0.0
        self._refused: tuple[Attempt, ...] = ()
        # A default limit cannot be reached within one tick, but a tighter one can.
        self._measure_after = TICK if spec.limits == Limits(timeout=spec.limits.timeout) else 0.0

    def call(self, invoke: bytes, serve: Serve, cancel: threading.Event | None = None) -> Ending:
        """Send an encoded `Invoke`. Raises `SandboxError` or `Stale` only before any of its code has run."""
        process = self._process
        try:
            if not self._ready:
                self._await_ready()
            try:
                process.thaw()
                process.send(invoke)
            except EOFError:
                raise Stale from None
            answer = self._follow(serve, cancel)
            if isinstance(answer, Stopped):
                report = self.close()
                if not (answer.why or answer.limit):
                    answer = Stopped(_death(report.exit))
            else:
                report = process.report()
        except BaseException:
            self.close()
            raise
        if self._refused:
            report = msgspec.structs.replace(report, attempts=self._refused + report.attempts)
            self._refused = ()
        output = process.output.decode(errors="replace")
        process.output.clear()
        return Ending(answer, report, output)

    def kill(self) -> None:
        """End it without waiting; `close` must follow."""
        if self.alive:
            self.alive = False
            self._process.kill()

    def close(self) -> Report:
        self.kill()
        return self._process.finish()

    def disown(self) -> None:
        self.alive = False
        self._process.disown()

    def _await_ready(self) -> None:
        self._process.ready()
        deadline = monotonic() + START_TIMEOUT
        try:
            while (message := self._frames.next()) is None:
                if monotonic() > deadline:
                    raise SandboxError("the worker did not start in time")
                self._frames.feed(self._process.receive(1))
        except (EOFError, ProtocolError):
            said = self._process.output.decode(errors="replace").strip().rpartition("\n")[2]
            raise SandboxError(said or f"as it started, {_death(self.close().exit)}") from None
        if not isinstance(message, Ready) or message.problem:
            raise SandboxError(getattr(message, "problem", "the worker did not report its confinement"))
        if sys.platform != "linux" and not self._measure_after:
            # Starting a new Python is not the skill's doing, and would use up a tight limit.
            with suppress(EOFError):
                self._meter.exceeded()
        self._ready = True

    def _follow(self, serve: Serve, cancel: threading.Event | None) -> Returned | Raised | Stopped:
        process, frames, meter = self._process, self._frames, self._meter
        meter.reset()
        now = monotonic()
        deadline = now + self._limits.timeout
        measured = now - self._unmeasured
        try:
            while True:
                message: Any = frames.next()
                if message is None:
                    frames.feed(process.receive(TICK))
                    message = frames.next()
                if message is not None:
                    process.freeze()
                now = monotonic()
                done = isinstance(message, (Returned, Raised))
                if now - measured > (self._measure_after if done else TICK):
                    if limit := meter.exceeded():
                        return Stopped(limit=limit)
                    measured = monotonic()
                if done:
                    self._unmeasured = now - measured
                    return message  # type: ignore[no-any-return]
                if now > deadline:
                    return Stopped(limit="timeout")
                if cancel is not None and cancel.is_set():
                    return Stopped("it was cancelled")
                if message is not None:
                    if not isinstance(message, Request) or process.unsent:
                        raise ProtocolError("a message out of turn")
                    if sys.platform != "linux" and message.method == REFUSED:
                        self._refused, reply, waited = _refusals(message), Reply(), 0.0
                    else:
                        reply, waited = serve(message, deadline - now)
                    deadline += waited
                    if monotonic() > deadline:
                        return Stopped(limit="timeout")
                    process.thaw()
                    process.send(encode(reply))
        except EOFError:
            return Stopped()
        except FrameTooLarge:
            return Stopped(limit="result-mb")
        except ProtocolError as error:
            return Stopped(f"its worker sent something that is not a result ({error})")


def _refusals(request: Request) -> tuple[Attempt, ...]:
    try:
        said = msgspec.convert(request.args.get("attempts"), tuple[Attempt, ...])
    except msgspec.ValidationError as error:
        raise ProtocolError(str(error)[:200]) from None
    return tuple(Attempt(each.action, each.target[:1000], why=each.why[:200]) for each in said[:100])


def _death(code: int | None) -> str:
    # A worker that only closes its pipe is killed, by signal 9.
    if code is None or code == -9:
        return "its worker was killed, or closed its connection"
    if code >= 0xC0000000:  # An NTSTATUS error.
        return f"its worker crashed with status 0x{code:X}"
    if code >= 0:
        return f"its worker exited with code {code}"
    names = {number.value: number.name for number in signal.Signals}
    return f"its worker crashed with {names.get(-code, f'signal {-code}')}"
