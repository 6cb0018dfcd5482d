"""One skill, by the name that a command or a node gives it: TOOL or AGENT/SKILL."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from axiom.agents import providers
from axiom.agents.agent import Agent
from axiom.agents.load import inspect, load
from axiom.agents.tools import Signature, provider_agent
from axiom.calls.skills import Skills
from axiom.errors import UsageError
from axiom.user import NOBODY, User


def open_skill(
    ref: str,
    *,
    cwd: str | os.PathLike[str] | None = None,
    trust: bool = False,
    grant: Iterable[str] = (),
    unconfined: bool = False,
    user: User = NOBODY,
) -> tuple[Skills, str]:
    """What to call, and the name to call it by. The caller closes it."""
    owner, name = _split(ref)
    if owner:
        agent = load(owner, trust=trust, grant=grant, unconfined=unconfined, user=user)
    else:
        agent = _provider(name, grant, unconfined)
    skills = Skills(agent, cwd=cwd, user=user, only=name)
    skills.require(name)
    return skills, name


def signature_of(ref: str, *, grant: Iterable[str] = (), unconfined: bool = False) -> Signature:
    """What it takes. No trust is asked for, since no code of an agent's runs."""
    from msgspec.structs import replace

    from axiom.agents.permissions import merge, parse_grants

    owner, name = _split(ref)
    opening: AbstractContextManager[Agent] = (
        inspect(owner) if owner else nullcontext(_provider(name, (), False))
    )
    with opening as agent:
        grants = merge(agent.grants, parse_grants(grant))
        chosen = replace(agent, grants=grants, unconfined=agent.unconfined or unconfined)
        with Skills(chosen, only=name) as skills:
            return skills.signature(name)


def _provider(name: str, grant: Iterable[str], unconfined: bool) -> Agent:
    return provider_agent([providers.find(name, providers.catalogue())], grant=grant, unconfined=unconfined)


def _split(ref: str) -> tuple[str, str]:
    owner, slash, name = ref.rpartition("/")
    if slash and not (owner and name):
        raise UsageError(f"{ref!r} names no skill. Write AGENT/SKILL; 'axiom --show AGENT' lists the skills.")
    return owner, name
