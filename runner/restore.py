"""Undoing a sealed journal: its steps in reverse, leaving alone whatever has changed since."""

import json
import os
import shutil
from typing import Any

import msgspec

from runner.journal import FORMAT, STEPS, signature
from runner.rules import inside


class NewerJournal(Exception):
    pass


class Restored(msgspec.Struct):
    #: What is back as it was, and what the call had created and is now gone.
    restored: list[str] = []
    removed: list[str] = []
    #: What was left alone, each with its kept earlier contents, if any.
    left: dict[str, str | None] = {}


def latest(parent: str) -> str | None:
    """The newest sealed journal."""
    names = os.listdir(parent) if os.path.isdir(parent) else []
    sealed = [name for name in names if "." not in name]
    return os.path.join(parent, max(sealed)) if sealed else None


def restore(journal: str) -> Restored:
    with open(os.path.join(journal, STEPS), encoding="ascii") as file:
        header, *steps, (_, after) = map(json.loads, file)
    if header != ["format", FORMAT]:
        raise NewerJournal
    # Under this name it is never undone twice, and what is not put back stays until it is pruned.
    folder = journal + ".partial"
    os.rename(journal, folder)
    start = {path: signature(path) for path in after}
    # An undone later call leaves the same contents in another inode.
    blocked = {path for path, left in after.items() if (left or [])[:3] != (start[path] or [])[:3]}
    result = Restored(left=dict.fromkeys(sorted(blocked)))
    stuck: list[str] = []
    for kind, path, *details in reversed(steps):
        paths = [path, *details] if kind == "moved" else [path]
        free = all(_free(each, blocked, stuck) for each in paths)
        if free and _reverse(folder, kind, path, details):
            if kind == "moved":
                blocked |= {path + each[len(details[0]) :] for each in blocked if inside(each, details[0])}
            continue
        blocked.update(paths)
        if kind == "moved" and os.path.isdir(details[0]):
            stuck += paths
        if kind == "kept":
            result.left[path] = os.path.join(folder, details[0])
        elif os.path.lexists(paths[-1]):
            result.left.setdefault(paths[-1], None)
    for path in after:
        if (now := signature(path)) != start[path] and path not in result.left:
            (result.restored if now else result.removed).append(path)
    if not any(result.left.values()):
        shutil.rmtree(folder)
    return result


def _free(path: str, blocked: set[str], stuck: list[str]) -> bool:
    """A folder on the way may have become a link, which is never followed."""
    parent = os.path.dirname(path)
    moved_since = any(inside(path, folder) for folder in stuck)
    return path not in blocked and not moved_since and os.path.realpath(parent) == parent


def _reverse(folder: str, kind: str, path: str, details: list[Any]) -> bool:
    try:
        if kind == "created" and os.path.lexists(path):
            (os.rmdir if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)
        elif kind == "kept":
            os.makedirs(os.path.dirname(path), exist_ok=True)
            # The journal may be on another file system, and the last step must be atomic.
            beside = os.path.join(os.path.dirname(path), f".axiom-{os.urandom(4).hex()}")
            kept = os.path.join(folder, details[0])
            shutil.move(kept, beside)
            try:
                os.replace(beside, path)
            except OSError:
                shutil.move(beside, kept)
                raise
        elif kind == "removed-folder":
            os.makedirs(path, exist_ok=True)
            os.chmod(path, details[0])
        elif kind == "moved" and os.path.lexists(details[0]):
            if os.path.lexists(path):
                return False
            os.rename(details[0], path)
        elif kind == "stamped" and os.path.lexists(path) and not os.path.islink(path):
            os.chmod(path, details[0])
            os.utime(path, ns=(details[1], details[2]))
    except OSError:
        return False
    return True
