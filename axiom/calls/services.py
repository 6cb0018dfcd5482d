"""Serving a skill's `api`. Each request comes from a worker, so each is checked and counted."""

import threading
from time import monotonic
from typing import TYPE_CHECKING, Any

import msgspec

from axiom.agents.agent import Agent
from axiom.agents.permissions import effective
from axiom.errors import AxiomError
from axiom.user import User
from runner.protocol import Attempt, Reply, Request

if TYPE_CHECKING:
    from axiom.calls.state import State

#: For one call.
MAX_LOGS = 1000
MAX_LOG_CHARACTERS = 100_000
MAX_QUESTIONS = 100
#: For one line or question.
MAX_TEXT = 2000


class Fetch(msgspec.Struct, frozen=True):
    url: str
    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes | None = None


class Fetched(msgspec.Struct, frozen=True):
    status: int
    #: With names in lower case.
    headers: dict[str, str] = {}
    #: As it came, perhaps compressed: the worker unpacks it, under its own memory limit.
    content: bytes = b""
    encoding: str = "utf-8"


class Refused(PermissionError):
    """A request that the skill's permissions do not cover."""

    def __init__(self, host: str, why: str = "") -> None:
        super().__init__(f"this skill may not reach {host}{why and ': '}{why}")
        self.attempt = Attempt("network", host, why=why)


class Services:
    """The real thing. Testing and vetting override it with canned answers."""

    def __init__(self, agent: Agent, user: User) -> None:
        self.agent = agent
        self.user = user
        self._state: State | None = None
        self._lock = threading.Lock()

    def log(self, skill: str, text: str) -> None:
        self.user.skill_says(skill, text)

    def confirm(self, skill: str, question: str) -> bool:
        return self.user.skill_asks(skill, question)

    def get(self, key: str) -> list[Any]:
        """The value in a list, which is empty if there is none."""
        with self._lock:
            return self._open_state().get(key)

    def set(self, key: str, value: Any) -> None:
        with self._lock:
            self._open_state().set(key, value)

    def fetch(self, skill: str, request: Fetch, seconds: float, cancel: threading.Event | None) -> Fetched:
        from axiom.calls.fetch import fetch

        return fetch(request, effective(self.agent, skill).network, seconds, cancel)

    def close(self) -> None:
        with self._lock:
            if self._state is not None:
                self._state.close()
                self._state = None

    def _open_state(self) -> "State":
        if self._state is None:
            from axiom.calls.state import State

            self._state = State(self.agent.key)
        return self._state


class CallServices:
    """The requests of one call."""

    #: What was refused here, and not by the sandbox.
    refused: tuple[Attempt, ...] = ()
    _logs = _logged = _questions = 0
    _waited = 0.0

    def __init__(self, services: Services, skill: str, cancel: threading.Event | None) -> None:
        self._services = services
        self._skill = skill
        self._cancel = cancel

    def __call__(self, request: Request, seconds: float) -> tuple[Reply, float]:
        self._waited = 0.0
        try:
            return Reply(self._serve(request.method, request.args, seconds)), self._waited
        except Refused as error:
            self.refused = (*self.refused[-99:], error.attempt)
            return Reply(error=("PermissionError", str(error))), 0
        except (TimeoutError, ConnectionError) as error:
            return Reply(error=(type(error).__name__, str(error))), 0
        except (ValueError, KeyError, RecursionError, msgspec.ValidationError) as error:
            return Reply(error=("ValueError", f"api.{request.method[:20]}: {error}"[:MAX_TEXT])), 0
        except (AxiomError, OSError) as error:
            return Reply(error=("OSError", str(error))), 0

    def _serve(self, method: str, args: dict[str, Any], seconds: float) -> Any:
        if method == "log":
            return self._log(_clipped(args["text"]))
        if method == "confirm":
            return self._confirm(_clipped(args["question"]))
        if method == "get":
            return self._services.get(msgspec.convert(args["key"], str))
        if method == "set":
            return self._services.set(msgspec.convert(args["key"], str), args["value"])
        if method == "fetch":
            return self._services.fetch(self._skill, msgspec.convert(args, Fetch), seconds, self._cancel)
        raise ValueError("there is no such method")

    def _log(self, text: str) -> None:
        if self._logs < MAX_LOGS and self._logged < MAX_LOG_CHARACTERS:
            self._logs += 1 + text.count("\n")
            self._logged += len(text)
            self._services.log(self._skill, text)
            if self._logs >= MAX_LOGS or self._logged >= MAX_LOG_CHARACTERS:
                self._services.log(self._skill, "[the rest of this call's log is not shown]")

    def _confirm(self, question: str) -> bool:
        # The clock stops for the user, so the questions themselves must end.
        self._questions += 1
        if self._questions > MAX_QUESTIONS:
            return False
        asked = monotonic()
        try:
            return self._services.confirm(self._skill, question)
        finally:
            self._waited = monotonic() - asked


def _clipped(text: object) -> str:
    whole = msgspec.convert(text, str)
    return whole if len(whole) <= MAX_TEXT else whole[:MAX_TEXT] + " [cut]"
