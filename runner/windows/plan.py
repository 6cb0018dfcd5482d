"""From a policy to access-list entries. It reads the disk and changes nothing.

An AppContainer can only be allowed things, never denied them, so each file gets an entry of its own and a
protected one gets none. Only writable folders pass an entry on, which a new file needs to be opened again.
"""

import functools
import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from runner.rules import Rules, is_environment, is_link
from runner.spec import Policy, Tree
from runner.windows import acl
from runner.windows.acl import Entry

MAX_ENTRIES = 100_000

READ = acl.FILE_GENERIC_READ | acl.FILE_EXECUTE
MODIFY = READ | acl.FILE_GENERIC_WRITE | acl.DELETE
_ALL_BELOW = acl.OBJECT_INHERIT_ACE | acl.CONTAINER_INHERIT_ACE

RUNTIME_FILE = (Entry(READ),)
RUNTIME_FOLDER = (Entry(READ, _ALL_BELOW),)
SCRATCH = (Entry(MODIFY & ~acl.DELETE), Entry(MODIFY, _ALL_BELOW | acl.INHERIT_ONLY_ACE))
#: Enough to be the current folder.
ENTER = (Entry(acl.FILE_TRAVERSE | acl.FILE_READ_ATTRIBUTES | acl.SYNCHRONIZE),)


class TooLarge(Exception):
    pass


class Step(NamedTuple):
    #: Empty for something protected, which must hold no entry of ours.
    entries: tuple[Entry, ...]
    #: Differs once another file has taken the name.
    identity: tuple[int, ...]


def split(policy: Policy) -> list[Policy]:
    """A policy for each single grant, holding no more than decides it, so that skills can share it."""
    bare = replace(policy, network=False, env={})
    reads = dict.fromkeys(replace(tree, write=False) for tree in policy.trees)
    writes = dict.fromkeys(tree for tree in policy.trees if tree.write)
    return [
        *(replace(bare, trees=[tree], runtime=[], fixed=[], sources=[]) for tree in reads),
        *(replace(bare, trees=[tree]) for tree in writes),
    ]


def plan(grant: Policy) -> dict[str, Step]:
    """For one policy from `split`: the entries of each path, folders before what they hold."""
    (tree,) = grant.trees
    rules = Rules(grant, "", functools.cache(is_environment))
    steps: dict[str, Step] = {}
    pending = [(tree.path, os.lstat(tree.path))]
    while pending:
        path, status = pending.pop()
        if is_link(status):
            continue
        is_folder = stat.S_ISDIR(status.st_mode)
        entries: tuple[Entry, ...] = ()
        # A second name for the file may lie outside the grant.
        if rules.refusal(path, tree.write) is None and not (tree.write and _is_shared(path, is_folder)):
            entries = _entries(tree, is_folder)
            pending += children(path) if is_folder else ()
        steps[path] = Step(entries, (status.st_ctime_ns, status.st_mtime_ns, status.st_size))
        if len(steps) > MAX_ENTRIES:
            raise TooLarge
    if tree.write:
        _pin(steps, tree.path)
    return steps


def children(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    try:
        with os.scandir(folder) as found:
            listed = list(found)
    except OSError:
        return
    for entry in listed:
        try:
            yield entry.path, entry.stat(follow_symlinks=False)
        except OSError:
            continue


def _is_shared(path: str, is_folder: bool) -> bool:
    try:
        return not is_folder and os.lstat(path).st_nlink > 1  # A listing on Windows leaves the count out.
    except OSError:
        return True


def _entries(tree: Tree, is_folder: bool) -> tuple[Entry, ...]:
    # Never FILE_DELETE_CHILD, which would reach the protected files in a folder.
    if not tree.write:
        return (Entry(READ),)
    if not is_folder:
        return (Entry(MODIFY),)
    if tree.shallow:
        files = acl.OBJECT_INHERIT_ACE | acl.NO_PROPAGATE_INHERIT_ACE | acl.INHERIT_ONLY_ACE
        return Entry(MODIFY & ~acl.FILE_ADD_SUBDIRECTORY), Entry(MODIFY, files)
    return Entry(MODIFY), Entry(MODIFY, _ALL_BELOW | acl.INHERIT_ONLY_ACE)


def _pin(steps: dict[str, Step], root: str) -> None:
    """A folder cannot be moved or removed if it is the granted one, or has something protected below it."""
    pinned = {root} if len(steps.get(root, Step((), ())).entries) > 1 else set()
    for path in [path for path, step in steps.items() if not step.entries]:
        while path != root and (path := os.path.dirname(path)) not in pinned:
            pinned.add(path)
    for path in pinned:
        own, passed_on = steps[path].entries
        steps[path] = steps[path]._replace(entries=(Entry(own.rights & ~acl.DELETE), passed_on))
