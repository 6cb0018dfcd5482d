"""Copying an agent's files into a snapshot. The whole list is checked before a byte is written."""

import hashlib
import json
import os
import re
import stat
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

from axiom.agents.ignore import FOLDER_MARKS, IGNORE_FILE, Ignored, is_clutter, is_secret
from axiom.agents.sources import MANIFEST, MANIFEST_NAMES, MAX_DEPTH, Entry
from axiom.errors import AxiomError

MAX_FILES = 20_000
MAX_BYTES = 1024 * 2**20
#: For the files that Axiom parses: the manifest, requirements.txt, .axiomignore and each module.
MAX_TEXT = 4 * 2**20

UNSAFE_NAME = re.compile(
    r'[<>:"|?*\\\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|[ .]$'
    r"|^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[1-9¹²³]) *(\.|$)",
    re.IGNORECASE,
)
_OR_IGNORE = f"or list it in {IGNORE_FILE}"


@dataclass
class Bundle:
    """The files that belong in a snapshot, by their path in it."""

    files: dict[str, Entry] = field(default_factory=dict)
    #: Paths left out because they look like secrets.
    secrets: list[str] = field(default_factory=list)


def select(entries: list[Entry]) -> Bundle:
    """Choose and check the files under the folder that holds the manifest."""
    manifests = sorted(entry.name for entry in entries if entry.name.lower() in MANIFEST_NAMES)
    if len(manifests) > 1:
        raise AxiomError(f"There are two manifests, {manifests[0]} and {manifests[1]}. Delete one.")
    rules = next((entry for entry in entries if entry.name == IGNORE_FILE), None)
    ignored = Ignored(decode(rules.start(MAX_TEXT + 1), IGNORE_FILE) if rules else "")
    bundle, size = Bundle(), 0
    for path, entry in _walk(entries, "", ignored, bundle.secrets):
        bundle.files[path] = entry
        size += entry.size
        if len(bundle.files) > MAX_FILES or size > MAX_BYTES:
            limit = f"{MAX_BYTES // 2**20:,} MB" if size > MAX_BYTES else f"{MAX_FILES:,} files"
            raise AxiomError(
                f"The agent has more than {limit} (reached at {path!r}). "
                f"List what it does not need in {IGNORE_FILE}."
            )
    if MANIFEST not in bundle.files:
        raise AxiomError(f"{MANIFEST} is a folder. It must be a JSON file.")
    return bundle


def _walk(
    entries: list[Entry], prefix: str, ignored: Ignored, secrets: list[str]
) -> Iterator[tuple[str, Entry]]:
    seen: dict[str, str] = {}
    for entry in sorted(entries, key=lambda entry: entry.name):
        name = unicodedata.normalize("NFC", entry.name)
        path, is_folder = prefix + name, stat.S_ISDIR(entry.mode)
        if path.lower() in MANIFEST_NAMES:
            path = MANIFEST
        elif is_clutter(name) or ignored(path, is_folder):
            continue
        elif is_secret(name, entry.start):
            secrets.append(path)
            continue
        children = entry.children() if is_folder else []
        if any(child.name in FOLDER_MARKS for child in children):
            continue
        if not is_folder and not stat.S_ISREG(entry.mode):
            kind = "a link" if stat.S_ISLNK(entry.mode) else "not a plain file"
            raise AxiomError(f"{path!r} is {kind}. Put the real file in its place, {_OR_IGNORE}.")
        if UNSAFE_NAME.search(name) or len(name.encode()) > 255:
            raise AxiomError(f"The name {path!r} is not safe on every system. Rename it, {_OR_IGNORE}.")
        if (folded := name.casefold()) in seen:
            raise AxiomError(f"{seen[folded]!r} and {path!r} are the same name on some systems. Rename one.")
        seen[folded] = path
        if path.count("/") >= MAX_DEPTH:
            raise AxiomError(f"{path!r} is nested more than {MAX_DEPTH} folders deep. Move it, {_OR_IGNORE}.")
        if is_folder:
            yield from _walk(children, path + "/", ignored, secrets)
        else:
            yield path, entry


def copy(bundle: Bundle, target: str) -> str:
    """Write the files under `target`. Returns the SHA-256 of their names and of the bytes really written."""
    digest = hashlib.sha256()
    for folder in {os.path.dirname(path) for path in bundle.files}:
        os.makedirs(os.path.join(target, folder), exist_ok=True)
    for path, entry in sorted(bundle.files.items()):
        content, left = hashlib.sha256(), entry.size
        destination = os.path.join(target, path)
        with entry.open() as source, open(destination, "xb") as output:
            while chunk := source.read(min(left + 1, 2**20)):
                if (left := left - len(chunk)) < 0:
                    raise AxiomError(f"{path!r} grew while it was being copied. Try again.")
                content.update(chunk)
                output.write(chunk)
        if entry.mode & stat.S_IXUSR:
            os.chmod(destination, 0o755)
        digest.update(path.encode() + b"\0" + content.digest())
    return digest.hexdigest()


def read(root: str, path: str) -> bytes:
    """A file that is to be parsed."""
    with open(os.path.join(root, path), "rb") as file:
        return _within_limit(file.read(MAX_TEXT + 1), path)


def decode(data: bytes, path: str) -> str:
    """UTF-8 or UTF-16, with or without a byte order mark, and any style of line ending."""
    try:
        text = _within_limit(data, path).decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise AxiomError(f"{path}:{line}: This is not UTF-8 text. Save the file as UTF-8.") from None
    return re.sub("\r\n?", "\n", text)


def _within_limit(data: bytes, path: str) -> bytes:
    if len(data) > MAX_TEXT:
        raise AxiomError(f"{path} is larger than {MAX_TEXT // 2**20} MB. Move its data into a separate file.")
    return data
