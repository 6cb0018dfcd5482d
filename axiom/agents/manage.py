"""Listing, describing and exporting agents."""

import os
import shutil
import stat
from typing import Any

import msgspec

from axiom.agents import store
from axiom.agents.agent import Agent
from axiom.agents.load import inspect
from axiom.agents.manifest import Manifest
from axiom.agents.permissions import DEFAULT_LIMITS, as_grants, effective
from axiom.errors import AxiomError


def listing() -> list[dict[str, Any]]:
    """A row for each stored and built-in agent. One that cannot be read has only `name` and `problem`."""
    rows: dict[str, dict[str, Any]] = {}
    for name, folder in store.folders().items():
        try:
            if record := store.read_folder(folder, name):
                rows[name] = _row(name, record.manifest, builtin=False)
        except AxiomError as error:
            rows[name] = {"name": name, "problem": str(error)}
    for name in store.BUILTIN.keys() - rows.keys():
        with inspect(name) as agent:
            rows[name] = _row(name, agent.manifest, builtin=True)
    return [rows[name] for name in sorted(rows, key=lambda name: (name.casefold(), name))]


def _row(name: str, manifest: Manifest, builtin: bool) -> dict[str, Any]:
    return {
        "name": name,
        "version": manifest.version,
        "model": manifest.model.name,
        "skills": list(manifest.skills),
        "builtin": builtin,
    }


def facts(ref: str) -> dict[str, Any]:
    """What `--show --json` prints."""
    with inspect(ref) as agent:
        record = _record(ref)
        safe = set(agent.manifest.safe or ())
        skills = {
            name: {
                **msgspec.to_builtins(skill),
                "safe": name in safe,
                "permissions": msgspec.structs.asdict(effective(agent, name)),
                "limits": msgspec.to_builtins(DEFAULT_LIMITS) | msgspec.to_builtins(skill.limits),
            }
            for name, skill in agent.manifest.skills.items()
        }
        return {
            **_row(agent.name, agent.manifest, builtin=agent.source is None),
            "skills": skills,
            "dependencies": agent.manifest.dependencies,
            "packages": record.pins if record else [],
            "grants": as_grants(agent.grants),
            "unconfined": agent.unconfined,
            "source": agent.source,
            "sha256": record and record.digest,
        }


def describe(ref: str) -> str:
    """What `--show` prints."""
    from axiom.agents import needs, summary
    from axiom.agents.analysis import Analysis
    from axiom.agents.modules import Modules

    with inspect(ref) as agent:
        record = _record(ref)
        parts = [summary.overview(agent, record.pins if record else ())]
        if record:
            parts[0] += f"\n  Compiled from: {summary.word(record.source)}\n  SHA-256: {record.digest}"
        if options := stored_options(ref):
            parts[0] += f"\n  Compiled with: {options}"
        parts += [summary.skill_details(agent, name) for name in agent.manifest.skills]
        parts.append(summary.beyond_defaults(agent))
        findings = Analysis(Modules(agent.snapshot, _files(agent))).of_skills(agent.manifest)
        if unmet := needs.unmet(agent, findings, record.extras if record else ()):
            parts.append(needs.describe(agent.name, unmet))
    return "\n\n".join(filter(None, parts))


def stored_options(ref: str) -> str:
    """The options that were given to `--compile`. They are this user's, so an export leaves them out."""
    from axiom.agents import needs

    record = _record(ref)
    if record is None:
        return ""
    options = needs.options(needs.given(record.grants, record.extras))
    return f"{options} --unconfined".strip() if record.unconfined else options


def export(ref: str, target: str | None = None, *, force: bool = False) -> str:
    """Write the agent's snapshot as a ZIP that depends on nothing but the files. Returns its path."""
    import zipfile

    with inspect(ref) as agent:
        if target is None or os.path.isdir(target):
            name = "agent" if store.name_problem(agent.name) else agent.name
            target = os.path.join(target or "", f"{name}.zip")
        if os.path.lexists(target) and not force:
            raise AxiomError(f"{target!r} exists. Pass --force to replace it, or name another file.")
        if not os.path.isdir(os.path.dirname(target) or "."):
            raise AxiomError(f"There is no folder {os.path.dirname(target)!r}. Create it first.")
        partial = f"{target}.{os.urandom(4).hex()}.part"
        try:
            with zipfile.ZipFile(partial, "x") as archive:
                for path in _files(agent):
                    with open(os.path.join(agent.snapshot, path), "rb") as file:
                        info = zipfile.ZipInfo(path)
                        info.create_system, info.compress_type = 3, zipfile.ZIP_DEFLATED
                        is_program = os.fstat(file.fileno()).st_mode & stat.S_IXUSR
                        info.external_attr = (stat.S_IFREG | (0o755 if is_program else 0o644)) << 16
                        with archive.open(info, "w") as entry:
                            shutil.copyfileobj(file, entry)
            os.replace(partial, target)
        finally:
            if os.path.exists(partial):
                os.unlink(partial)
    return target


def _record(ref: str) -> store.Record | None:
    return None if store.is_path(ref) else store.read(ref)


def _files(agent: Agent) -> list[str]:
    from axiom.agents.bundle import select
    from axiom.agents.sources import open_source

    with open_source(agent.snapshot) as entries:
        return sorted(select(entries).files)
