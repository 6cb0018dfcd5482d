"""Whether a policy lets a worker read or write a path."""

import os
import stat
import sys
from collections.abc import Callable

from msgspec.structs import replace

from runner.protocol import NOT_GRANTED
from runner.spec import Policy, Tree

HIDDEN = "it is Axiom's own data"

SECRETS = frozenset({".env", ".ssh", ".aws", ".gnupg", ".netrc", ".npmrc", ".pypirc", ".git-credentials"})
ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")
HOME_FOLDERS = ("appdata", "library")
CODE_ENDINGS = (".py", ".pyc", ".pyd", ".so", "agent.json", "requirements.txt", "cases.json")

#: The bit of a reparse tag that says that it stands for another name.
_NAME_SURROGATE = 0x20000000


def inside(path: str, root: str) -> bool:
    """Whether `path` is `root` or lies below it."""
    if sys.platform == "win32":
        path, root = os.path.normcase(path), os.path.normcase(root)
    return path.startswith(root) and (path == root or root[-1] == os.sep or path[len(root)] == os.sep)


def is_secret(name: str) -> bool:
    """`name` is in folded case, because some file systems open `.ENV` as `.env`."""
    return name in SECRETS or (name.startswith(".env.") and name != ".env.example")


def is_environment(folder: str) -> bool:
    return any(os.path.lexists(os.path.join(folder, mark)) for mark in ENVIRONMENT_MARKS)


def is_link(status: os.stat_result) -> bool:
    """On Windows that includes junctions, but not the placeholders of OneDrive."""
    if sys.platform == "win32":
        return bool(status.st_reparse_tag & _NAME_SURROGATE)
    return stat.S_ISLNK(status.st_mode)


def with_runtime(policy: Policy, roots: list[str]) -> Policy:
    """Add the system's roots. The runtime is readable whole, so one that holds user data becomes a tree."""
    private = [policy.workspace, policy.home, *policy.hidden]
    whole, trees = [], []
    for root in dict.fromkeys(policy.runtime + roots):
        if any(inside(path, root) for path in private):
            trees.append(Tree(root, named=False))
        else:
            whole.append(root)
    return replace(policy, runtime=whole, trees=policy.trees + trees)


def _names(path: str) -> list[str]:
    if sys.platform == "win32":
        # `.env:x` and `.env::$DATA` are streams of `.env`.
        path = os.sep.join(name.partition(":")[0] for name in path.split(os.sep))
    # FAT, exFAT and Windows shares ignore trailing dots and spaces.
    return [name.rstrip(". ") or name for name in path.casefold().split(os.sep) if name]


class Rules:
    def __init__(
        self, policy: Policy, scratch: str, is_environment: Callable[[str], bool] = is_environment
    ) -> None:
        self._is_environment = is_environment
        self.policy = policy
        self.scratch = scratch

    def refusal(self, path: str, write: bool, folder: bool = False) -> str | None:
        """Why `path` (absolute, free of links) is refused, or None. `folder`: it is about to become one."""
        if self.scratch and inside(path, self.scratch) and not (write and path == self.scratch):
            return None
        if not write and any(inside(path, root) for root in self.policy.runtime):
            return None
        why = HIDDEN if any(inside(path, root) for root in self.policy.hidden) else NOT_GRANTED
        for tree in self.policy.trees:
            if (tree.write or not write) and _covers(tree, path, folder):
                found = self._unreadable(path, tree) or (self._unwritable(path, tree) if write else None)
                if found is None:
                    return None
                why = found
        return why

    def _unreadable(self, path: str, tree: Tree) -> str | None:
        policy = self.policy
        for root in policy.hidden:
            # No manifest opens it, but the user may have started in a folder below it.
            chosen = not tree.named and tree.path != root and inside(tree.path, root)
            if not chosen and inside(path.casefold(), root.casefold()):
                return HIDDEN
        names = _names(path[len(tree.path) :] if tree.named else path)
        if any(map(is_secret, names)):
            return "it may hold secrets"
        if names[-1:] == ["config"] and ".git" in _names(path) and not policy.subprocess:
            return "it may hold secrets"
        if inside(policy.home, tree.path) and inside(path.casefold(), policy.home.casefold()):
            first = _names(path)[len(_names(policy.home)) :][:1]
            if first and (first[0].startswith(".") or first[0] in HOME_FOLDERS):
                return "it holds the user's settings"
        return None

    def _unwritable(self, path: str, tree: Tree) -> str | None:
        below = _names(path[len(tree.path) :])
        if any(name.startswith(".") for name in below) or (not tree.named and ".git" in _names(tree.path)):
            return "names that start with a dot are protected"
        if any(name.endswith(".git") for name in below[:-1]):
            return "it is part of a git repository"
        if below and below[-1] in ENVIRONMENT_MARKS:
            return "it is part of a virtual environment"
        folded = path.casefold()
        for root in (*self.policy.runtime, *self.policy.fixed):
            if inside(folded, root.casefold()) and not (tree.named and inside(tree.path, root)):
                return "it is part of the running program"
        code = below and below[-1].endswith(CODE_ENDINGS)
        if code and any(inside(folded, root.casefold()) for root in self.policy.sources):
            return "it is the agent's own code"
        while path != os.path.dirname(path) and not (tree.named and path == tree.path):
            if self._is_environment(path):
                return "it is part of a virtual environment"
            if path == tree.path:
                break
            path = os.path.dirname(path)
        return None


def _covers(tree: Tree, path: str, folder: bool) -> bool:
    if not tree.shallow or path == tree.path:
        return inside(path, tree.path)
    return os.path.dirname(path) == tree.path and not folder and not os.path.isdir(path)
