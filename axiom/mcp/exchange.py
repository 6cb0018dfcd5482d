"""One call in progress, on a thread of its own, and the questions that it has for the client's user."""

import asyncio
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress

from axiom.contracts import ToolResult
from axiom.text import one_line
from axiom.user import User

#: Seconds after which a question counts as declined. A client need not say that it has given up.
PATIENCE = 600

_current = threading.local()


class Exchange:
    """Made and followed on the event loop. `ask` alone is for the call's thread."""

    def __init__(self, work: Callable[["Exchange"], ToolResult], can_ask: bool, threads: Executor) -> None:
        self.can_ask = can_ask
        self.cancelled = threading.Event()
        self._loop = asyncio.get_running_loop()
        self._events: asyncio.Queue[str | ToolResult | Exception] = asyncio.Queue()
        self._answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
        threads.submit(self._run, work)

    async def next(self) -> str | ToolResult:
        """A question, which `answer` or `cancel` must follow, or the result."""
        event = await self._events.get()
        if isinstance(event, Exception):
            raise event
        return event

    def answer(self, yes: bool) -> None:
        self._answers.put(yes)

    def cancel(self) -> None:
        self.cancelled.set()
        self._answers.put(False)

    def ask(self, question: str) -> bool:
        if not self.can_ask or self.cancelled.is_set():
            return False
        self._tell(question)
        try:
            return self._answers.get(timeout=PATIENCE)
        except queue.Empty:
            # So that a late answer is never taken for the answer to a later question.
            self.can_ask = False
            return False

    def _run(self, work: Callable[["Exchange"], ToolResult]) -> None:
        _current.exchange = self
        try:
            self._tell(work(self))
        except Exception as error:
            self._tell(error)

    def _tell(self, event: str | ToolResult | Exception) -> None:
        with suppress(RuntimeError):  # The server has ended.
            self._loop.call_soon_threadsafe(self._events.put_nowait, event)


class ClientUser(User):
    """Whoever is at the client that made this thread's call. `log` is told what skills say."""

    def __init__(self, log: User) -> None:
        self._log = log

    def skill_asks(self, skill: str, question: str) -> bool:
        exchange: Exchange = _current.exchange
        return exchange.ask(f"The skill {one_line(skill)} is running, and asks: {one_line(question)}")

    def skill_says(self, skill: str, text: str) -> None:
        self._log.skill_says(skill, text)
