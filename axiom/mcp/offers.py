"""What a server offers: one agent's skills, or the installed tools behind a few that find them."""

import re
import time
from typing import Any, NamedTuple, Protocol

from axiom.agents.manifest import Argument, Skill
from axiom.agents.tools import Signature
from axiom.calls.arguments import BadArguments, check_arguments, parameters
from axiom.calls.skills import Skills
from axiom.contracts import ToolResult
from axiom.library.installed import Installed

#: Seconds from the start for which a list waits for a package that is slow to load.
LOADING = 15
MAX_FOUND = 50

_NAME = Argument("name", "<string>", desc="The tool's name, from axiom_search.")
_FACADE = {
    "axiom_search": Skill(
        desc="Find installed tools, including those that are not in this list. With no words, list them.",
        args=[
            Argument("query", "<string>", desc="Words for what the tool does.", required=False),
            Argument("domain", "<string>", desc="Only tools of this domain.", required=False),
        ],
    ),
    "axiom_describe": Skill(desc="Show an installed tool's documentation and arguments.", args=[_NAME]),
    "axiom_call": Skill(
        desc="Call an installed tool.",
        args=[_NAME, Argument("arguments", "<struct>", desc="As axiom_describe shows.", required=False)],
    ),
}


class Target(NamedTuple):
    """A skill to call."""

    skills: Skills
    name: str
    args: dict[str, Any]


class Offer(Protocol):
    """Both methods may wait, so they are called on threads."""

    def listing(self) -> list[dict[str, Any]]: ...

    def resolve(self, name: str, args: dict[str, Any]) -> Target | ToolResult:
        """What a request would call, or its answer if it calls nothing. Raises `AxiomError`."""


class AgentOffer:
    def __init__(self, skills: Skills) -> None:
        self._skills = skills
        self._names = _by_listed_name(list(skills.agent.manifest.skills))

    def listing(self) -> list[dict[str, Any]]:
        working = {listed: name for listed, name in self._names.items() if name not in self._skills.broken}
        return [_tool(listed, self._skills.signature(name)) for listed, name in working.items()]

    def resolve(self, name: str, args: dict[str, Any]) -> Target:
        return Target(self._skills, self._names.get(name, name), args)


class InstalledOffer:
    def __init__(self, installed: Installed) -> None:
        self._installed = installed
        self._names = _by_listed_name([name for name in installed.known if name not in _FACADE])
        self._deadline = time.monotonic() + LOADING

    def listing(self) -> list[dict[str, Any]]:
        signatures = self._signatures()
        direct = [
            _tool(listed, signatures[name])
            for listed, name in self._names.items()
            if name in signatures and signatures[name].metadata.expose_directly
        ]
        return direct + [_tool(name, Signature(s.desc, args=s.args or [])) for name, s in _FACADE.items()]

    def resolve(self, name: str, args: dict[str, Any]) -> Target | ToolResult:
        if name not in _FACADE:
            name = self._names.get(name, name)
            return Target(self._installed.skills(name), name, args)
        given = check_arguments(name, _FACADE[name], args)
        if name == "axiom_search":
            return ToolResult(True, self._search(given.get("query", ""), given.get("domain")))
        skills = self._installed.skills(given["name"])
        if name == "axiom_call":
            return Target(skills, given["name"], given.get("arguments", {}))
        signature = skills.signature(given["name"])
        details = {"description": signature.doc, "inputSchema": _schema(signature)}
        return ToolResult(True, _entry(given["name"], signature) | details)

    def _signatures(self) -> dict[str, Signature]:
        return {
            name: skills.signature(name) for name, skills in self._installed.ready(self._deadline).items()
        }

    def _search(self, query: str, domain: str | None) -> dict[str, Any]:
        signatures = self._signatures()
        domains = sorted({each.metadata.domain for each in signatures.values() if each.metadata.domain})
        if domain and domain.casefold() not in map(str.casefold, domains):
            raise BadArguments(
                f"There is no domain {domain[:80]!r}. There are: {', '.join(domains) or 'none'}."
            )
        words = set(_words(query)[:50])
        scores = {
            name: _score(words, name, each)
            for name, each in signatures.items()
            if not domain or domain.casefold() == (each.metadata.domain or "").casefold()
        }
        found = sorted((name for name in scores if scores[name] or not words), key=lambda name: -scores[name])
        tools = [_entry(name, signatures[name]) for name in found[:MAX_FOUND]]
        return {"tools": tools, "total": len(found), "domains": domains}


def _words(text: str) -> list[str]:
    return [word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", text.casefold())]


def _score(words: set[str], name: str, signature: Signature) -> int:
    labels = " ".join([*signature.metadata.tags, signature.metadata.domain or ""])
    places = ((3, _words(name)), (2, _words(labels)), (1, _words(signature.summary)))
    return sum(
        weight
        for weight, place in places
        for word in words
        if any(each == word or (len(word) > 2 and each.startswith(word)) for each in place)
    )


def _entry(name: str, signature: Signature) -> dict[str, Any]:
    found = signature.metadata
    return {
        "name": name,
        "description": signature.summary,
        "domain": found.domain,
        "tags": sorted(found.tags),
    }


def _by_listed_name(names: list[str]) -> dict[str, str]:
    """A skill's name may hold characters that MCP's may not. One that needs no change keeps its own."""
    plain = {name: re.sub(r"[^A-Za-z0-9_.-]", "_", name)[:120] for name in names}
    taken = {name for name in names if plain[name] == name} | set(_FACADE)
    found = {}
    for name, listed in plain.items():
        number = 1
        while listed != name and listed in taken:
            number += 1
            listed = f"{plain[name]}_{number}"
        taken.add(listed)
        found[listed] = name
    return found


def _tool(name: str, signature: Signature) -> dict[str, Any]:
    return {"name": name, "description": signature.summary, "inputSchema": _schema(signature)}


def _schema(signature: Signature) -> dict[str, Any]:
    schema = parameters(Skill(args=signature.args))
    for name, entry in schema["properties"].items():
        if name in signature.untyped:
            del entry["type"]
        elif name in signature.nullable and "enum" not in entry:
            entry["type"] = [entry["type"], "null"]
        if name in signature.defaults:
            entry["default"] = signature.defaults[name]
    return schema | {"additionalProperties": signature.is_open}
