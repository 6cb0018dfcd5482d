"""The warm workers of one owner, by name."""

import os
import threading
import weakref
from collections.abc import Callable

from runner.backend import SandboxError
from runner.protocol import Report
from runner.spec import Spec
from runner.supervisor import TICK, Ending, Serve, Stale, Stopped, Worker

MAX_IDLE = 16
#: Workers that wait for a skill's next fresh calls. Two keep two cores busy.
SPARES = 2
_CANCELLED = Ending(Stopped("it was cancelled"), Report(), "")

_pools: "weakref.WeakSet[Pool]" = weakref.WeakSet()


class Pool:
    """Safe to call from threads. Calls under one name take turns, so that they share one module state."""

    #: The last fresh worker, killed but not waited for.
    _dying: Worker | None

    def __init__(self, spec: Callable[[str], Spec], kind: type[Worker] = Worker) -> None:
        self._spec = spec
        self._kind = kind
        self._empty()
        _pools.add(self)

    def call(self, name: str, invoke: bytes, serve: Serve, cancel: threading.Event | None = None) -> Ending:
        turn = self._turns.get(name) or self._turns.setdefault(name, threading.Lock())
        while not turn.acquire(timeout=TICK):
            if cancel is not None and cancel.is_set():
                return _CANCELLED
        try:
            if cancel is not None and cancel.is_set():
                return _CANCELLED
            worker, ending = self._run(self._idle.pop((name, None), None), name, invoke, serve, cancel)
            self._park((name, None), worker)
            return ending
        finally:
            turn.release()

    def call_fresh(
        self, name: str, invoke: bytes, serve: Serve, cancel: threading.Event | None = None
    ) -> Ending:
        """Call in a worker that has run nothing before and will run nothing after."""
        earlier_calls = self._fresh_calls.get(name, 0)
        self._fresh_calls[name] = earlier_calls + 1
        key = (name, earlier_calls % SPARES)
        worker = self._idle.pop(key, None) or self._start(name)
        if earlier_calls:
            # Later ones confine themselves meanwhile. They load no code until they have a call.
            self._park(key, self._start(name))
        worker, ending = self._run(worker, name, invoke, serve, cancel)
        worker.kill()
        with self._lock:
            earlier, self._dying = self._dying, worker
        if earlier is not None:
            earlier.close()
        return ending

    def close(self) -> None:
        """End every idle worker now, and each busy one when its call ends."""
        with self._lock:
            self._closed = True
            workers = self._take_all()
        for worker in workers:
            worker.kill()
        for worker in workers:
            worker.close()

    def _start(self, name: str) -> Worker:
        return self._kind(self._spec(name))

    def _run(
        self, worker: Worker | None, name: str, invoke: bytes, serve: Serve, cancel: threading.Event | None
    ) -> tuple[Worker, Ending]:
        if worker is not None:
            try:
                return worker, worker.call(invoke, serve, cancel)
            except Stale:
                pass
        worker = self._start(name)
        try:
            return worker, worker.call(invoke, serve, cancel)
        except Stale:
            raise SandboxError("the worker ended as it started") from None

    def _park(self, key: tuple[str, int | None], worker: Worker) -> None:
        with self._lock:
            if worker.alive and not self._closed and key not in self._idle:
                self._idle[key] = worker
                if len(self._idle) <= MAX_IDLE:
                    return
                # A worker leaves the table for each call, so the first is the least recently used.
                oldest = self._idle.pop(next(iter(self._idle.copy())), None)
                if oldest is None:
                    return
                worker = oldest
        worker.close()

    def _take_all(self) -> list[Worker]:
        taken = [self._idle.pop(key, None) for key in list(self._idle)] + [self._dying]
        self._dying = None
        return [worker for worker in taken if worker is not None]

    def _empty(self) -> None:
        self._lock = threading.Lock()
        self._turns: dict[str, threading.Lock] = {}
        #: By name, and by its number if it is a spare for fresh calls.
        self._idle: dict[tuple[str, int | None], Worker] = {}
        self._fresh_calls: dict[str, int] = {}
        self._dying = None
        self._closed = False


def _after_fork() -> None:
    """A forked copy of the owner starts workers of its own."""
    for pool in _pools:
        for worker in pool._take_all():
            worker.disown()
        pool._empty()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
