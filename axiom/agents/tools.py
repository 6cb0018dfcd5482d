"""Installed tools as skills: what their signatures say, and the agent that holds them."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from axiom.agents.agent import Agent
from axiom.agents.manifest import Argument, ArgumentType, Behaviour, Manifest, Model, Permissions, Skill
from axiom.agents.permissions import parse_grants
from axiom.agents.providers import Published
from axiom.contracts import ToolMetadata

_DEFAULTS = Permissions()


class Signature(msgspec.Struct, frozen=True):
    """What a worker read from a tool. It is the provider's word, so it decides no permission."""

    summary: str = ""
    #: The whole docstring.
    doc: str = ""
    args: list[Argument] = []
    #: The defaults other than None.
    defaults: dict[str, Any] = {}
    #: The arguments that no one manifest type covers, each with the types that it takes, or none if it takes
    #: any. `args` lists them under the plainest of those.
    untyped: dict[str, list[ArgumentType]] = {}
    #: The arguments for which null differs from leaving them out.
    nullable: list[str] = []
    #: Whether it names no parameter but `**kwargs`, and so takes any.
    is_open: bool = False
    metadata: ToolMetadata = ToolMetadata()


def provider_agent(
    tools: Sequence[Published],
    *,
    grant: Iterable[str] = (),
    unconfined: bool = False,
    permissions: Permissions = _DEFAULTS,
) -> Agent:
    """An agent that adopts these tools of one package, with none on its safe list."""
    package = tools[0].package
    skills = {tool.name: Skill(tool=tool.name, permissions=permissions) for tool in tools}
    manifest = Manifest(package, "", Model("auto"), Behaviour(skills))
    return Agent(package, f"tools:{package}", manifest, "", grants=parse_grants(grant), unconfined=unconfined)
