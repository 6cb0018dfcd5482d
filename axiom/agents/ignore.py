"""What stays out of a snapshot: secrets, clutter, and what `.axiomignore` lists."""

import fnmatch
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from axiom.errors import AxiomError

IGNORE_FILE = ".axiomignore"
MAX_PATTERNS = 1000

#: A folder that holds one of these is a virtual environment or a cache, whatever its name.
FOLDER_MARKS = frozenset({"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"})

_SECRETS = """.env .env.* *.env .envrc .ssh .aws .gnupg .netrc _netrc .npmrc .pypirc .git-credentials
    id_rsa id_dsa id_ecdsa id_ed25519 *.p12 *.pfx .pgpass .kube .docker credentials.json"""
_CLUTTER = """.git .hg .svn .venv __pycache__ *.pyc .*_cache .cache .hypothesis .tox .nox .ipynb_checkpoints
    .idea .vscode __macosx .ds_store ._* thumbs.db desktop.ini *:zone.identifier .#* .*.swp icon\r"""


def _any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, re.split("[ \n]+", patterns))), re.IGNORECASE)


_secret, _clutter = _any_of(_SECRETS), _any_of(_CLUTTER)


def is_clutter(name: str) -> bool:
    return bool(_clutter.match(name))


def is_secret(name: str, start: Callable[[], bytes]) -> bool:
    """`start` gives the file's first bytes: a .pem file may as well be a public certificate."""
    if name.lower().endswith((".pem", ".key")):
        return b"PRIVATE KEY" in start()
    return bool(_secret.match(name)) and name.lower() != ".env.example"


@dataclass(frozen=True)
class _Rule:
    parts: list[str]
    keeps: bool
    folders_only: bool

    def matches(self, path: list[str]) -> bool:
        if self.parts[-1] != "**" and not fnmatch.fnmatchcase(path[-1], self.parts[-1]):
            return False
        # Tracking every position at once keeps a pattern with many ** from taking exponential time.
        reached = {0}
        for part in self.parts:
            if part == "**":
                reached = set(range(min(reached), len(path) + 1))
            else:
                reached = {at + 1 for at in reached if at < len(path) and fnmatch.fnmatchcase(path[at], part)}
            if not reached:
                return False
        return len(path) in reached


class Ignored:
    """The patterns of `.axiomignore`. They read as in `.gitignore`, but in any letter case."""

    def __init__(self, text: str = "") -> None:
        self._rules = []
        for line in unicodedata.normalize("NFC", text).casefold().splitlines():
            line = line.strip()
            pattern = re.sub(r"^\\(?=[#!])", "", line.removeprefix("!")).replace("\\", "/")
            parts = [part for part in pattern.split("/") if part not in ("", ".")]
            if not parts or line.startswith("#"):
                continue
            if parts[-1] == "**":
                parts.append("*")
            if "/" not in pattern.rstrip("/"):
                parts.insert(0, "**")
            self._rules.append(_Rule(parts, line.startswith("!"), pattern.endswith("/")))
        if len(self._rules) > MAX_PATTERNS:
            raise AxiomError(f"{IGNORE_FILE} has more than {MAX_PATTERNS:,} patterns. Name whole folders.")

    def __call__(self, path: str, is_folder: bool) -> bool:
        """Whether this entry is listed. The caller does not look inside a folder that is."""
        parts = path.casefold().split("/")
        for rule in reversed(self._rules):
            if (is_folder or not rule.folders_only) and rule.matches(parts):
                return not rule.keeps
        return False
