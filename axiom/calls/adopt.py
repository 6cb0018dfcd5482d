"""Skills that name an installed `tool`."""

import os
from typing import Any

import msgspec
from msgspec.structs import replace

from axiom.agents import providers
from axiom.agents.agent import Agent
from axiom.agents.layout import Layout, layout_of
from axiom.agents.manifest import Skill
from axiom.agents.tools import Signature
from axiom.calls.arguments import check_arguments
from axiom.calls.describe import Describer
from axiom.calls.spec import Setting
from axiom.errors import AxiomError


class Adopted(msgspec.Struct, frozen=True):
    target: str
    layout: Layout
    #: Where the manifest declares the arguments, this says nothing of them.
    signature: Signature

    def check(self, name: str, skill: Skill, args: object) -> dict[str, Any]:
        """As for any skill, but what a manifest has no type for is left to the annotation, in the worker."""
        if not isinstance(args, dict):
            return check_arguments(name, skill, args)
        signature = self.signature
        free = {
            key: value
            for key, value in args.items()
            if (key in signature.nullable if value is None else key in signature.untyped)
            or (signature.is_open and isinstance(key, str) and key != "api")
        }
        if not free:
            return check_arguments(name, skill, args)
        rest = replace(
            skill, args=[replace(a, required=False) if a.name in free else a for a in skill.args or ()]
        )
        checked = check_arguments(name, rest, {key: args[key] for key in args if key not in free})
        copied: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(free, enc_hook=os.fspath))
        return checked | copied


def adopt(
    agent: Agent, setting: Setting, only: str | None
) -> tuple[Agent, dict[str, Adopted], dict[str, AxiomError]]:
    """The agent with what its manifest left to the signatures, its tools, and why the others cannot run."""
    known = providers.catalogue()
    skills = dict(agent.manifest.skills)
    layouts: dict[str, Layout] = {}
    adopted, broken = {}, {}
    describer = Describer(agent, setting)
    try:
        for name, skill in skills.items():
            if skill.tool is None or only not in (None, name):
                continue
            try:
                tool = providers.find(skill.tool, known)
                layout = layouts.get(tool.info) or layouts.setdefault(tool.info, layout_of(tool))
                is_complete = skill.args is not None and skill.desc
                signature = Signature() if is_complete else describer.signature(tool, layout)
            except AxiomError as error:
                broken[name] = error.with_traceback(None)
                continue
            if skill.args is not None:
                signature = replace(signature, untyped={}, nullable=[], is_open=False)
            args = signature.args if skill.args is None else skill.args
            skills[name] = replace(skill, args=args, desc=skill.desc or signature.summary)
            adopted[name] = Adopted(tool.target, layout, signature)
    finally:
        describer.close()
    manifest = replace(agent.manifest, behaviour=replace(agent.manifest.behaviour, skills=skills))
    return replace(agent, manifest=manifest), adopted, broken
