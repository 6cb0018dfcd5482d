"""Putting back what the last changing call in a workspace changed."""

import os
import sys

from axiom.calls.spec import journals
from axiom.errors import AxiomError
from runner.journal import KEPT_SECONDS
from runner.restore import NewerJournal, latest, restore
from runner.rules import inside


def undo(workspace: str) -> list[str]:
    """Returns a line for each file. Doing it again undoes the call before."""
    if sys.platform != "linux":
        raise AxiomError("Undoing needs the file broker, which only the Linux sandbox has.")
    workspace = os.path.realpath(workspace)
    journal = latest(journals(workspace))
    if journal is None:
        raise AxiomError(
            f"There is nothing to undo in {workspace}. Changes by sandboxed skills are kept for "
            f"{KEPT_SECONDS // 86_400} days, under the folder that Axiom ran in."
        )
    try:
        done = restore(journal)
    except NewerJournal:
        raise AxiomError("That change was recorded by a newer Axiom. Upgrade to undo it.") from None

    def name(path: str) -> str:
        return os.path.relpath(path, workspace) if inside(path, workspace) else path

    lines = [f"Restored {name(path)}" for path in done.restored]
    lines += [f"Removed {name(path)}" for path in done.removed]
    for path, copy in done.left.items():
        earlier = f" Its earlier contents are in {copy}" if copy else ""
        lines.append(f"Left {name(path)} alone: it has changed since, or cannot be put back.{earlier}")
    return lines
