"""The types of `cases.json`, and reading it. The schema in `schemas/` is generated from them."""

import os
import re
from typing import Annotated, Any, Literal, get_args

import msgspec
from msgspec import UNSET

from axiom.agents import bundle
from axiom.agents.agent import Agent
from axiom.agents.conform import fit, hint
from axiom.agents.document import Document, Place
from axiom.agents.problems import InvalidAgent, brief
from axiom.errors import AxiomError
from axiom.text import one_line
from runner.protocol import Action

FILE = "cases.json"
FORMAT = 1
MAX_PATTERN = 2000

#: These change how a worker starts, which is before it is confined.
_LOADER_VARIABLES = r"(?i)LD_|DYLD_|PYTHON|GCONV_PATH$|__PYVENV"


class Part(msgspec.Struct, frozen=True, rename="kebab", forbid_unknown_fields=True, omit_defaults=True):
    pass


class Copy(Part, frozen=True):
    """The bytes of a file in the bundle."""

    source: str = msgspec.field(name="from")


class Pattern(Part, frozen=True):
    """A Python regular expression, which may match anywhere in the text."""

    pattern: str


class Response(Part, frozen=True):
    """The answer to `api.fetch`. In `url`, * stands for any text."""

    url: str
    method: str = "GET"
    status: Annotated[int, msgspec.Meta(gt=0, le=599)] = 200
    headers: dict[str, str] = {}
    body: str | Copy = ""
    json: Any = UNSET
    #: Raised in the skill in place of an answer.
    error: Literal["timeout", "connection"] | None = None


class Canned(Part, frozen=True):
    """What the skill's `api` answers."""

    confirm: bool | list[bool] = False
    state: dict[str, Any] = {}
    http: list[Response] = []


class Step(Part, frozen=True):
    """One reply of a scripted model: a skill to `call` with `args`, or words to `say`."""

    call: str | None = None
    args: dict[str, Any] = {}
    say: str | None = None


class ExpectedCall(Part, frozen=True):
    """A call in a conversation. Arguments that are left out may be anything."""

    skill: str
    args: dict[str, Any] = {}
    status: Literal["complete", "failed", "denied", "skipped"] = "complete"


class Expect(Part, frozen=True):
    """All of these must hold. Without `failure`, `refused` or `limit`, the case must succeed."""

    result: Any = UNSET
    subset: Any = UNSET
    pattern: str | None = None
    failure: bool | str = False
    #: An action, alone or with its target as in "read=.env".
    refused: str | None = None
    limit: Literal["timeout", "cpu", "memory-mb", "disk-mb", "processes", "result-mb"] | None = None
    files: dict[str, str | Pattern | bool | None] = {}
    state: dict[str, Any] = {}
    requests: list[dict[str, Any]] | None = None
    calls: list[str | ExpectedCall] | None = None


class Case(Part, frozen=True):
    """One call of a `skill` with `args`, or a conversation that starts with `ask`."""

    name: str = ""
    skill: str | None = None
    args: dict[str, Any] = {}
    ask: str | list[str] | None = None
    script: list[Step] | None = None
    deny: list[str] = []
    files: dict[str, str | Copy] = {}
    home: dict[str, str | Copy] = {}
    env: dict[str, str] = {}
    api: Canned = Canned()
    expect: Expect = Expect()

    @property
    def prompts(self) -> list[str]:
        return [self.ask] if isinstance(self.ask, str) else self.ask or []


class Cases(Part, frozen=True):
    """The test cases of an Axiom agent."""

    cases: list[Case]
    format: int = FORMAT
    schema: str | None = msgspec.field(default=None, name="$schema")


def read_cases(agent: Agent) -> list[Case]:
    """The bundle's cases, each with a name of its own; none if it has no such file. Raises `AxiomError`."""
    file = next((name for name in sorted(os.listdir(agent.snapshot)) if name.lower() == FILE), None)
    if file is None:
        return []
    document = Document(bundle.decode(bundle.read(agent.snapshot, file), file), file)
    written = document.value
    if isinstance(written, dict) and type(written.get("format")) is int and written["format"] > FORMAT:
        raise AxiomError(f"{file} has format {written['format']}, which is newer than this Axiom. Update it.")
    if isinstance(written, list):
        raise InvalidAgent([document.problem((), 'Put the list in an object: {"cases": [...]}.')])
    fitted = fit(document, written, msgspec.inspect.type_info(Cases), ())
    if not document.problems:
        _keep_nulls(written["cases"], fitted["cases"])
    cases = msgspec.convert(fitted, Cases).cases
    named: dict[str, Case] = {}
    for at, case in enumerate(cases):
        name = one_line(" ".join(case.name.split())) or f"case {at + 1}"
        check = _Check(document, agent, ("cases", at))
        check.require(name not in named, ("name",), f"Another case is named {brief(name)}. Rename one.")
        check.require(len(name) <= 200, ("name",), "It is longer than 200 characters. Shorten it.")
        check.case(case)
        named[name] = msgspec.structs.replace(case, name=name)
    if document.problems:
        raise InvalidAgent(document.problems)
    return list(named.values())


def parts(path: str) -> list[str]:
    """The names that lead from a folder to a path in it. Raises ValueError, with the fix."""
    names = [name for name in path.replace("\\", "/").split("/") if name not in ("", ".")]
    if ".." in names or re.match(r"[/\\]|~([/\\]|$)|[A-Za-z]:", path):
        raise ValueError(f"{brief(path)} leaves its folder. Write a path inside it, such as notes/a.txt.")
    if not names or len(names) > 32 or len(path) > 1000 or any(_unfit(name) for name in names):
        raise ValueError(f"{brief(path)} is not a name that a file can have on every system. Choose another.")
    return names


def _unfit(name: str) -> bool:
    return len(name.encode()) > 255 or bool(bundle.UNSAFE_NAME.search(name))


def _keep_nulls(written: list[Any], fitted: list[Any]) -> None:
    """Elsewhere null is the same as no key, but a skill may return it, and a server may send it."""
    for given, case in zip(written, fitted, strict=True):
        if "result" in (given.get("expect") or ()):
            case["expect"].setdefault("result", None)
        for at, response in enumerate((given.get("api") or {}).get("http") or ()):
            if "json" in response:
                case["api"]["http"][at].setdefault("json", None)


class _Check:
    """The rules for one case that types cannot state."""

    def __init__(self, document: Document, agent: Agent, place: Place) -> None:
        self._document = document
        self._agent = agent
        self._place = place

    def require(self, holds: object, place: Place, text: str) -> None:
        if not holds and self._document.is_sound(self._place + place):
            self._document.report(self._place + place, text)

    def case(self, case: Case) -> None:
        if case.ask is None:
            self.require(case.skill is not None, ("skill",), "Name the 'skill' to call, or give an 'ask'.")
            talk = {
                ("script",): case.script,
                ("deny",): case.deny or None,
                ("expect", "calls"): case.expect.calls,
            }
            for key, value in talk.items():
                self.require(value is None, key, "Only a conversation has this key. Delete it, or add 'ask'.")
        else:
            self._conversation(case)
        self._skill(case.skill, ("skill",))
        for folder, files in (("files", case.files), ("home", case.home)):
            for path, content in files.items():
                self._path(path, (folder, path))
                self._content(content, (folder, path))
        for name, text in case.env.items():
            self.require(
                re.fullmatch("[^=\0]+", name) and "\0" not in text, ("env", name), "No variable can be this."
            )
            self.require(
                not re.match(_LOADER_VARIABLES, name), ("env", name), "A case cannot set how Python starts."
            )
        for at, response in enumerate(case.api.http):
            here = ("api", "http", at)
            whole = re.match(r"(?i)https?://|\*", response.url)
            self.require(whole, (*here, "url"), "Give a whole address that starts with https:// or http://.")
            self.require(response.json is UNSET or not response.body, here, "Keep one of 'body' and 'json'.")
            self._content(response.body, (*here, "body"))
        self._pattern(case.expect.pattern, ("expect", "pattern"))
        self.require(
            case.expect.refused is None or case.expect.refused.partition("=")[0] in get_args(Action),
            ("expect", "refused"),
            f"Write one of {', '.join(get_args(Action))}, alone or with its target, as in read=.env.",
        )
        for path, wanted in case.expect.files.items():
            self._path(path.removeprefix("~/"), ("expect", "files", path))
            if isinstance(wanted, Pattern):
                self._pattern(wanted.pattern, ("expect", "files", path, "pattern"))

    def _conversation(self, case: Case) -> None:
        self.require(
            case.skill is None and not case.args,
            ("ask",),
            "A conversation has no 'skill' or 'args'. Put calls in its 'script', or delete 'ask'.",
        )
        self.require(
            case.prompts and all(map(str.strip, case.prompts)), ("ask",), "It is empty. Give the prompt."
        )
        for at, step in enumerate(case.script or ()):
            self.require(
                (step.call is None) != (step.say is None), ("script", at), "Give either 'call' or 'say'."
            )
            self._skill(step.call, ("script", at, "call"))
        for at, name in enumerate(case.deny):
            self._skill(name, ("deny", at))
            asks = name not in (self._agent.manifest.safe or ())
            self.require(asks, ("deny", at), "It is on the safe list, so nobody is asked. Delete it here.")
        for at, call in enumerate(case.expect.calls or ()):
            self._skill(call if isinstance(call, str) else call.skill, ("expect", "calls", at))

    def _skill(self, name: str | None, place: Place) -> None:
        skills = self._agent.manifest.skills
        if name is not None and name not in skills:
            guess = hint(self._document, name, skills) or " Name one from .agent.json."
            self.require(False, place, f"There is no skill {brief(name)}.{guess}")

    def _path(self, path: str, place: Place) -> list[str]:
        try:
            return parts(path)
        except ValueError as error:
            self.require(False, place, str(error))
            return []

    def _content(self, content: str | Copy, place: Place) -> None:
        if isinstance(content, Copy):
            names = self._path(content.source, (*place, "from"))
            self.require(
                os.path.isfile(os.path.join(self._agent.snapshot, *names)),
                (*place, "from"),
                f"The bundle has no file {brief(content.source)}. Add it, and see that it is not ignored.",
            )

    def _pattern(self, pattern: str | None, place: Place) -> None:
        # It is compiled only where it is matched, in a process that can be stopped.
        self.require(
            len(pattern or "") <= MAX_PATTERN, place, f"It is longer than {MAX_PATTERN:,} characters."
        )
