"""An agent's files, copied and checked, but not yet trusted or stored."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from axiom.agents import bundle, upkeep
from axiom.agents.agent import Agent
from axiom.agents.manifest import Manifest
from axiom.agents.sources import MANIFEST, open_source
from axiom.errors import AxiomError


@dataclass(frozen=True)
class Draft:
    agent: Agent
    digest: str


@contextmanager
def open_draft(path: str) -> Iterator[Draft]:
    source = os.path.realpath(os.path.expanduser(path))
    snapshot = None
    try:
        with open_source(source) as entries:
            chosen = bundle.select(entries)
            snapshot = upkeep.staging()
            digest = bundle.copy(chosen, snapshot)
        try:
            manifest = msgspec.json.decode(bundle.read(snapshot, MANIFEST), type=Manifest)
        except msgspec.DecodeError as error:
            raise AxiomError(f"{MANIFEST}: {error}") from None
        yield Draft(Agent(manifest.name, source, manifest, snapshot, source=source), digest)
    finally:
        if snapshot:
            shutil.rmtree(snapshot, ignore_errors=True)
