"""What an agent's code uses but is not given, as the options that would give it."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from axiom.agents import requirements
from axiom.agents.agent import Agent
from axiom.agents.analysis import Finding
from axiom.agents.manifest import Permissions
from axiom.agents.permissions import as_grants, effective
from axiom.agents.summary import word
from axiom.text import one_line


@dataclass(frozen=True)
class Need:
    option: Literal["--with", "--grant"]
    value: str
    #: The place in the code, unless the user gave this option before.
    why: str = ""

    def __str__(self) -> str:
        return one_line(f"  {options([self]):<30}  {self.why or 'given when it was last compiled'}")


def unmet(agent: Agent, findings: Mapping[str, list[Finding]], extras: Iterable[str] = ()) -> list[Need]:
    """`extras` are the packages that the user added."""
    named = {requirements.name_of(text) for text in (*agent.manifest.dependencies, *extras)}
    installed = os.listdir(agent.dependencies) if agent.dependencies else []
    # "axiom" on PyPI is somebody else's project.
    present = {"axiom", *(entry.partition(".")[0] for entry in installed)}
    needs: dict[tuple[str, str], Need] = {}
    for skill, found in findings.items():
        allowed = effective(agent, skill)
        for finding in found:
            why = f"{finding.file}:{finding.line} {finding.code}"
            if finding.kind == "import":
                package = requirements.distribution(finding.target)
                is_missing = finding.target not in present and requirements.name_of(package) not in named
                if is_missing and not finding.optional and package and package.isascii():
                    needs.setdefault(("--with", package), Need("--with", package, why))
            # With no sandbox there is nothing to open but what Axiom itself hands over.
            elif (grant := _grant(finding, allowed)) and (
                not agent.unconfined or finding.kind in ("env", "fetch")
            ):
                if finding.kind == "write" and skill in (agent.manifest.safe or ()):
                    why += f", in the safe skill {word(skill)}"
                needs.setdefault(("--grant", grant), Need("--grant", grant, why))
    if ("--grant", "network") in needs:
        needs = {key: need for key, need in needs.items() if not need.value.startswith("network=")}
    return sorted(needs.values(), key=lambda need: need.option != "--with")


def _grant(finding: Finding, allowed: Permissions) -> str | None:
    target = finding.target
    if not target.isprintable():
        return None
    match finding.kind:
        case "network" if allowed.network is not True:
            return "network"
        case "fetch" if allowed.network is not True:
            if not target:
                return None if allowed.network else "network"
            return None if target in (allowed.network or ()) else f"network={target}"
        case "env" if target.isidentifier() and target not in allowed.env:
            return f"env={target}"
        case "subprocess" if not allowed.subprocess:
            return "subprocess"
        case "write" if not target:
            return None if allowed.write else "write=."
        case "read" | "write":
            roots = [*(allowed.write or ()), *(allowed.read or () if finding.kind == "read" else ())]
            if not any(f"{target}/".startswith(root.rstrip("/") + "/") for root in roots):
                return f"{finding.kind}={target}"
    return None


def given(grants: Permissions, extras: Iterable[str]) -> list[Need]:
    """The options that an agent was compiled with."""
    return [Need("--with", text) for text in extras] + [Need("--grant", text) for text in as_grants(grants)]


def describe(name: str, needs: list[Need]) -> str:
    lines = [f"{word(name)} seems to need more than it is given:", *map(str, needs)]
    if any(need.option == "--with" and need.why for need in needs):
        lines.append("Package names are guessed from the imports; check them.")
    return "\n".join(lines)


def options(needs: Iterable[Need]) -> str:
    return " ".join(f"{need.option} {quote(need.value)}" for need in needs)


def quote(text: str) -> str:
    """One word of a command that the user may paste into a shell."""
    if sys.platform != "win32":
        return one_line(shlex.quote(text))
    # Single quotes are the ones inside which PowerShell expands nothing.
    return one_line(text if re.fullmatch(r"[\w./\\:=~-]+", text) else "'" + text.replace("'", "''") + "'")
