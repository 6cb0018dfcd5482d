"""Comparing what happened in a case with what it expects."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import UNSET

from axiom.calls.services import Fetch
from axiom.harness.cases import Expect, ExpectedCall, Pattern, parts
from axiom.harness.differ import differences
from axiom.harness.patterns import Patterns
from axiom.harness.report import as_json, block, short
from axiom.harness.scene import Scene
from runner.rules import inside

MAX_FILE = 16 * 2**20


class Ending(msgspec.Struct, frozen=True):
    """Of a call, or of a conversation's last turn."""

    #: What the skill returned, or the model answered.
    value: Any
    #: Why it failed, if it did.
    reason: str | None
    #: A conversation's calls, as in the output of `--ask`.
    calls: list[dict[str, Any]] = []


def judge(expect: Expect, ending: Ending, scene: Scene, patterns: Patterns) -> Iterator[str]:
    """Each way in which the case failed. The scene's workers have ended."""
    failed = ending.reason is not None
    foreseen = expect.failure is not False or expect.refused or expect.limit
    if failed and not foreseen:
        yield f"It failed: {short(ending.reason, 1000)}"
        yield from _calls(expect.calls, ending.calls)
        return
    if not foreseen and expect.calls is None:
        # A model goes on after a skill fails, and a scripted one does not even notice.
        for call in (call for call in ending.calls if call["status"] == "failed"):
            yield f"{call['skill']} failed, and 'calls' does not expect that: {short(call['reason'], 1000)}"
    if expect.failure is not False and not failed:
        yield f"failure: expected one, but it succeeded with {short(ending.value)}"
    elif isinstance(expect.failure, str) and expect.failure not in (ending.reason or ""):
        yield f"failure: expected a reason with {short(expect.failure)}, got {short(ending.reason, 1000)}"
    if expect.limit and all(outcome.limit != expect.limit for outcome in scene.outcomes):
        yield f"limit: expected it to be stopped by its {expect.limit}, but it was not"
    yield from _refusal(expect.refused, scene)
    yield from _calls(expect.calls, ending.calls)
    yield from _result(expect, ending.value, patterns)
    for path, wanted in expect.files.items():
        root = scene.setting.home if path.startswith("~/") else scene.workspace
        yield from _file(f"file {path}", wanted, root, parts(path.removeprefix("~/")), patterns)
    state = {key: scene.services.state[key] for key in expect.state if key in scene.services.state}
    yield from differences("state", expect.state, state)
    if expect.requests is not None:
        wanted_requests = [_folded(request) for request in expect.requests]
        yield from _each("requests", wanted_requests, [_sent(each) for _, each in scene.services.requests])


def _result(expect: Expect, value: Any, patterns: Patterns) -> Iterator[str]:
    if expect.result is not UNSET:
        yield from differences("result", expect.result, value)
    if isinstance(expect.subset, str) and isinstance(value, str):
        if expect.subset not in value:
            yield f"result: expected it to contain {short(expect.subset)}, got {short(value, 1000)}"
    elif expect.subset is not UNSET:
        yield from differences("result", expect.subset, value, subset=True)
    if expect.pattern is not None:
        texts = [value.get("content") if isinstance(value, dict) else None]
        texts.append(value if isinstance(value, str) else as_json(value))
        if not any(patterns.search(expect.pattern, text) for text in texts if isinstance(text, str)):
            yield f"result: expected it to match {short(expect.pattern)}, got {short(value, 1000)}"


def _refusal(wanted: str | None, scene: Scene) -> Iterator[str]:
    if wanted is None:
        return
    refused = dict.fromkeys(each for outcome in scene.outcomes for each in scene.refusals(outcome))
    if not any(wanted in (each, each.partition("=")[0]) for each in refused):
        instead = f"these were: {short(list(refused), 1000)}" if refused else "nothing was"
        yield f"refused: expected {wanted} to be refused, but {instead}"


def _calls(wanted: list[str | ExpectedCall] | None, calls: list[dict[str, Any]]) -> Iterator[str]:
    if wanted is None:
        return
    whole = [ExpectedCall(call) if isinstance(call, str) else call for call in wanted]
    # A call that Axiom withheld never reached the skill, so it counts only where a case asks about those.
    skipped = any(call.status == "skipped" for call in whole)
    made = [call for call in calls if skipped or call["status"] != "skipped"]
    yield from _each("calls", [msgspec.structs.asdict(call) for call in whole], made)


def _each(place: str, wanted: list[dict[str, Any]], found: list[dict[str, Any]]) -> Iterator[str]:
    """Just as many, in this order, and each with at least the keys that are given."""
    if len(wanted) != len(found):
        yield block(
            f"{place}: expected {len(wanted)}, got {len(found)}", "\n".join(map(short, found)) or "none"
        )
        return
    for at, (one, other) in enumerate(zip(wanted, found, strict=True)):
        yield from differences(f"{place}[{at}]", one, other, subset=True)


def _folded(request: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(headers := request.get("headers"), dict):
        return request
    return {**request, "headers": {name.lower(): value for name, value in headers.items()}}


def _sent(request: Fetch) -> dict[str, Any]:
    body = request.body or b""
    sent = {"method": request.method.upper(), "url": request.url, "headers": request.headers}
    sent["body"] = body.decode(errors="replace")
    with contextlib.suppress(ValueError, msgspec.DecodeError, RecursionError):
        sent["json"] = msgspec.json.decode(body)
    return _folded(sent)


def _file(
    place: str, wanted: str | Pattern | bool | None, root: str, names: list[str], patterns: Patterns
) -> Iterator[str]:
    path = os.path.join(root, *names)
    # This process is not confined, and a report is often public.
    if not inside(os.path.realpath(path), root):
        yield f"{place}: it is a link that leads out of the case's folder, so it was not read"
    elif wanted is None or wanted is False:
        if os.path.lexists(path):
            yield f"{place}: expected no such file, but there is one"
    elif not os.path.exists(path):
        yield f"{place}: there is no such file"
    elif wanted is True:
        return
    elif not os.path.isfile(path) or not os.access(path, os.R_OK) or os.path.getsize(path) > MAX_FILE:
        yield f"{place}: it is not a readable file of at most {MAX_FILE >> 20} MB"
    else:
        # Line ends are read as \n, so that one case serves every system.
        with open(path, encoding="utf-8", errors="backslashreplace") as file:
            text = file.read()
        if isinstance(wanted, str):
            yield from differences(place, wanted.replace("\r\n", "\n").replace("\r", "\n"), text)
        elif not patterns.search(wanted.pattern, text):
            yield f"{place}: expected it to match {short(wanted.pattern)}, got {short(text, 1000)}"
