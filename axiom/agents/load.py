"""From what the user typed to an agent. Opening a stored one reads its record and nothing else."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec

from axiom import settings
from axiom.agents import store
from axiom.agents.agent import Agent
from axiom.agents.manifest import Manifest
from axiom.agents.permissions import merge, parse_grants
from axiom.errors import AxiomError
from axiom.user import NOBODY, User


def load(
    ref: str, *, trust: bool = False, grant: Iterable[str] = (), unconfined: bool = False, user: User = NOBODY
) -> Agent:
    """An agent that is ready to run. `ref` is a stored name, or the path of a folder or ZIP."""
    grants = parse_grants(grant)
    if store.is_path(ref):
        from axiom.agents.compiler import open_uncompiled

        return open_uncompiled(ref, trust=trust, grants=grants, unconfined=unconfined, user=user)
    agent, record = _named(ref)
    packages = agent.dependencies
    if record and record.pins and packages is None:
        from axiom.packages import install

        packages = install(record.pins, user=user)
    return msgspec.structs.replace(
        agent,
        dependencies=packages,
        grants=merge(agent.grants, grants),
        unconfined=agent.unconfined or unconfined,
    )


@contextmanager
def inspect(ref: str) -> Iterator[Agent]:
    """A checked agent, with no trust asked and nothing installed. Its permissions may not be trusted."""
    if store.is_path(ref):
        from axiom.agents.draft import open_draft

        with open_draft(ref) as draft:
            yield draft.agent
    else:
        yield _named(ref)[0]


def key_of(ref: str) -> str:
    """What an agent's state and conversations are filed under, without opening it."""
    if store.is_path(ref):
        return os.path.realpath(os.path.expanduser(ref))
    return _named(ref)[0].key


def _named(name: str) -> tuple[Agent, store.Record | None]:
    store.hold(name)
    record = store.read(name)
    if record is None:
        if name not in store.BUILTIN:
            raise store.unknown(name)
        with open(os.path.join(store.BUILTIN[name], ".agent.json"), "rb") as file:
            manifest = msgspec.json.decode(file.read(), type=Manifest)
        return Agent(name, f"builtin:{name}", manifest, store.BUILTIN[name]), None
    snapshot = os.path.join(store.folder(name), record.snapshot)
    if not os.path.isdir(snapshot):
        raise AxiomError(f"The files of the agent {name!r} are gone. Compile it again with --force.")
    packages = os.path.join(settings.home(), record.packages) if record.packages else None
    usable = packages and record.python == sys.implementation.cache_tag and os.path.isdir(packages)
    agent = Agent(
        name=record.name,
        key=record.name,
        manifest=record.manifest,
        snapshot=snapshot,
        dependencies=packages if usable else None,
        source=record.source,
        grants=record.grants,
        unconfined=record.unconfined,
    )
    return agent, record
