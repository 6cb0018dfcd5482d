"""An agent as its tests get it: checked, with its packages, and trusted only for a live run."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import msgspec
from msgspec.structs import replace

from axiom.agents import store
from axiom.agents.agent import Agent
from axiom.agents.load import inspect, load
from axiom.agents.permissions import parse_grants
from axiom.errors import AxiomError, UsageError
from axiom.harness.cases import FILE, Case, read_cases
from axiom.user import User


class Options(msgspec.Struct, frozen=True):
    """As on the command line."""

    live: bool = False
    trust: bool = False
    record: bool = False
    model: str | None = None
    base_url: str | None = None
    yes: bool = False
    grant: tuple[str, ...] = ()
    unconfined: bool = False


class Suite(msgspec.Struct, frozen=True):
    #: With the permissions that it declares, which are trusted only if `options.live`.
    agent: Agent
    options: Options
    #: Where the user is, which is not where an isolated pytest runs.
    folder: str


@contextmanager
def open_suite(ref: str, options: Options, user: User) -> Iterator[Suite]:
    if options.record and not (store.is_path(ref) and os.path.isdir(os.path.expanduser(ref))):
        raise UsageError("--record writes into the agent's folder. Give the path of that folder.")
    with ExitStack() as stack:
        if options.live or options.unconfined or not store.is_path(ref):
            agent = load(ref, trust=options.trust, grant=options.grant, user=user)
        else:
            agent = replace(stack.enter_context(inspect(ref)), grants=parse_grants(options.grant))
            if agent.manifest.dependencies:
                from axiom.packages import install

                # Wheels are only unpacked here. Their code runs in the sandbox, as the agent's own does.
                agent = replace(agent, dependencies=install(agent.manifest.dependencies, user=user))
        # A choice that is stored with the agent does not count: tests are trusted to touch nothing real.
        yield Suite(replace(agent, unconfined=options.unconfined), options, os.getcwd())


def require_cases(agent: Agent) -> list[Case]:
    if cases := read_cases(agent):
        return cases
    skill = msgspec.json.encode(next(iter(agent.manifest.skills), "NAME")).decode()
    example = f'{{"cases": [{{"name": "it works", "skill": {skill}, "args": {{}}}}]}}'
    raise AxiomError(
        f"{agent.name} has no test cases. Write {FILE} beside its .agent.json, such as {example}. "
        "A stored agent must then be compiled again."
    )


def untested(agent: Agent, cases: list[Case]) -> list[str]:
    """The skills that no case calls or expects a call to."""
    named = {case.skill for case in cases}
    for case in cases:
        names = {step.call for step in case.script or ()}
        names |= {call if isinstance(call, str) else call.skill for call in case.expect.calls or ()}
        named |= names.difference(case.deny)
    return [name for name in agent.manifest.skills if name not in named]
