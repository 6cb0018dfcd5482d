"""Installed tools as skills: what their signatures say, and the agent that holds them."""

from collections.abc import Iterable, Sequence

import msgspec

from axiom.agents.agent import Agent
from axiom.agents.manifest import Argument, Behaviour, Manifest, Model, Skill
from axiom.agents.permissions import parse_grants
from axiom.agents.providers import Published
from axiom.contracts import ToolMetadata


class Signature(msgspec.Struct, frozen=True):
    """What a worker read from a tool. It is the provider's word, so it decides no permission."""

    summary: str = ""
    #: The whole docstring.
    doc: str = ""
    args: list[Argument] = []
    #: Each default, as JSON.
    defaults: dict[str, str] = {}
    #: The arguments that no one manifest type covers. They are listed as strings, but take any JSON value.
    untyped: list[str] = []
    #: The arguments for which null differs from leaving them out.
    nullable: list[str] = []
    #: Whether it names no parameter but `**kwargs`, and so takes any.
    is_open: bool = False
    metadata: ToolMetadata = ToolMetadata()


def provider_agent(
    tools: Sequence[Published], *, grant: Iterable[str] = (), unconfined: bool = False
) -> Agent:
    """An agent that adopts these tools of one package, with none on its safe list."""
    package = tools[0].package
    skills = {tool.name: Skill(tool=tool.name) for tool in tools}
    manifest = Manifest(package, "", Model("auto"), Behaviour(skills))
    return Agent(package, f"tools:{package}", manifest, "", grants=parse_grants(grant), unconfined=unconfined)
