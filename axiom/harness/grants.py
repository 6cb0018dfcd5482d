"""What is left of an agent's permissions in a test that nobody has trusted."""

import posixpath

import msgspec
from msgspec.structs import replace

from axiom.agents.agent import Agent
from axiom.agents.manifest import Limits, Permissions, Skill
from axiom.agents.permissions import DEFAULT_LIMITS, as_grants, effective
from axiom.harness.cases import parts


def restricted(agent: Agent) -> Agent:
    """It reaches a case's own folders and variables, and has at most the default limits."""
    skills = {name: _restricted(agent, name) for name in agent.manifest.skills}
    manifest = replace(agent.manifest, behaviour=replace(agent.manifest.behaviour, skills=skills))
    return replace(agent, manifest=manifest, grants=Permissions())


def withheld(agent: Agent, name: str) -> list[str]:
    """What the skill declares and `restricted` takes away. Named hosts get canned answers instead."""
    declared, left = effective(agent, name), _restricted(agent, name)
    kept = as_grants(replace(left.permissions, network=declared.network is not True and declared.network))
    limits, lower = (msgspec.to_builtins(skill.limits) for skill in (agent.manifest.skills[name], left))
    return [grant for grant in as_grants(declared) if grant not in kept] + [
        f"{key}={value:.10g}" for key, value in limits.items() if value != lower[key]
    ]


def _restricted(agent: Agent, name: str) -> Skill:
    skill, declared = agent.manifest.skills[name], effective(agent, name)
    permissions = Permissions(
        read=list(filter(_is_staged, declared.read or ())),
        write=list(filter(_is_staged, declared.write or ())),
        env=declared.env,
    )
    limits = {
        key: min(value, getattr(DEFAULT_LIMITS, key))
        for key, value in msgspec.structs.asdict(skill.limits).items()
        if value is not None
    }
    return replace(skill, permissions=permissions, limits=Limits(**limits))


def _is_staged(path: str) -> bool:
    """Whether it lies in the workspace or the home, both of which are temporary."""
    if posixpath.normpath(path) in (".", "~") and ".." not in path:
        return True
    try:
        return bool(parts(path.removeprefix("~/")))
    except ValueError:
        return False
