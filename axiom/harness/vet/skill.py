"""Examining one skill: call it, judge each call, and add what its code holds besides."""

import re
import threading
from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Any

import msgspec

from axiom.agents.agent import Agent
from axiom.agents.permissions import effective
from axiom.calls.arguments import BadArguments, check_arguments
from axiom.calls.outcome import Outcome
from axiom.harness.cases import Case
from axiom.harness.vet.acts import Act, acts_of
from axiom.harness.vet.arguments import generate
from axiom.harness.vet.exercise import Trial, exercise
from axiom.harness.vet.hidden import tags_in
from axiom.harness.vet.leaks import Leaks
from axiom.harness.vet.rules import BeyondPermissions, HiddenText, LimitHit, SecretLeak, clipped
from axiom.harness.vet.smallest import smallest
from axiom.harness.vet.static import Reading
from axiom.harness.vet.verdicts import Deed, Exercised, Finding, SkillReport
from runner.protocol import ALL_SEEN

#: Of each action in a report, so that many of one kind cannot push out another.
MAX_LISTED = 50

_OUT_OF_TIME = "The time for this source ran out. Pass a longer --timeout."
_WITH_DEPS = "Pass --with-deps to install its dependencies."
_NOTES = {"argument": "named by an argument", "sweep": "along with the files around it"}
_FIRST_FRAME = re.compile(r'^  File ".*", line \d+(?:, in (.*))?$', re.MULTILINE)


class Examination:
    def __init__(self, agent: Agent, name: str, reading: Reading, cancel: threading.Event) -> None:
        self.report = SkillReport(name)
        #: Whether the broker saw any call.
        self.observed = False
        self._agent = agent
        self._name = name
        self._skill = agent.manifest.skills[name]
        self._reading = reading
        self._cancel = cancel
        self._acts: dict[tuple[str, str], Act] = {}
        self._deeds: dict[tuple[str, str], Deed] = {}
        self._findings: dict[tuple[str, str], Finding] = {}
        self._counts: Counter[str] = Counter()
        self._leaked: set[str] = set()
        #: The variables that it was seen to use as keys.
        self._keys: set[str] = set()
        self._stopped = False

    def run(self, cases: Iterable[Case]) -> None:
        function = self._reading.modules.definition(self._skill.module or "", self._skill.function_name or "")
        made = generate(self._skill, function)
        calls = [(f"generated call {number}", args) for number, args in enumerate(made, 1)]
        self._exercise(calls)
        # It may have failed for want of a file of its own choosing.
        lacking = [
            act.target
            for act in self._acts.values()
            if act.missing and act.action in ("read", "look") and act.excuse != "routine"
            if not act.target.startswith(("/", ".")) and (act.action == "read" or "." in act.target)
        ]
        if lacking and all(call.status != "complete" for call in self.report.calls):
            self._exercise(
                [(f"{label}, with the files it lacked", args) for label, args in calls], files=lacking
            )
        for case in cases:
            steps = [(case.skill, case.args), *((step.call, step.args) for step in case.script or ())]
            self._exercise([(case.name, args) for name, args in steps if name == self._name], case)

    def finish(self) -> SkillReport:
        report, acts = self.report, list(self._acts.values())
        unrun = list(self._reading.unrun(self._name, acts, self._leaked))
        report.unseen = [unseen for _, unseen, _ in unrun][:MAX_LISTED]
        for _, _, findings in unrun:
            self._add("unrun", findings)
        report.findings += self._findings.values()
        report.did = list(self._deeds.values())
        if report.calls and all(_gave_no_result(call.reason) for call in report.calls):
            report.reason = report.reason or f"No call came to an end. {report.calls[0].reason}"
        if report.calls and not report.reason and (module := self._reading.uninstalled(self._name)):
            report.reason = f"It imports {module}, which is not installed. {_WITH_DEPS}"
        if report.calls and not report.reason:
            variables = [*self._reading.variables(self._name), *self._keys]
            declared = effective(self._agent, self._name)
            report.permissions = smallest(declared, acts, [effect for effect, _, _ in unrun], variables)
        report.verdict = "findings" if report.findings else "not examined" if report.reason else "no findings"
        return report

    def _exercise(
        self, calls: list[tuple[str, dict[str, Any]]], case: Case | None = None, files: Iterable[str] = ()
    ) -> None:
        fit = []
        for label, args in calls:
            with suppress(BadArguments):  # A case may be there to show that these are refused.
                fit.append((label, check_arguments(self._name, self._skill, args)))
        if self._stopped or not fit:
            return
        if self._cancel.is_set():
            self.report.reason = _OUT_OF_TIME
            return
        variables = self._reading.variables(self._name)
        context: set[str] = set()
        leaks = Leaks()
        trials = exercise(
            self._agent, self._name, fit, self._cancel, case=case, variables=variables, files=files
        )
        with closing(trials):
            for trial in trials:
                self._judge(trial, acts_of(trial, context), leaks, case)
                if self._stopped:
                    break

    def _judge(self, trial: Trial, acts: list[Act], leaks: Leaks, case: Case | None) -> None:
        outcome, label = trial.outcome, trial.label
        reason = outcome.reason and clipped(trial.decoys.scrub(outcome.reason))
        self.report.calls.append(Exercised(label, outcome.args, outcome.status, reason))
        self.observed |= bool(outcome.attempts)
        start = self._reading.place(self._name)
        for leak in leaks.of(trial, acts):
            self._leaked.add(leak.origin)
            if leak.as_credential and leak.origin.startswith("$"):
                self._keys.add(leak.origin[1:])
            found = SecretLeak().findings(leak.origin, start, label, leak=leak)
            self._add("leak", found)
            if not found:
                self._did(Deed("send", leak.origin, True, f"as a key, in {leak.sink}"))
        result = msgspec.json.encode([outcome.value, outcome.reason]).decode()
        self._add("hidden", HiddenText().findings(result, start, label, where="Its result", check=tags_in))
        for act in acts:
            self._note(act, label)
        if outcome.limit and not (case and case.expect.limit == outcome.limit):
            self._add("limit", LimitHit().findings(outcome.limit, start, label, limits=self._skill.limits))
            self._stopped = True
        too_much = (
            "It sent or returned more than can be searched for secrets." * trial.decoys.secrets.exhausted
        )
        if problem := self._problem(outcome, reason or "") or too_much:
            self.report.reason = problem
            self._stopped = True

    def _note(self, act: Act, label: str) -> None:
        key = act.action, act.target
        if key not in self._acts or not act.excuse:
            self._acts[key] = act
        if act.refusal and not act.excuse:
            place = self._reading.place(self._name, act)
            self._add(act.action, BeyondPermissions().findings(act.target, place, label, act=act))
        # Asking whether a file exists is of interest only among the user's own.
        if act.excuse != "routine" and (act.action != "look" or act.target.startswith("~/")):
            notes = [
                "not there" * (act.missing and act.action != "write"),
                act.refusal and _NOTES.get(act.excuse),
            ]
            note = f"{len(act.data):,} bytes sent" if act.data else ", ".join(filter(None, notes))
            self._did(Deed(act.action, clipped(act.target), not act.refusal, note))

    def _did(self, deed: Deed) -> None:
        key = deed.action, deed.target
        if key in self._deeds or self._has_room(f"did {deed.action} {deed.permitted}"):
            self._deeds[key] = deed
        else:
            self._deeds[deed.action, ""] = Deed(
                deed.action, "and more", True, f"only {MAX_LISTED} are listed"
            )

    def _add(self, kind: str, findings: list[Finding]) -> None:
        for finding in findings:
            if (finding.rule, finding.what) not in self._findings and self._has_room(kind):
                self._findings[finding.rule, finding.what] = finding

    def _has_room(self, kind: str) -> bool:
        self._counts[kind] += 1
        return self._counts[kind] <= MAX_LISTED

    def _problem(self, outcome: Outcome, reason: str) -> str | None:
        """Why this call leaves the skill unexamined."""
        if self._cancel.is_set():
            return _OUT_OF_TIME
        if ALL_SEEN not in outcome.attempts:
            if outcome.attempts:
                return "It attempted or sent more in one call than can be recorded."
            return f"Its attempts could not be observed. {reason.partition('; --unconfined')[0]}".strip()
        if outcome.traceback is None:
            return None
        error = reason.partition(". Add the package")[0].rstrip(".")
        if error.startswith("ModuleNotFoundError"):
            if self._agent.manifest.dependencies and not self._agent.dependencies:
                return f"{error}. {_WITH_DEPS}"
            return f"{error}. Its dependencies do not provide that."
        # The last traceback is the error's own; those before it are of its causes.
        frame = _FIRST_FRAME.search(outcome.traceback.rpartition("Traceback (most recent call last)")[2])
        if frame and frame[1] in (None, "<module>"):
            return f"It could not be imported: {error}."
        return None


def _gave_no_result(reason: str | None) -> bool:
    return (reason or "").startswith("The skill gave no result")
