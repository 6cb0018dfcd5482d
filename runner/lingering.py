"""For observing: a worker that runs on for a moment after a call, while what it started is still going."""

import os
import threading
from contextlib import suppress
from time import monotonic

from runner.protocol import Raised, Returned
from runner.supervisor import TICK, Serve, Stopped, Worker

#: In real use a thread that outlives its call runs on during later ones, for which these seconds stand.
LINGER = 0.5


class Lingering(Worker):
    _known = 1

    def _follow(self, serve: Serve, cancel: threading.Event | None) -> Returned | Raised | Stopped:
        answer = super()._follow(serve, cancel)
        if isinstance(answer, Stopped) or self._threads() <= self._known:
            return answer
        self._process.thaw()
        deadline = monotonic() + LINGER
        try:
            while (count := self._threads()) > self._known and monotonic() < deadline:
                self._process.receive(TICK)
                if limit := self._meter.exceeded():
                    return Stopped(limit=limit)
        except EOFError:
            return Stopped()
        self._process.freeze()
        # A library's pool of idle threads is waited for only once.
        self._known = count
        return answer

    def _threads(self) -> int:
        count = 0
        for pid in self._process.members():
            with suppress(OSError):
                count += len(os.listdir(f"/proc/{pid}/task"))
        return count
