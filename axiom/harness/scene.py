"""An agent's skills on a stage, granted what a test may have, and what they did there."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from axiom.agents.agent import Agent
from axiom.agents.permissions import effective
from axiom.calls.explain import shown
from axiom.calls.outcome import Outcome
from axiom.calls.services import Fetch, Fetched, Services
from axiom.calls.skills import Skills
from axiom.calls.spec import Setting, user_setting
from axiom.errors import AxiomError
from axiom.harness.cases import Case
from axiom.harness.grants import restricted, withheld
from axiom.harness.report import account, block
from axiom.harness.stage import CannedServices, stage
from axiom.harness.suite import Suite


class LiveServices(CannedServices):
    def otherwise(
        self, skill: str, request: Fetch, seconds: float, cancel: threading.Event | None
    ) -> Fetched:
        return Services.fetch(self, skill, request, seconds, cancel)


class Scene(Skills):
    def __init__(self, suite: Suite, granted: Agent, case: Case, setting: Setting) -> None:
        self.services = (LiveServices if suite.options.live else CannedServices)(suite.agent, case.api)
        super().__init__(granted, setting=setting, services=self.services, only=case.skill)
        self.setting = setting
        self.outcomes: list[Outcome] = []
        self.watch: Callable[[Outcome], None] = lambda outcome: None
        self._suite = suite
        self._case = case

    def call(self, name: str, args: object, **options: Any) -> Outcome:
        # No case may pass for want of its tool or of the sandbox, not even one that expects a failure.
        if name in self.broken:
            self.require(name)
        outcome = super().call(name, args, **options)
        if outcome.no_sandbox:
            raise AxiomError(outcome.reason)
        self.outcomes.append(outcome)
        self.watch(outcome)
        return outcome

    def refusals(self, outcome: Outcome) -> list[str]:
        """What a call was refused, as a case would spell it."""
        refused = [each for each in outcome.attempts if not each.allowed]
        spelt = (f"{each.action}={shown(each.target, self.spec(outcome.skill))}" for each in refused)
        return list(dict.fromkeys(text.replace(os.sep, "/") for text in spelt))

    def account(self, outcome: Outcome) -> str:
        """Its traceback names the author's files, and not the copies that ran."""
        source = self.agent.source
        if outcome.traceback and source:
            trace = outcome.traceback.replace(os.path.realpath(self.agent.snapshot), source)
            outcome = replace(outcome, traceback=trace)
        return account(outcome, self.refusals(outcome))

    def story(self) -> list[str]:
        """What helps to explain a failure."""
        told = [self.account(outcome) for outcome in self.outcomes[-20:]]
        for title, lines in (("Logged:", self.services.logs), ("Asked:", self.services.questions)):
            told += [block(title, "\n".join(lines))] if lines else []
        if unanswered := [f"{each.method[:20]} {each.url[:300]}" for each in self.services.unanswered[:10]]:
            told.append(block('Requests with no answer in "api": {"http": [...]}:', "\n".join(unanswered)))
        agent = self._suite.agent
        for name in dict.fromkeys(
            each.skill for each in self.outcomes if each.skill in agent.manifest.skills
        ):
            declared = effective(agent, name).env
            if hidden := [key for key in self._case.env if key not in declared]:
                told.append(
                    f"{name} does not see {', '.join(hidden)}. List it under 'env' in its permissions."
                )
            if self._suite.options.live:
                continue
            if unset := [key for key in declared if key not in self._case.env]:
                told.append(f"{name} got no {', '.join(unset)}. Give it in the case's 'env'.")
            if missing := withheld(agent, name):
                told.append(f"Without --live, {name} is not granted: {', '.join(missing)}.")
        return told


class Theatre:
    """Makes a new scene for each test of one agent."""

    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self._granted = suite.agent if suite.options.live else restricted(suite.agent)

    @contextmanager
    def scene(self, case: Case, *, scripted: bool = False, workspace: str | None = None) -> Iterator[Scene]:
        """With `scripted`, the model is not asked whether its calls serve the request."""
        agent = self._granted
        if scripted:
            model = replace(agent.manifest.model, check_calls=False)
            agent = replace(agent, manifest=replace(agent.manifest, model=model))
        with stage(agent, case) as setting:
            setting = replace(setting, workspace=workspace or setting.workspace)
            if self.suite.options.live:
                # What a case expects of a file is shown in its report, so that is never a real one.
                decoy = case.home or any(path.startswith("~/") for path in case.expect.files)
                home = setting.home if decoy else user_setting(None).home
                setting = replace(setting, home=home, variables={**os.environ, **case.env})
            scene = Scene(self.suite, agent, case, setting)
            with scene:
                yield scene
