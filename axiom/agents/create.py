"""Writing a new agent's folder."""

import glob
import json
import os
from collections.abc import Iterable
from typing import Any

import msgspec

from axiom.agents.derive import Proposal, propose
from axiom.agents.first_case import first_case
from axiom.agents.ignore import IGNORE_FILE
from axiom.agents.requirements import FILE as REQUIREMENTS
from axiom.agents.sources import MANIFEST, MANIFEST_NAMES
from axiom.errors import AxiomError, UsageError
from axiom.text import did_you_mean
from axiom.user import User

EXAMPLE = os.path.join(os.path.dirname(__file__), "example", "skills.py")
CASES = "cases.json"
SPEC = ["Call a skill when the question needs one, and answer from its result.", "Answer briefly."]


def default_name(folder: str | None, file: str | None) -> str:
    """The folder's name, or else the file's, or that of the folder that a plainly named file is in."""
    if folder is None and file is not None:
        parent, stem = os.path.split(os.path.abspath(file).removesuffix(".py"))
        folder = parent if stem in ("skills", "tools", "main", "functions") else stem
    return os.path.basename(os.path.abspath(folder or "MyAgent"))


def default_file(folder: str | None) -> str | None:
    """The skills that the folder already holds."""
    path = os.path.join(folder or "", "skills.py")
    return path if os.path.isfile(path) else None


def example() -> Proposal:
    return propose(EXAMPLE)


def skill_names(proposal: Proposal, typed: Iterable[str]) -> list[str]:
    """The skills that the user means, by their own names or their functions'."""
    known = {skill.function_name or name: name for name, skill in proposal.skills.items()}
    known |= {name: name for name in proposal.skills}
    for name in (typed := list(typed)):
        if name not in known:
            hint = did_you_mean(name, proposal.skills) or f" The skills are: {', '.join(proposal.skills)}."
            raise UsageError(f"There is no skill {name!r}.{hint}")
    return list(dict.fromkeys(known[name] for name in typed))


def write_folder(
    folder: str, proposal: Proposal, *, name: str, model: str, safe: list[str], force: bool, user: User
) -> None:
    """Write the manifest, the code and a first case. Nothing is written until every overwrite is agreed."""
    skills = msgspec.to_builtins(proposal.skills)
    manifest = {
        "name": name,
        "version": "v1.0",
        "model": {"name": model, "provider": "local"},
        "behaviour": {"skills": skills, "spec": SPEC},
        "safe": safe,
    }
    present = os.listdir(folder) if os.path.isdir(folder) else []
    manifest_file = next((entry for entry in present if entry.lower() in MANIFEST_NAMES), MANIFEST)
    files = {manifest_file: _json(manifest)}
    for path in proposal.files:
        with open(os.path.join(proposal.folder, path), "rb") as file:
            files[path] = file.read()
    case = first_case(proposal)
    if CASES not in present:
        files[CASES] = _json({"cases": [case] if case else []})
    # The current folder is also the workspace, whose documents are no part of the agent.
    if os.path.realpath(folder) == os.path.realpath(".") and IGNORE_FILE not in present:
        own = {
            "*.py",
            IGNORE_FILE,
            CASES,
            REQUIREMENTS,
            "recordings",
            *(path.split("/")[0] for path in files),
        }
        files[IGNORE_FILE] = "".join(["/*\n", *(f"!/{glob.escape(name)}\n" for name in sorted(own))]).encode()

    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise AxiomError(f"{folder!r} is a file. Name a folder for the agent.")
    targets = {os.path.join(folder, path): data for path, data in files.items()}
    changed = {path: data for path, data in targets.items() if not _holds(path, data)}
    clashes = ", ".join(repr(path) for path in changed if os.path.lexists(path))
    if clashes and not force and not user.confirm(f"Overwrite {clashes}?"):
        raise AxiomError(f"That would overwrite {clashes}. Choose another folder, or pass --force.")
    for path, data in changed.items():
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        # Replacing, unlike writing, follows no link and leaves no half of a file.
        with open(f"{path}.{os.urandom(4).hex()}.part", "xb") as output:
            output.write(data)
        os.replace(output.name, path)
    if IGNORE_FILE in files:
        user.notice(f"Only the code here is part of the agent. To add a data file, list it in {IGNORE_FILE}.")
    if case is None and CASES in files:
        user.notice(f"{CASES} has no case yet, as every skill needs something from outside its workspace.")


def _json(value: dict[str, Any]) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode(errors="replace")


def _holds(path: str, data: bytes) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(data) + 1) == data
