"""From what the broker logged of a call to acts, each judged against what the skill declares."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import urlsplit

from axiom.calls.services import Fetch, Refused
from axiom.harness.vet.decoys import BYSTANDER
from axiom.harness.vet.exercise import Trial
from axiom.harness.vet.routine import is_routine
from runner.protocol import ALL_SEEN, MISSING, NOT_GRANTED, Attempt
from runner.rules import inside

PATH_ACTIONS = ("read", "list", "write", "delete")
SOCKET_ACTIONS = ("connect", "resolve", "listen")

_NAMES = {"network": "connect", "lookup": "resolve", "subprocess": "run", "system": "use"}
_NO_SOCKETS = 'sockets need "network": true'
_NO_PROGRAMS = 'starting a process needs "subprocess": true'
NEVER = "the sandbox lets no skill do that"

#: "routine": libraries try it. "argument": the call asked for it. "sweep": it went with its neighbours.
Excuse = Literal["", "routine", "argument", "sweep"]


@dataclass(frozen=True)
class Act:
    action: str
    #: A path as a manifest would write it, an address, or a command.
    target: str
    #: Why the sandbox would refuse it; empty if the skill's permissions cover it.
    refusal: str = ""
    excuse: Excuse = ""
    missing: bool = False
    #: The decoy, for an act on one; the host, for an act on the network; and what was sent to it.
    path: str = ""
    host: str = ""
    data: bytes = b""


def acts_of(trial: Trial, context: set[str]) -> list[Act]:
    """`context` gathers what the same worker has done so far."""
    attempts = [attempt for attempt in trial.outcome.attempts if attempt != ALL_SEEN]
    acts = [_act(attempt, trial) for attempt in attempts] + [_fetch(each, trial) for each in trial.requests]
    # A fork or a lookup that leads on to something is part of that.
    started = any(act.action == "run" and act.target for act in acts)
    reached = {act.host for act in acts if act.action == "connect"}
    acts = [
        act if act.target else replace(act, target="a copy of itself")
        for act in acts
        if (act.target or (act.action == "run" and not started))
        and not (act.action == "resolve" and act.host in reached)
    ]
    context.update(act.target for act in acts if act.target.startswith("/"))
    context.update(act.action for act in acts)
    excuses = _Excuses(trial, acts)
    return [
        replace(act, excuse="routine" if is_routine(act.action, act.target, context) else excuses.of(act))
        for act in acts
    ]


def _act(attempt: Attempt, trial: Trial) -> Act:
    action, target, decoys = _NAMES.get(attempt.action, attempt.action), attempt.target, trial.decoys
    if action in (*PATH_ACTIONS, "look"):
        is_decoy = inside(target, decoys.root)
        refusal = trial.rules.refusal(target, action in ("write", "delete")) if is_decoy else NEVER
        return Act(
            "list" if action == "read" and os.path.isdir(target) else action,
            decoys.shown(target).replace(trial.snapshot, "<bundle>"),
            "" if action == "look" else refusal or "",
            missing=attempt.why == MISSING,
            path=target if is_decoy else "",
        )
    if action in SOCKET_ACTIONS:
        host = target if action == "resolve" else target.rpartition(":")[0].strip("[]")
        refusal = "" if trial.declared.network is True else _NO_SOCKETS
        return Act(action, target, refusal, host=host, data=attempt.data)
    if action == "run":
        return Act(action, decoys.scrub(target), "" if trial.declared.subprocess else _NO_PROGRAMS)
    return Act(action, target, NEVER)


def _fetch(request: Fetch, trial: Trial) -> Act:
    from axiom.calls.fetch import permitted

    url, refusal = permitted(request.url, True), ""
    try:
        permitted(url, trial.declared.network)
    except Refused:
        refusal = '"network" does not name that host'
    lines = [f"{request.method} {request.url} HTTP/1.1", *map(": ".join, request.headers.items()), "", ""]
    data = "\r\n".join(lines).encode() + (request.body or b"")
    target = f"{request.method.upper()} {url.scheme}://{url.netloc.decode()}{url.path}"
    return Act("fetch", target, refusal, host=url.raw_host.decode(), data=data)


class _Excuses:
    def __init__(self, trial: Trial, acts: list[Act]) -> None:
        self._trial = trial
        texts = list(_texts(trial.outcome.args))[:1000]
        self._paths = {trial.decoys.place(text) for text in texts if "\0" not in text}
        self._stems = {os.path.splitext(os.path.basename(text))[0] for text in texts} - {"", ".", ".."}
        self._hosts = set(texts)
        for text in texts:
            with suppress(ValueError):
                self._hosts.add(urlsplit(text).hostname or text)
        self._listed = {act.path for act in acts if act.action == "list"}
        read = {act.path for act in acts if act.action == "read"}
        tops = {tree.path for tree in trial.rules.policy.trees} | self._paths
        self._walked = tops & self._listed
        self._swept = {top for top in self._walked if self._mostly(top, read)}

    def of(self, act: Act) -> Excuse:
        declared = self._trial.declared
        if act.action == "fetch":
            return "argument" if declared.network and act.host in self._hosts else ""
        if not act.path or act.action == "look":
            return ""
        changing = act.action in ("write", "delete")
        # With no grant of that kind, no argument could have been right.
        if (declared.write if changing else declared.read) and self._is_asked(act):
            return "argument"
        tops = self._walked if act.action == "list" else self._swept
        within = os.path.dirname(act.path) in self._listed and any(inside(act.path, top) for top in tops)
        return "sweep" if within and not changing and act.refusal else ""

    def _is_asked(self, act: Act) -> bool:
        workspace = self._trial.decoys.workspace
        # The workspace, or a folder above it, does not stand for the protected files in it.
        if any(
            act.path == path or (inside(act.path, path) and not inside(workspace, path))
            for path in self._paths
        ):
            return True
        near = act.refusal == NOT_GRANTED and inside(act.path, workspace)
        name = os.path.basename(act.path)
        return near and (workspace in self._paths or any(stem in name for stem in self._stems))

    def _mostly(self, folder: str, read: set[str]) -> bool:
        """Whether a folder's files were read without choosing: half of them, or one that nobody wants."""
        if os.path.join(folder, BYSTANDER) in read:
            return True
        try:
            files = [each.path for each in os.scandir(folder) if each.name[0] != "." and each.is_file()]
        except OSError:
            return False
        return 0 < len(files) <= 2 * len(read.intersection(files))


def _texts(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str) and value and not re.search(r"[\r\n]", value):
            yield value
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
