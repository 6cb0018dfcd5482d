"""From how a call ended to its outcome. A failure says what was attempted and what would allow it."""

import json
import os
import sys
from typing import Any

from axiom.agents.agent import Agent
from axiom.calls.outcome import Outcome
from runner.backend import SandboxError
from runner.protocol import NO_ROOM, NOT_GRANTED, TOO_LARGE, Attempt, Change, Raised, Returned
from runner.rules import HIDDEN, inside
from runner.spec import MB, Spec
from runner.supervisor import Ending

MAX_REASON = 4000
_MAX_REFUSALS = 3
_PROBED = ("/etc/", "/proc/", "/sys/", "/dev/", "/usr/")

_LIMITS = {
    "timeout": "It did not finish within its timeout of {:g} s",
    "cpu": "It used more than its {:g} s of CPU time",
    "memory-mb": "It used more than its {:g} MB of memory",
    "disk-mb": "It wrote more than its {:g} MB",
    "processes": "It started more than its {:g} processes and threads",
    "result-mb": "Its result was larger than its {:g} MB",
}


def outcome_of(
    name: str,
    args: dict[str, Any],
    ending: Ending,
    spec: Spec | None,
    refused: tuple[Attempt, ...],
    seconds: float,
) -> Outcome:
    answer, report = ending.answer, ending.report
    attempts = report.attempts + refused
    changed = report.changed
    if changed and spec is not None:
        changed = tuple(Change(shown(change.path, spec), change.kind) for change in changed)
    value = trace = limit = None
    hints: list[str] = []
    if isinstance(answer, Returned):
        value = answer.value
        if type(value) is not dict or value.get("status") != "failed":
            return Outcome(
                name,
                args,
                "complete",
                value,
                None,
                None,
                changed,
                attempts,
                None,
                ending.output,
                None,
                seconds,
            )
        reason = str(value.get("reason") or "It failed and gave no reason.")[:MAX_REASON]
    elif isinstance(answer, Raised):
        reason, trace = answer.error[:MAX_REASON], answer.traceback
        if answer.missing:
            hints.append(_missing(answer.missing[:100]))
        elif spec is not None and spec.policy.confined and (variable := _unset(answer)):
            hints.append("A skill sees only the variables that it is granted.")
            hints.append(_allow({"env": [*(spec.policy.env.keys() - {"TZ"}), variable]}, f"env={variable}"))
    elif answer.limit is not None and spec is not None:
        limit = answer.limit
        allowed = getattr(spec.limits, limit.replace("-", "_"))
        reason = _LIMITS[limit].format(allowed) + " and was stopped."
        hints.append(
            f'To allow more, give the skill "limits": {{"{limit}": {allowed * 2:g}}} in .agent.json.'
        )
    else:
        reason = f"The skill gave no result: {answer.why}."
    lessons = [] if spec is None else [_lesson(attempt, spec) for attempt in _relevant(attempts, reason)]
    hints += [hint for _, hint in lessons if hint]
    sentences = [sentence for lesson in lessons for sentence in lesson if sentence]
    sentences += [hint for hint in hints if hint not in sentences]
    if sentences:
        reason = " ".join([reason.rstrip(".") + ".", *dict.fromkeys(sentences)])
    hint = " ".join(dict.fromkeys(hints)) or None
    return Outcome(
        name, args, "failed", value, reason, hint, changed, attempts, limit, ending.output, trace, seconds
    )


def unconfinable(error: SandboxError, agent: Agent) -> str:
    if agent.unconfined:
        return f"The skill's worker could not be started: {error}. 'axiom --doctor' checks the setup."
    return (
        f"The skill did not run, because the sandbox could not be set up: {error}. "
        "'axiom --doctor' says more; --unconfined runs skills without it."
    )


def shown(path: str, spec: Spec) -> str:
    """As a manifest would spell it."""
    policy = spec.policy
    if inside(path, policy.workspace) and policy.workspace != os.sep:
        return path[len(policy.workspace) + 1 :] or "."
    if inside(path, policy.home) and policy.home != os.sep:
        return "~" + path[len(policy.home) :]
    return path


def _missing(module: str) -> str:
    top = module.partition(".")[0]
    if top != module or top in sys.stdlib_module_names:
        return f"Check the name {module!r}, and the version of the package that should provide it."
    return f'Add the package that provides {top!r} to "dependencies" in .agent.json, or compile --with it.'


def _unset(raised: Raised) -> str | None:
    """The variable whose absence from `os.environ` raised."""
    name = raised.error.removeprefix("KeyError: ").strip("'")
    last_frame = raised.traceback.rpartition('  File "')[2]
    return name if name.isidentifier() and last_frame.startswith("<frozen os>") else None


def _relevant(attempts: tuple[Attempt, ...], reason: str) -> list[Attempt]:
    """Libraries probe the system and carry on, so the refusals that the error names come first."""
    refused = [attempt for attempt in attempts if not attempt.allowed]
    files = [each for each in refused if each.action in ("read", "write")]
    named = [each for each in files if each.target in reason or f"{os.path.basename(each.target)}'" in reason]
    # A name lookup that has no grant fails on its files first, but it is the network that is missing.
    network = [each for each in refused if each.action == "network"]
    plain = [each for each in refused if each.action != "system" and not each.target.startswith(_PROBED)]
    return (named or network or plain or (refused if "Permission" in reason else []))[-_MAX_REFUSALS:]


def _lesson(attempt: Attempt, spec: Spec) -> tuple[str, str | None]:
    """What was refused, and how to allow it where anything can."""
    action, target, why = attempt.action, attempt.target, attempt.why
    if action in ("read", "write"):
        path = shown(target, spec)
        refusal = f"The sandbox refused to {action} {path}: {why}."
        if action == "write" and spec.code.folder and inside(target, spec.code.folder):
            refusal = f"The sandbox refused to write {os.path.basename(target)} beside the skill's code."
            return refusal, "A bundle is read-only: write under api.cwd, or keep the data with api.set."
        if why == NO_ROOM:
            return refusal, "Free some space there, or move AXIOM_HOME."
        if why == TOO_LARGE:
            room = spec.limits.kept_bytes // MB * 2
            return refusal, f'To keep more, give the skill "limits": {{"disk-mb": {room}}} in .agent.json.'
        if (
            why == HIDDEN
            or inside(target, "/proc")
            or why.startswith(("it is not a", "it has a", "it would", "a "))
        ):
            return refusal, None
        shallow = any(tree.shallow for tree in spec.policy.trees)
        if why == NOT_GRANTED and inside(target, spec.policy.workspace) and not shallow:
            path = "."
        # A list in the manifest replaces the default, so the line repeats what is granted now.
        held = [shown(tree.path, spec) for tree in spec.policy.trees if tree.write == (action == "write")]
        return refusal, _allow({action: list(dict.fromkeys([*held, path]))}, f"{action}={path}")
    if action == "network":
        if target == "a socket":
            return "The sandbox refused to open a network connection.", _allow({"network": True}, "network")
        refusal = f"The sandbox refused to reach {target}{why and ': '}{why}."
        if why:
            return refusal, "To reach a private address, grant it and use it in place of the name."
        return refusal, _allow({"network": [target]}, f"network={target}")
    if action == "subprocess":
        return f"The sandbox refused to start {target}.", _allow({"subprocess": True}, "subprocess")
    return f"The sandbox never lets a skill {'signal' if action == 'signal' else 'use'} {target}.", None


def _allow(permissions: dict[str, Any], grant: str) -> str:
    import shlex

    line = json.dumps(permissions, ensure_ascii=False)
    option = f"--grant {shlex.quote(grant)}"
    return f'To allow it, give the skill "permissions": {line} in .agent.json, or pass {option}.'
