"""Where a case is played: temporary folders with its files, and an `api` that gives its answers."""

import os
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from typing import Any

import msgspec

from axiom.agents.agent import Agent
from axiom.agents.permissions import effective
from axiom.calls import state
from axiom.calls.services import Fetch, Fetched, Services
from axiom.calls.spec import Setting
from axiom.errors import AxiomError
from axiom.harness.cases import Canned, Case, Copy, Response, parts
from axiom.user import User
from runner.cell import remove_scratch

#: What one case may put on the disk, and what is kept of its requests.
MAX_BYTES = 1024 * 2**20
MAX_REQUESTS = 1000
MAX_REQUEST_BYTES = 64 * 2**20


@contextmanager
def stage(agent: Agent, case: Case) -> Iterator[Setting]:
    """A new workspace and home that hold the case's files, and no variables but its own."""
    root = os.path.realpath(tempfile.mkdtemp(prefix="axiom-"))
    try:
        workspace, home, data = folders = [os.path.join(root, name) for name in ("workspace", "home", "data")]
        for folder in folders:
            os.mkdir(folder)
        write_files(workspace, case.files, agent)
        write_files(home, case.home, agent)
        yield Setting(workspace, True, home, dict(case.env), data)
    finally:
        remove_scratch(root)


def write_files(folder: str, files: Mapping[str, str | Copy], agent: Agent) -> None:
    """Write into a folder that no skill has touched yet. A path that ends in / is an empty folder."""
    room = MAX_BYTES
    for path, content in files.items():
        try:
            target = os.path.join(folder, *parts(path))
            if path.endswith(("/", "\\")):
                os.makedirs(target, exist_ok=True)
                continue
            os.makedirs(os.path.dirname(target), exist_ok=True)
            with open(target, "wb") as file:
                if isinstance(content, str):
                    file.write(content.encode())
                else:
                    with open(_in_bundle(content, agent), "rb") as source:
                        shutil.copyfileobj(source, file)
                room -= file.tell()
        except (ValueError, OSError) as error:
            why = (
                f"{error.strerror}. Check it against the other paths."
                if isinstance(error, OSError)
                else error
            )
            raise AxiomError(f"The case's file {path!r} could not be written: {why}") from None
        if room < 0:
            raise AxiomError(f"The case's files take more than {MAX_BYTES >> 20} MB. Use smaller ones.")


def _in_bundle(content: Copy, agent: Agent) -> str:
    return os.path.join(agent.snapshot, *parts(content.source))


class CannedServices(Services):
    """Reaches no person, stored state or server. Hosts are checked against what `agent` declares."""

    def __init__(self, agent: Agent, canned: Canned | None = None) -> None:
        super().__init__(agent, User())
        self.canned = canned or Canned()
        #: What skills logged and asked.
        self.logs: list[str] = []
        self.questions: list[str] = []
        #: The requests to granted hosts, each with its skill, and those of them that had no answer.
        self.requests: list[tuple[str, Fetch]] = []
        self.unanswered: list[Fetch] = []
        self.state: dict[str, Any] = dict(self.canned.state)
        self._sizes: dict[str, int] = {}
        self._stored = self._sent = 0
        self._used: Counter[int] = Counter()

    def log(self, skill: str, text: str) -> None:
        self.logs.append(text)

    def confirm(self, skill: str, question: str) -> bool:
        """A list answers in order, and then no."""
        answers, at = self.canned.confirm, len(self.questions)
        self.questions.append(question)
        return answers if isinstance(answers, bool) else at < len(answers) and answers[at]

    def get(self, key: str) -> list[Any]:
        return [self.state[key]] if key in self.state else []

    def set(self, key: str, value: Any) -> None:
        size = len(key) + len(msgspec.json.encode(value))
        stored = self._stored + size - self._sizes.get(key, 0)
        keys = len(self.state) + (key not in self.state)
        if len(key) > state.MAX_KEY or keys > state.MAX_KEYS or stored > state.MAX_BYTES:
            raise ValueError(
                f"an agent may keep {state.MAX_KEYS:,} keys of {state.MAX_KEY} characters, "
                f"and {state.MAX_BYTES >> 20} MB."
            )
        self.state[key], self._sizes[key], self._stored = value, size, stored

    def fetch(self, skill: str, request: Fetch, seconds: float, cancel: threading.Event | None) -> Fetched:
        from axiom.calls.fetch import permitted
        from axiom.models.http import httpx

        try:
            url = permitted(request.url, effective(self.agent, skill).network)
        except httpx.InvalidURL as error:
            raise ValueError(str(error)) from None
        self._sent += len(msgspec.msgpack.encode(request))
        if len(self.requests) >= MAX_REQUESTS or self._sent > MAX_REQUEST_BYTES:
            raise ConnectionError(
                f"a case may send {MAX_REQUESTS:,} requests and {MAX_REQUEST_BYTES >> 20} MB"
            )
        self.requests.append((skill, request))
        response = self._response(request.method.upper(), [request.url, str(url)])
        return self._fetched(response) if response else self.otherwise(skill, request, seconds, cancel)

    def otherwise(
        self, skill: str, request: Fetch, seconds: float, cancel: threading.Event | None
    ) -> Fetched:
        """The answer to a request that the case does not foresee."""
        self.unanswered.append(request)
        raise ConnectionError(f"the case has no answer for {request.method[:20]} {request.url[:200]}")

    def _response(self, method: str, spellings: list[str]) -> Response | None:
        """Answers that fit the same request are given in order, and the last one repeats."""
        fitting = [
            at
            for at, each in enumerate(self.canned.http)
            if each.method.upper() == method and any(_fits(url, each.url) for url in spellings)
        ]
        if not fitting:
            return None
        first = self.canned.http[fitting[0]].url
        series = [at for at in fitting if self.canned.http[at].url == first]
        turn = self._used[series[0]]
        self._used[series[0]] += 1
        return self.canned.http[series[min(turn, len(series) - 1)]]

    def _fetched(self, response: Response) -> Fetched:
        if response.error == "timeout":
            raise TimeoutError("the server did not answer in time")
        if response.error:
            raise ConnectionError("the server could not be reached")
        headers = {name.lower(): value for name, value in response.headers.items()}
        if response.json is not msgspec.UNSET:
            headers.setdefault("content-type", "application/json")
            return Fetched(response.status, headers, msgspec.json.encode(response.json))
        if isinstance(response.body, str):
            return Fetched(response.status, headers, response.body.encode())
        from axiom.calls.fetch import MAX_BYTES as MAX_RESPONSE

        with open(_in_bundle(response.body, self.agent), "rb") as file:
            content = file.read(MAX_RESPONSE + 1)
        if len(content) > MAX_RESPONSE:
            raise ValueError(f"the response is larger than {MAX_RESPONSE >> 20} MB")
        return Fetched(response.status, headers, content)


def _fits(url: str, wanted: str) -> bool:
    """Only * is special, since ? and [ are ordinary in an address."""
    return fnmatchcase(url, wanted.replace("[", "[[]").replace("?", "[?]"))
