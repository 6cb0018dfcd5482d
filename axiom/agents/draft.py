"""An agent's files, copied and checked, but not yet trusted or stored."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import msgspec

from axiom.agents import bundle, requirements, upkeep
from axiom.agents.agent import Agent
from axiom.agents.analysis import Analysis, Finding
from axiom.agents.check import Checker
from axiom.agents.conform import conform
from axiom.agents.document import Document
from axiom.agents.manifest import Manifest
from axiom.agents.modules import Modules
from axiom.agents.problems import InvalidAgent, Problem
from axiom.agents.sources import MANIFEST, open_source


@dataclass(frozen=True)
class Draft:
    #: With the permissions that it asks for, and no packages installed.
    agent: Agent
    digest: str
    #: Paths left out of the snapshot because they look like secrets.
    secrets: list[str]
    warnings: list[Problem]
    #: What each skill's code would reach for.
    findings: dict[str, list[Finding]]
    analysis: Analysis


@contextmanager
def open_draft(path: str) -> Iterator[Draft]:
    """The copy is what gets checked, so the source may change meanwhile. It is deleted on leaving."""
    source = os.path.realpath(os.path.expanduser(path))
    with ExitStack() as stack:
        with open_source(source) as entries:
            chosen = bundle.select(entries)
            snapshot = upkeep.staging()
            stack.callback(shutil.rmtree, snapshot, ignore_errors=True)
            digest = bundle.copy(chosen, snapshot)
        analysis = Analysis(Modules(snapshot, chosen.files))
        document = Document(_text(snapshot, MANIFEST), chosen.files[MANIFEST].name)
        checker = Checker(document, analysis.modules)
        manifest = _with_requirements(checker.check(conform(document)), document, analysis.modules)
        findings = analysis.of_skills(manifest)
        if problems := [*document.problems, *analysis.modules.problems.values()]:
            raise InvalidAgent(problems)
        agent = Agent(manifest.name, source, manifest, snapshot, source=source)
        yield Draft(agent, digest, chosen.secrets, checker.warnings, findings, analysis)


def _text(snapshot: str, path: str) -> str:
    return bundle.decode(bundle.read(snapshot, path), path)


def _with_requirements(manifest: Manifest, document: Document, modules: Modules) -> Manifest:
    """`dependencies` where the manifest has that key, and otherwise the lines of requirements.txt."""
    found: list[str] = []
    file = next((path for path in modules.files if path.lower() == requirements.FILE), None)
    if file and not (isinstance(document.value, dict) and document.value.get("dependencies") is not None):
        found, problems = requirements.parse(_text(modules.root, file))
        document.problems += problems
    if len(manifest.dependencies) > requirements.MAX_REQUIREMENTS:
        document.report(("dependencies",), f"There are more than {requirements.MAX_REQUIREMENTS}.")
    for at, text in enumerate(manifest.dependencies):
        try:
            found += [requirements.clean(text)] if document.is_sound(("dependencies", at)) else []
        except ValueError as error:
            document.report(("dependencies", at), str(error))
    return msgspec.structs.replace(manifest, dependencies=list(dict.fromkeys(found)))
