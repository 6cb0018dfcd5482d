"""Matching the regular expressions in a case. They are a stranger's programs, so they run in the sandbox."""

import os
from contextlib import ExitStack

from axiom.agents.agent import Agent
from axiom.agents.manifest import Argument, Behaviour, Limits, Manifest, Model, Permissions, Skill
from axiom.calls.skills import Skills, direct
from axiom.errors import AxiomError
from axiom.harness.cases import Case
from axiom.harness.report import short
from axiom.harness.stage import stage

SECONDS = 2

_SEARCH = Skill(
    "matcher.py",
    "search",
    args=[Argument("pattern", "<string>"), Argument("text", "<string>")],
    permissions=Permissions(read=[], write=[]),
    limits=Limits(cpu=SECONDS),
)
_MANIFEST = Manifest("patterns", "1", Model("auto"), Behaviour({"search": _SEARCH}))


class Patterns:
    """One worker serves a whole run. It starts with the first pattern, and ends when `stack` closes."""

    def __init__(self, stack: ExitStack, unconfined: bool) -> None:
        self._unconfined = unconfined
        self._stack = stack
        self._skills: Skills | None = None

    def search(self, pattern: str, text: str) -> bool:
        if self._skills is None:
            agent = Agent(
                "patterns", "patterns", _MANIFEST, os.path.dirname(__file__), unconfined=self._unconfined
            )
            setting = self._stack.enter_context(stage(agent, Case()))
            self._skills = self._stack.enter_context(Skills(agent, setting=setting))
        outcome = self._skills.call("search", {"pattern": pattern, "text": text}, approve=direct)
        if outcome.limit:
            raise AxiomError(
                f"The pattern {short(pattern)} was stopped, as it took more than {SECONDS} s or too much "
                "memory. Simplify it: a repeat inside a repeat, such as (a+)+, is the usual cause."
            )
        if outcome.status != "complete":
            raise AxiomError(f"The pattern {short(pattern)} cannot be used. Correct it. {outcome.reason}")
        return outcome.value is True
