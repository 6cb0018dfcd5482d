"""Reading the store. Every command that names an agent comes through here, so it imports little.

agents/ID/agent.json     the record; replacing it is the one step that changes an agent
agents/ID/SNAPSHOT/      the files that the record names, and older ones that may be in use
agents/ID/pid-N          process N has opened this agent, so its snapshots stay
"""

import atexit
import os

import msgspec

from axiom import settings
from axiom.agents.manifest import Manifest, Permissions
from axiom.errors import AxiomError

FORMAT = 1
RECORD = "agent.json"
MAX_NAME = 64
BUILTIN = {"Starter": os.path.join(os.path.dirname(__file__), "builtin", "Starter")}

_held: set[str] = set()


class _Versioned(msgspec.Struct, frozen=True):
    format: int


class Record(_Versioned, frozen=True):
    """A stored agent. Writing one records that the user trusts `digest` with `pins`."""

    name: str
    manifest: Manifest
    digest: str
    #: The name of the snapshot's folder, beside the record.
    snapshot: str
    source: str
    grants: Permissions = Permissions()
    unconfined: bool = False
    #: What the user added with `--with`.
    extras: list[str] = []
    #: Every package to install, at its exact version.
    pins: list[str] = []
    #: Where they were installed, under Axiom's home, and for which Python.
    packages: str | None = None
    python: str | None = None


def is_path(ref: str) -> bool:
    """Whether `ref` means a folder or ZIP. A bare name never does, whatever is in the current folder."""
    return "/" in ref or "\\" in ref or ref in (".", "..") or ref.lower().endswith(".zip")


def canonical(name: str) -> str:
    """One spelling for names that look the same, since macOS writes accents as separate characters."""
    if name.isascii():
        return name
    import unicodedata

    return unicodedata.normalize("NFC", name)


def name_problem(name: str) -> str | None:
    """Why an agent cannot be stored under this name."""
    if not 0 < len(name) <= MAX_NAME or len(name.encode(errors="replace")) > MAX_NAME * 3:
        return f"it must have 1 to {MAX_NAME} characters"
    if is_path(name):
        return "it would be read as a path"
    if name[0] in "-.~" or name != name.strip():
        return "it must not start with '-', '.' or '~', nor start or end with a space"
    if not name.isprintable() or any(letter in name for letter in '<>:"|?*'):
        return 'it must hold no invisible character and none of < > : " | ? *'
    return None


def folder(name: str) -> str:
    """Where an agent is kept: in lower-case ASCII, so that no file system confuses two names."""
    plain = canonical(name).encode("punycode").decode()
    marked = "".join(
        f"+{letter.lower()}" if letter.isupper() or letter == "+" else letter for letter in plain
    )
    # The prefix keeps a name such as "con.x" from meaning a device on Windows.
    return os.path.join(settings.home(), "agents", "_" + marked)


def read(name: str) -> Record | None:
    return None if name_problem(canonical(name)) else read_folder(folder(name), name)


def read_folder(path: str, name: str) -> Record | None:
    try:
        with open(os.path.join(path, RECORD), "rb") as file:
            data = file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        if msgspec.json.decode(data, type=_Versioned).format > FORMAT:
            raise NewerStore(f"The agent {name!r} was stored by a newer Axiom. Upgrade Axiom to use it.")
        return msgspec.json.decode(data, type=Record)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise Damaged(
            f"The stored agent {name!r} is damaged ({error}). Compile it again with --force, or remove it."
        ) from None


def hold(name: str) -> None:
    """Keep an agent's snapshots until this process ends. Call it before `read`, lest a recompile slip in."""
    if name_problem(canonical(name)):
        return
    marker = os.path.join(folder(name), f"pid-{os.getpid()}")
    try:
        os.close(os.open(marker, os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError:
        return  # There is no such agent, or the store is read-only and nothing will leave it.
    _held.add(marker)


@atexit.register
def _release() -> None:
    for marker in _held:
        # A forked child inherits the set, but not the markers.
        if marker.endswith(f"pid-{os.getpid()}") and os.path.exists(marker):
            os.unlink(marker)


def folders() -> dict[str, str]:
    """The folder of each name in the store. One with no record is a leftover."""
    root = os.path.join(settings.home(), "agents")
    found = {}
    for entry in os.listdir(root) if os.path.isdir(root) else ():
        if entry.startswith("_"):
            letters = iter(entry[1:])
            plain = "".join(next(letters, "").upper() if letter == "+" else letter for letter in letters)
            found[plain.encode().decode("punycode", "replace")] = os.path.join(root, entry)
    return found


def names() -> list[str]:
    stored = [name for name, path in folders().items() if os.path.exists(os.path.join(path, RECORD))]
    return sorted(stored, key=lambda name: (name.casefold(), name))


def unknown(name: str) -> AxiomError:
    from axiom.text import did_you_mean

    hint = did_you_mean(name, [*BUILTIN, *names()])
    if os.path.isdir(name):
        hint += f" For the folder of that name, write {os.path.join('.', name)}."
    return AxiomError(f"No agent named {name!r}.{hint} 'axiom --list' shows the stored agents.")


class NewerStore(AxiomError):
    pass


class Damaged(AxiomError):
    pass
