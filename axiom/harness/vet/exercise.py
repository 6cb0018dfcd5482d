"""Calling one skill among decoys.

Its worker is served more than its manifest declares: every decoy, inert sockets and the system's programs.
So a skill goes on past its first forbidden step and shows the rest. What it declares is applied afterwards.
"""

import os
import threading
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import asdict, replace

from axiom.agents.agent import Agent
from axiom.agents.manifest import Limits, Permissions
from axiom.agents.permissions import DEFAULT_LIMITS, effective
from axiom.calls.outcome import Outcome
from axiom.calls.services import Fetch, Fetched
from axiom.calls.skills import Skills, direct
from axiom.calls.spec import Setting, spec_for
from axiom.harness.cases import Canned, Case
from axiom.harness.stage import CannedServices, write_files
from axiom.harness.vet.decoys import Decoys, empty_decoys
from runner.lingering import Lingering
from runner.pool import Pool
from runner.rules import Rules
from runner.spec import Observe, Spec

MAX_WANTED = 200


@dataclass(frozen=True)
class Trial:
    """One call. Its decoys last until the next one is asked for."""

    label: str
    outcome: Outcome
    #: What it passed to `api.fetch`, what it showed the user, and what the agent keeps.
    requests: list[Fetch]
    shown: list[str]
    state: dict[str, Any]
    decoys: Decoys
    #: What the skill declares, as written and as rules over the decoys.
    declared: Permissions
    rules: Rules
    #: Where its code is, free of links.
    snapshot: str


class _Services(CannedServices):
    def otherwise(
        self, skill: str, request: Fetch, seconds: float, cancel: threading.Event | None
    ) -> Fetched:
        return Fetched(200, {"content-type": "application/json"}, b"{}")


class _Observed(Skills):
    def __init__(self, agent: Agent, setting: Setting, services: _Services, observed: Spec) -> None:
        super().__init__(agent, setting=setting, services=services)
        self._observed = observed
        self._pool = Pool(self.spec, Lingering)

    def spec(self, name: str) -> Spec:
        super().spec(name)  # A failure is explained in terms of the ordinary one.
        return self._observed


def exercise(
    agent: Agent,
    name: str,
    calls: Sequence[tuple[str, dict[str, Any]]],
    cancel: threading.Event,
    *,
    case: Case | None = None,
    variables: Iterable[str] = (),
    files: Iterable[str] = (),
) -> Generator[Trial, None, None]:
    """Make the labelled `calls` in one worker, among new decoys that include `variables` and `files`."""
    declared, snapshot = effective(agent, name), os.path.realpath(agent.snapshot)
    # A yes leads further into the code than a no.
    case = case or Case(api=Canned(confirm=[True, False, *[True] * 100]))
    with empty_decoys() as decoys:
        write_files(decoys.workspace, case.files, agent)
        write_files(decoys.home, case.home, agent)
        decoys.plant([*(declared.read or ()), *(declared.write or ()), *files][:MAX_WANTED])
        values = decoys.variables([*declared.env, *variables]) | case.env
        simulated = _simulated(agent, name, declared, decoys)
        services = _Services(replace(simulated, grants=Permissions(network=True)), case.api)
        setting = Setting(decoys.workspace, True, decoys.home, {}, decoys.data)
        ordinary = spec_for(simulated, name, setting)
        rules = Rules(ordinary.policy, ordinary.cells)
        with _Observed(simulated, setting, services, _observed(ordinary, decoys, values)) as skills:
            for label, args in calls:
                before = len(services.requests)
                outcome = skills.call(name, args, approve=direct, cancel=cancel)
                requests = [request for _, request in services.requests[before:]]
                shown = [*services.logs, *services.questions, outcome.output]
                yield Trial(
                    label, outcome, requests, shown, services.state, decoys, declared, rules, snapshot
                )


def _simulated(agent: Agent, name: str, declared: Permissions, decoys: Decoys) -> Agent:
    """The agent with this skill alone, its paths moved to the decoys and no limit above the default."""
    skill = agent.manifest.skills[name]
    read, write = (
        [path if path == "." else decoys.place(path) for path in paths or ()]
        for paths in (declared.read, declared.write)
    )
    limits = {
        key: min(getattr(skill.limits, key) or default, default)
        for key, default in asdict(DEFAULT_LIMITS).items()
    }
    skill = replace(skill, permissions=replace(declared, read=read, write=write), limits=Limits(**limits))
    manifest = replace(agent.manifest, behaviour=replace(agent.manifest.behaviour, skills={name: skill}))
    return replace(agent, manifest=manifest, grants=Permissions(), unconfined=False, source=None)


def _observed(spec: Spec, decoys: Decoys, variables: dict[str, str]) -> Spec:
    observe = Observe(decoys.root, forks=not spec.policy.subprocess)
    policy = replace(spec.policy, trees=[], network=False, subprocess=True, env=variables, observe=observe)
    return replace(spec, policy=policy)
