"""Installing packages from an index into folders of their own. None of their code runs here."""

import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Sequence

from axiom import settings
from axiom.errors import AxiomError
from axiom.user import NOBODY, User

#: A name, extras, versions and a marker. No character of a URL, a path or a variable is among them.
_REQUIREMENT = (
    r"[A-Za-z0-9][\w.-]* *(\[[\w., -]*\])? *(\(? *[<>=!~][\w.,*+<>=!~ )-]*)?(;[\w.,*+<>=!~ ()'\"-]+)?"
)
ARCHIVE = r"\.(whl|zip|tar|t[bgxl]z2?|gz|bz2|xz|zst|lz|lzma|egg)\s*($|[\[;])"
#: Those of uv's variables that say where the index is and how to reach it. The rest change what is installed.
_KEPT = (
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_FIND_LINKS",
    "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
    "UV_INSECURE_HOST",
    "UV_HTTP_",
    "UV_OFFLINE",
    "UV_KEYRING_PROVIDER",
    "UV_EXCLUDE_NEWER",
)
_FROM_PIP = {
    "PIP_INDEX_URL": "UV_INDEX_URL",
    "PIP_EXTRA_INDEX_URL": "UV_EXTRA_INDEX_URL",
    "PIP_TRUSTED_HOST": "UV_INSECURE_HOST",
    "PIP_CERT": "SSL_CERT_FILE",
}


def resolve(requirements: Sequence[str]) -> list[str]:
    """Exact versions of these and of all that they need, for this Python."""
    output = _pip(["compile", "--no-header", "--no-annotate"], checked(requirements))
    return checked(output.splitlines())


def install(requirements: Sequence[str], *, user: User = NOBODY) -> str:
    """A folder to put on `sys.path`. It is whole once it exists, and never changes."""
    wanted = checked(requirements)
    identity = repr((wanted, sys.implementation.cache_tag, sysconfig.get_platform()))
    target = os.path.join(settings.folder("packages"), hashlib.sha256(identity.encode()).hexdigest()[:24])
    if not os.path.isdir(target):
        from filelock import FileLock

        with FileLock(f"{target}.lock"):
            if not os.path.isdir(target):
                user.notice(f"Installing {_brief(wanted)}.")
                build(wanted, target)
    return target


def build(wanted: list[str], target: str) -> None:
    """Install checked requirements into the new folder `target`."""
    import shutil
    import subprocess

    staging = f"{target}.part"
    shutil.rmtree(staging, ignore_errors=True)
    os.mkdir(staging)
    try:
        _pip(["install", "--target", staging, "--link-mode", "copy", "--requirements"], wanted)
        # Workers cannot write bytecode. A file that does not compile fails when it is imported, if ever.
        compile_all = [sys.executable, "-I", "-S", "-m", "compileall", "-qq", "-f", "-j", "0", staging]
        subprocess.run(compile_all, cwd=os.path.dirname(target), input=b"", capture_output=True)
        os.rename(staging, target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def checked(requirements: Sequence[str]) -> list[str]:
    """Sorted and without repeats. Raises `AxiomError` for one that is not a package's name and versions."""
    for text in map(str.strip, requirements):
        named = len(text) <= 500 and re.fullmatch(_REQUIREMENT, text, re.ASCII)
        if not named or re.search(ARCHIVE, text, re.IGNORECASE):
            raise AxiomError(
                f"{text[:100]!r} does not name a package, and Axiom installs no URL, file or installer "
                "option. Name one such as requests or pandas>=2."
            )
    return sorted(set(map(str.strip, requirements)))


def _pip(command: list[str], wanted: list[str]) -> str:
    return uv(["pip", *command, "-", "--only-binary", ":all:"], _brief(wanted), "\n".join(wanted))


def uv(command: list[str], what: str, given: str = "") -> str:
    """Run uv for this Python, from an empty folder and with no configuration file. `given` is its input."""
    import subprocess
    import tempfile

    from uv import find_uv_bin

    options = ["--quiet", "--color", "never", "--no-config", "--no-cache", "--no-python-downloads"]
    with tempfile.TemporaryDirectory(dir=settings.folder("packages")) as private:
        done = subprocess.run(
            [find_uv_bin(), *command, *options, "--no-sources", "--python", sys.executable],
            input=given,
            cwd=private,
            env=_environment(),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode:
        said = " ".join(re.sub(r"[^ -~]|\berror:", " ", done.stderr).split())[:1000].rstrip(".")
        raise AxiomError(
            f"Could not get {what}: {said}. "
            "Check the names, the versions and the network. Only wheels are installed."
        )
    return done.stdout


def _environment() -> dict[str, str]:
    inherited = {ours: os.environ[theirs] for theirs, ours in _FROM_PIP.items() if os.environ.get(theirs)}
    return inherited | {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_KEPT) or not name.startswith(("UV_", "PYTHON", "VIRTUAL_ENV", "CONDA_PREFIX"))
    }


def _brief(wanted: list[str]) -> str:
    return ", ".join(wanted[:5]) + (f" and {len(wanted) - 5} more" if len(wanted) > 5 else "")
