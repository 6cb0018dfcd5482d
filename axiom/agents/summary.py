"""An agent's skills and powers in words. Whatever comes from a manifest stays within its line."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec

from axiom.agents.agent import Agent
from axiom.agents.manifest import Argument, Permissions, Skill
from axiom.agents.permissions import DEFAULT_LIMITS, effective, merge
from axiom.agents.trust import requests
from axiom.text import one_line


def word(text: str) -> str:
    """Foreign text, in quotes unless it is one plain word, so that it cannot pass for Axiom's."""
    return text if re.fullmatch(r"[\w./~=:*+@-]+", text) else repr(text)


def words(texts: Iterable[str]) -> str:
    return ", ".join(map(word, texts))


def overview(agent: Agent, pins: Sequence[str] = ()) -> str:
    """What runs unasked, and what the skills can do together."""
    manifest = agent.manifest
    safe = list(dict.fromkeys(manifest.safe or ()))
    others = [name for name in manifest.skills if name not in safe]
    lines = [
        f"{word(agent.name)} {word(manifest.version)}, on the model {word(manifest.model.name)}",
        f"  Runs without asking: {words(safe) or 'nothing'}",
        f"  Asks first: {words(others) or 'nothing'}",
    ]
    if tools := {skill.tool: None for skill in manifest.skills.values() if skill.tool}:
        lines.append(f"  Installed tools that it uses: {words(tools)}")
    if packages := pins or manifest.dependencies:
        lines.append(f"  Packages: {words(packages)}")
    if agent.unconfined:
        lines.append("  Its skills run with no sandbox: they can do whatever you can.")
    elif manifest.skills:
        everything, unasked = _together(agent, manifest.skills), _together(agent, safe)
        lines.append(f"  Together its skills can: {powers(everything)}")
        if safe and others:
            lines.append(f"  Without asking they can: {powers(unasked)}")
        if _can_send(everything):
            manner = ", without asking" if _can_send(unasked) else ""
            lines.append(f"  So they can send what they read to another machine{manner}.")
    return "\n".join(lines)


def beyond_defaults(agent: Agent) -> str:
    """What the manifest needs trust for. Nothing is left out, however long it is."""
    skills = defaultdict(list)
    for name, asked in requests(agent.manifest).items():
        skills[words(asked)].append(name)
    lines = [f"  {words(names)}: {asked}" for asked, names in skills.items()]
    if agent.manifest.dependencies:
        lines.append(f"  packages from PyPI: {words(agent.manifest.dependencies)}")
    return "\n".join(["Beyond the defaults, its manifest asks for:", *lines]) if lines else ""


def skill_details(agent: Agent, name: str) -> str:
    skill = agent.manifest.skills[name]
    manner = "runs without asking" if name in (agent.manifest.safe or ()) else "asks first"
    origin = f"the tool {word(skill.tool)}" if skill.tool else word(f"{skill.module}:{skill.function_name}")
    lines = [f"{signature(name, skill)}, {manner}"]
    if skill.desc:
        lines.append(f"  Description: {one_line(skill.desc)}")
    lines.append(f"  Runs: {origin}")
    lines.append(f"  Can: {'do whatever you can' if agent.unconfined else powers(effective(agent, name))}")
    defaults = msgspec.to_builtins(DEFAULT_LIMITS)
    if limits := msgspec.to_builtins(skill.limits):
        changed = (f"{key} {value:.10g} (default {defaults[key]})" for key, value in limits.items())
        lines.append(f"  Limits: {', '.join(changed)}")
    return "\n".join(lines)


def signature(name: str, skill: Skill) -> str:
    if skill.tool and skill.args is None:  # Learning them would run the tool's code.
        return f"{word(name)}(the tool's own arguments)"
    return f"{word(name)}({', '.join(map(_argument, skill.args or ()))})"


def powers(allowed: Permissions) -> str:
    def places(paths: list[str]) -> str:
        return ", ".join("the workspace" if path == "." else word(path) for path in paths)

    found = [
        f"{verb} {places(paths)}"
        for verb, paths in (("read", allowed.read), ("write", allowed.write))
        if paths
    ]
    if allowed.network is True:
        found.append("reach any network address, this machine's included")
    elif allowed.network:
        found.append(f"fetch from {words(allowed.network)}")
    if allowed.env:
        found.append(f"see the variable{'s' * (len(allowed.env) > 1)} {words(allowed.env)}")
    if allowed.subprocess:
        found.append("start programs")
    return "; ".join(found) or "use only a scratch folder"


def _together(agent: Agent, names: Iterable[str]) -> Permissions:
    return merge(*(effective(agent, name) for name in names))


def _can_send(allowed: Permissions) -> bool:
    return bool(allowed.network and (allowed.read or allowed.write or allowed.env))


def _argument(argument: Argument) -> str:
    return f"{word(argument.name)}{'' if argument.required else '?'}: {argument.type.strip('<>')}"
