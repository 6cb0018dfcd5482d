"""From a folder or ZIP to an agent that the user has agreed to run."""

import atexit
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from msgspec.structs import replace

from axiom import packages, settings
from axiom.agents import needs, requirements, store, summary, upkeep
from axiom.agents.agent import Agent
from axiom.agents.draft import Draft, open_draft
from axiom.agents.manifest import Permissions
from axiom.agents.needs import Need
from axiom.agents.permissions import merge, parse_grants
from axiom.agents.trust import needs_trust
from axiom.errors import AxiomError, UsageError
from axiom.user import User


@dataclass(frozen=True)
class Choices:
    """What the user gave `--compile`."""

    force: bool = False
    trust: bool = False
    grant: Sequence[str] = ()
    extras: Sequence[str] = ()
    unconfined: bool = False

    def check(self, name: str) -> store.Record | None:
        """Refuse what can be refused before any work. Returns the record that would be replaced."""
        if problem := store.name_problem(name):
            raise UsageError(f"An agent cannot be named {name!r}: {problem}. Choose another name.")
        parse_grants(self.grant)
        _packages(self.extras)
        return upkeep.existing(name, force=self.force)


def compile_agent(name: str, source: str, choices: Choices, user: User) -> str:
    """Check `source`, settle trust and store it as `name`. Returns what to tell the user."""
    name = store.canonical(name)
    earlier = choices.check(name)
    extras = _packages(choices.extras)
    with open_draft(source) as draft:
        _warn(draft, user)
        agent = replace(
            draft.agent, name=name, grants=parse_grants(choices.grant), unconfined=choices.unconfined
        )
        agent, pins = _settle(agent, extras, choices.trust, user, earlier, draft.digest)

        wanted = _wanted(agent, draft, extras, earlier)
        if (
            wanted
            and user.present
            and user.confirm(needs.describe(name, wanted) + "\nAdd these, for all its skills?")
        ):
            granted = parse_grants(need.value for need in wanted if need.option == "--grant")
            agent = replace(agent, grants=merge(agent.grants, granted))
            if added := [need.value for need in wanted if need.option == "--with"]:
                extras += added
                agent, pins = _settle(agent, extras, True, user, earlier)
            wanted = []

        record = store.Record(
            format=store.FORMAT,
            name=name,
            manifest=agent.manifest,
            digest=draft.digest,
            snapshot=f"{draft.digest[:8]}-{os.urandom(4).hex()}",
            source=agent.key,
            grants=agent.grants,
            unconfined=agent.unconfined,
            extras=extras,
            pins=pins,
            packages=agent.dependencies and os.path.relpath(agent.dependencies, settings.home()),
            python=sys.implementation.cache_tag,
        )
        upkeep.save(record, agent.snapshot, force=choices.force)

    report = [f"Compiled {summary.overview(agent, pins)}"]
    if choices.trust and needs_trust(agent.manifest):
        report.append(summary.beyond_defaults(agent))
    if earlier and earlier.unconfined and not agent.unconfined:
        report.append(
            "It ran with no sandbox before. Now it is confined; --unconfined would keep it as it was."
        )
    if wanted:
        again = [f"axiom --compile {needs.quote(name)} {needs.quote(source)} --force"]
        again += ["--trust"] * needs_trust(agent.manifest)
        again += ["--unconfined"] * agent.unconfined
        again.append(needs.options([*needs.given(agent.grants, extras), *wanted]))
        report += [needs.describe(name, wanted), "To add these, run:", "  " + " ".join(again)]
    return "\n".join(report)


def open_uncompiled(path: str, *, trust: bool, grants: Permissions, unconfined: bool, user: User) -> Agent:
    """An agent whose snapshot lasts as long as this process, and whose trust is not remembered."""
    with ExitStack() as stack:
        draft = stack.enter_context(open_draft(path))
        agent, _ = _settle(replace(draft.agent, grants=grants, unconfined=unconfined), [], trust, user)
        keeper, owner = stack.pop_all(), os.getpid()
    atexit.register(lambda: keeper.close() if os.getpid() == owner else None)
    return agent


def _settle(
    agent: Agent,
    extras: list[str],
    trust: bool,
    user: User,
    earlier: store.Record | None = None,
    digest: str = "",
) -> tuple[Agent, list[str]]:
    """Get the user's yes where it is needed, then install. Returns the agent and its exact packages."""
    must_ask = needs_trust(agent.manifest) and not trust
    trusted = earlier.pins if earlier and earlier.digest == digest else None
    wanted = [*agent.manifest.dependencies, *extras]
    # Where the answer can only be no, the index is not told what the bundle names.
    is_hopeless = must_ask and not user.present and trusted is None
    pins = _resolve(wanted, earlier, user) if wanted and not is_hopeless else []
    if must_ask and pins != trusted:
        asked = f"{summary.overview(agent, pins)}\n{summary.beyond_defaults(agent)}"
        if trusted is not None:
            asked += "\nIts files are as you trusted them, but the packages are no longer the same."
        if not user.present:
            raise AxiomError(f"This agent needs your trust.\n{asked}\nPass --trust to accept that.")
        if not user.confirm(f"{asked}\nTrust this agent?"):
            raise AxiomError("You did not trust the agent, so nothing was stored or run.")
    return replace(agent, dependencies=packages.install(pins, user=user) if pins else None), pins


def _resolve(wanted: list[str], earlier: store.Record | None, user: User) -> list[str]:
    try:
        return packages.resolve(wanted)
    except AxiomError:
        # Editing a skill must not need the network.
        if earlier is None or set(wanted) != {*earlier.manifest.dependencies, *earlier.extras}:
            raise
        user.notice("The packages could not be looked up, so the agent keeps the versions that it had.")
        return earlier.pins


def _wanted(agent: Agent, draft: Draft, extras: list[str], earlier: store.Record | None) -> list[Need]:
    """What the code lacks, and what the agent had before. Neither passes to new code without a yes."""
    found = needs.unmet(agent, draft.findings, extras)
    if earlier:
        have = {need.value for need in needs.given(agent.grants, ())}
        have |= {requirements.name_of(text) for text in (*extras, *agent.manifest.dependencies)}
        before = {_identity(need): need for need in needs.given(earlier.grants, earlier.extras)}
        found = [need for need in found if _identity(need) not in before]
        found += [need for identity, need in before.items() if identity not in have]
    return found


def _identity(need: Need) -> str:
    return requirements.name_of(need.value) if need.option == "--with" else need.value


def _warn(draft: Draft, user: User) -> None:
    for warning in draft.warnings:
        user.notice(f"Warning: {warning}")
    if draft.secrets:
        more = f" and {len(draft.secrets) - 10} more" if len(draft.secrets) > 10 else ""
        user.notice(f"Left out, as they may hold secrets: {summary.words(draft.secrets[:10])}{more}.")


def _packages(extras: Iterable[str]) -> list[str]:
    try:
        return list(dict.fromkeys(map(requirements.clean, extras)))
    except ValueError as error:
        raise UsageError(f"--with: {error}") from None
