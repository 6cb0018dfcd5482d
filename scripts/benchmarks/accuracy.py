"""How often a real model makes the right calls: through Axiom, and through a plain `tools` request.

FILE has one JSON case a line: `id`, `prompt`, `skills` (as in .agent.json, with `desc` and `args`) and
`expect`, which maps each skill that should run to the values that each of its arguments may have. Among
those, "" means that the argument may be left out. docs/small-models.md describes the method.
"""

import argparse
import contextlib
import json
import random
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from axiom.agents.agent import Agent
from axiom.agents.manifest import Manifest
from axiom.calls.skills import Skills, direct
from axiom.cli.terminal import TerminalUser
from axiom.conversation.events import Delta, Event, Finished
from axiom.conversation.loop import Conversation
from axiom.conversation.toolbox import Toolbox
from axiom.errors import AxiomError
from axiom.models.chat import Reply
from axiom.models.client import Model
from axiom.models.connect import connect

Json = dict[str, Any]
Calls = list[tuple[str, Any]]
METHODS = ("plain", "axiom")
STUB = 'def run(**args):\n    return {"status": "complete"}\n'
# The same for both methods. The cap ends a reply that runs away.
SAMPLING = {"temperature": 0, "max_tokens": 400}


class Case(msgspec.Struct):
    id: str
    prompt: str
    skills: dict[str, Json]
    expect: dict[str, dict[str, list[Any]]]


class Answering(Exception):
    """The model has made its calls and begun to answer, which a plain request does not include."""


class Metered(Model):
    """The model under the benchmark's sampling, for one case."""

    def __init__(self, model: Model, share: bool) -> None:
        super().__init__(model.server, model.name, model.context, model.native_tools)
        self.requests = 0
        self.borrowed_seconds = 0.0
        self._model = model
        self._share = share
        self._first: tuple[Json, Reply, float] | None = None

    def chat(self, request: Json, on_delta: Callable[[Delta], None] | None = None) -> Reply:
        request = {**SAMPLING, **request}
        self.requests += 1
        if self.requests > 1:
            return self._model.chat(request, on_delta)
        if not self._share:
            # Otherwise whichever method comes second would find its whole prompt already read.
            return self._model.chat({**request, "cache_prompt": False})
        if self._first and self._first[0] == request:
            self.borrowed_seconds = self._first[2]
            return self._first[1]
        started = time.perf_counter()
        reply = self._model.chat(request)
        self._first = (request, reply, time.perf_counter() - started)
        return reply


def manifest_of(case: Case) -> Manifest:
    skills = {
        name: {**each, "module": "skills.py", "function-name": "run"} for name, each in case.skills.items()
    }
    model = {"name": "auto", "temperature": SAMPLING["temperature"]}
    described = {"name": "Case", "version": "v1", "model": model, "behaviour": {"skills": skills}}
    return msgspec.convert(described, Manifest)


def plain(case: Case, model: Model, folder: str) -> tuple[Calls, float]:
    """The calls, and the time at which they were settled."""
    toolbox = Toolbox(manifest_of(case).skills)
    reply = model.chat({"messages": [{"role": "user", "content": case.prompt}], "tools": toolbox.definitions})
    calls = []
    for call in reply.calls:
        try:
            args = json.loads(call.arguments)
        except ValueError:
            args = call.arguments
        calls.append((toolbox.find(call.name) or call.name, args))
    return calls, time.perf_counter()


def through_axiom(case: Case, model: Model, folder: str) -> tuple[Calls, float]:
    """The calls are settled when the last one has run or, if none does, when the first is withheld."""
    calls = []
    settled = 0.0

    def watch(event: Event) -> None:
        nonlocal settled
        if isinstance(event, Finished) and event.outcome.status == "complete":
            calls.append((event.outcome.skill, event.outcome.args))
            settled = time.perf_counter()
        elif isinstance(event, Finished):
            settled = settled or time.perf_counter()
        elif isinstance(event, Delta) and event.kind == "content":
            raise Answering

    agent = Agent("Case", "benchmark", manifest_of(case), str(Path(folder, "agent")))
    with Skills(agent, cwd=Path(folder, "workspace")) as skills, contextlib.suppress(Answering):
        answer = Conversation(skills, model).ask(case.prompt, approve=direct, on_event=watch)
        if answer.reason:
            print(f"{case.id}: {answer.reason}", file=sys.stderr)
    return calls, settled or time.perf_counter()


def is_right(calls: Calls, expect: dict[str, dict[str, list[Any]]]) -> bool:
    return sorted(name for name, _ in calls) == sorted(expect) and all(
        isinstance(args, dict)
        and all(name in args or "" in values for name, values in expect[skill].items())
        and all(_plain(value) in map(_plain, expect[skill].get(name, ())) for name, value in args.items())
        for skill, args in calls
    )


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return re.sub(r"[ ,./\-_*^]", "", value).lower()
    return [*map(_plain, value)] if isinstance(value, list) else (isinstance(value, bool), value)


def measure(case: Case, model: Model, folder: str, share: bool) -> Json:
    kind = re.sub(r"[_-]?\d+$", "", case.id)
    result: Json = {"id": case.id, "kind": kind, "needs_call": bool(case.expect), "model": model.name}
    metered = Metered(model, share)
    for method, run in zip(METHODS, (plain, through_axiom), strict=True):
        metered.requests = 0
        started = time.perf_counter()
        calls, settled = run(case, metered, folder)
        result[method] = {"right": is_right(calls, case.expect), "calls": calls}
        for key, end in (("settled", settled), ("seconds", time.perf_counter())):
            result[method][key] = round(end - started + metered.borrowed_seconds, 2)
    return result


def report(results: list[Json]) -> str:
    groups = {
        kind: [each for each in results if each["kind"] == kind]
        for kind in sorted({each["kind"] for each in results})
    }
    groups["call needed"] = [each for each in results if each["needs_call"]]
    groups["none needed"] = [each for each in results if not each["needs_call"]]
    rows: list[tuple[str, ...]] = [("", "cases", *METHODS)]
    for name, group in groups.items():
        right = (sum(each[method]["right"] for each in group) for method in METHODS)
        rows.append((f"right: {name}", str(len(group)), *map(str, right)))
    errors = (sum(not each[method]["right"] for each in results) for method in METHODS)
    rows.append(("errors", str(len(results)), *map(str, errors)))
    for key, label in (("settled", "seconds to the calls"), ("seconds", "seconds in all")):
        totals = (sum(each[method][key] for each in results) for method in METHODS)
        rows.append((label, "", *(f"{total:.0f}" for total in totals)))
    return "\n".join(f"{name:<24}" + "".join(f"{cell:>8}" for cell in cells) for name, *cells in rows)


def lines(path: Path) -> list[str]:
    return [line for line in path.read_text(encoding="utf-8-sig").split("\n") if line.strip()]


def main() -> None:
    parser = argparse.ArgumentParser("scripts/bench accuracy", description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--model", help="a name or a GGUF file (default: auto)")
    parser.add_argument("--base-url", help="an OpenAI-compatible server")
    parser.add_argument("--yes", action="store_true", help="download the model if it is missing")
    parser.add_argument("--seed", type=int, default=0, help="of the order of the cases (default: 0)")
    parser.add_argument("--skip", type=int, default=0, metavar="N", help="leave out the first N cases")
    parser.add_argument("--limit", type=int, metavar="N", help="take only N cases")
    parser.add_argument("--results", type=Path, help="add each case to this file, and skip those that it has")
    parser.add_argument(
        "--share",
        action="store_true",
        help="where both methods begin with the same request, send it once and charge its time to both",
    )
    options = parser.parse_args()
    cases = [msgspec.json.decode(line, type=Case) for line in lines(options.file)]
    random.Random(options.seed).shuffle(cases)
    cases = cases[options.skip :][: options.limit]
    saved = map(json.loads, lines(options.results) if options.results and options.results.exists() else ())
    done = {each["id"]: each for each in saved}
    if waiting := [case for case in cases if case.id not in done]:
        model = connect(
            "auto", chosen=options.model, base_url=options.base_url, user=TerminalUser(), download=options.yes
        )
        with model, tempfile.TemporaryDirectory() as folder, contextlib.suppress(KeyboardInterrupt):
            if others := {each["model"] for each in done.values()} - {model.name}:
                raise AxiomError(f"{options.results} holds results of {others.pop()}. Name another file.")
            for name in ("agent", "workspace"):
                Path(folder, name).mkdir()
            Path(folder, "agent", "skills.py").write_text(STUB, encoding="utf-8")
            for case in waiting:
                result = done[case.id] = measure(case, model, folder, options.share)
                if options.results:
                    with options.results.open("a", encoding="utf-8") as file:
                        print(json.dumps(result), file=file)
                verdicts = (
                    f"{method} {'right' if result[method]['right'] else 'wrong'}" for method in METHODS
                )
                print(f"{case.id}: {', '.join(verdicts)}", file=sys.stderr)
    print(report([done[case.id] for case in cases if case.id in done]))


if __name__ == "__main__":
    try:
        main()
    except (AxiomError, OSError, msgspec.DecodeError) as error:
        sys.exit(f"scripts/bench accuracy: {error}")
