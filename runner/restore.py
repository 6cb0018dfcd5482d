"""Undoing a journal: its steps in reverse, leaving alone whatever has changed since."""

import json
import os
import shutil
import stat
from typing import Any

import msgspec

from runner.journal import FORMAT, STEPS, same_contents, signature, take_lock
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
    """The newest journal that is not undone and whose call is over."""
    for name in sorted(os.listdir(parent) if os.path.isdir(parent) else [], reverse=True):
        steps = os.path.join(parent, name, STEPS)
        if not name.endswith(".partial") and os.path.exists(steps):
            with open(steps, "rb") as file:
                if take_lock(file.fileno()) and file.read(1) == b"[":
                    return os.path.dirname(steps)
    return None


def restore(journal: str) -> Restored:
    with open(os.path.join(journal, STEPS), encoding="ascii") as file:
        header, *steps = (json.loads(line) for line in file if line.endswith("\n"))
    if header != ["format", FORMAT]:
        raise NewerJournal
    # If the broker was killed, nothing says how the call left each path, so all count as changed since.
    sealed = steps and steps[-1][0] == "left"
    after = steps.pop()[1] if sealed else {step[1]: [0] for step in steps}
    # Under this name it is never undone twice, and what is not put back stays until it is pruned.
    folder = journal.removesuffix(".open") + ".partial"
    os.rename(journal, folder)
    start = {path: signature(path) for path in after}
    # An undone later call may leave the same contents in another inode.
    blocked = {path for path, left in after.items() if (left or [])[:3] != (start[path] or [])[:3]}
    result = Restored(left=dict.fromkeys(sorted(blocked)))
    stuck: set[str] = set()
    rewritten = set()
    for kind, path, *details in reversed(steps):
        paths = [path, *details] if kind == "moved" else [path]
        free = all(each not in blocked and _reachable(each, stuck) for each in paths)
        if free and kind == "kept" and _is_file(path) and not same_contents(path, f"{folder}/{details[0]}"):
            rewritten.add(path)
        if free and _reverse(folder, kind, path, details):
            if kind == "moved":
                blocked |= {path + each[len(details[0]) :] for each in blocked if inside(each, details[0])}
            continue
        blocked.update(paths)
        if kind == "moved":
            stuck.update(paths)
        if kind == "kept":
            result.left[path] = os.path.join(folder, details[0])
        elif os.path.lexists(paths[-1]):
            result.left.setdefault(paths[-1], None)
    for path in after:
        if ((now := signature(path)) != start[path] or path in rewritten) and path not in result.left:
            (result.restored if now else result.removed).append(path)
    if not any(result.left.values()):
        shutil.rmtree(folder)
    return result


def _reachable(path: str, stuck: set[str]) -> bool:
    """No folder on the way has become a link, which is never followed, or has failed to move back."""
    parent = os.path.dirname(path)
    while stuck and path != (path := os.path.dirname(path)):
        if path in stuck:
            return False
    return os.path.realpath(parent) == parent


def _is_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def _reverse(folder: str, kind: str, path: str, details: list[Any]) -> bool:
    try:
        if kind == "dropped":  # Whatever is there now came later.
            return not os.path.lexists(path)
        if kind == "created" and os.path.lexists(path):
            (os.rmdir if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)
        elif kind == "kept":
            (_overwrite if _is_file(path) else _put_back)(os.path.join(folder, details[0]), path)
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


def _overwrite(kept: str, path: str) -> None:
    """In place, because what a program that has it open wrote to a replaced file would be lost."""
    os.chmod(path, stat.S_IMODE(os.stat(kept).st_mode) | stat.S_IRUSR | stat.S_IWUSR)
    if not same_contents(path, kept):
        shutil.copyfile(kept, path)
    shutil.copystat(kept, path)


def _put_back(kept: str, path: str) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    # The journal may be on another file system, and the last step must be atomic.
    beside = os.path.join(os.path.dirname(path), f".axiom-{os.urandom(4).hex()}")
    shutil.move(kept, beside)
    try:
        os.replace(beside, path)
    except OSError:
        shutil.move(beside, kept)
        raise
