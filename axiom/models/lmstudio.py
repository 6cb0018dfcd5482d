"""LM Studio on this machine. It is reached only at the port that its `lms` command reports."""

import os
import subprocess
import sys
import tempfile

from axiom import settings
from axiom.models import tuning
from axiom.models.chat import ModelError
from axiom.models.server import Server
from axiom.models.stream import parse
from axiom.user import User

START_SECONDS = 90


def program() -> str | None:
    # Never the current folder, where a skill may have written; `shutil.which` looks there on Windows.
    folders = [
        *os.get_exec_path(),
        *(os.path.expanduser(f"~/{d}/bin") for d in (".lmstudio", ".cache/lm-studio")),
    ]
    name = "lms.exe" if sys.platform == "win32" else "lms"
    paths = (os.path.join(folder, name) for folder in folders if os.path.isabs(folder))
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def server(user: User, *, start: bool) -> Server | None:
    """None where LM Studio is not installed, or is stopped and `start` is not set."""
    if program() is None:
        return None
    port = _port()
    if port is None and start:
        user.notice("Starting LM Studio's server.")
        _run(["server", "start"], START_SECONDS)
        if (port := _port()) is None:
            raise ModelError("LM Studio's server did not start. Open LM Studio, and start it there.")
    return Server(f"http://127.0.0.1:{port}/v1", os.environ.get("AXIOM_API_KEY"), user) if port else None


def load(name: str, context: int) -> None:
    _run(["load", _operand(name), "--context-length", str(context), "--yes"], tuning.timeout())


def get(name: str, user: User) -> None:
    """Its own progress bar is shown where someone is watching."""
    user.notice(f"Downloading {name} through LM Studio.")
    _run(["get", _operand(name), "--yes"], None, shown=user.present)


def _port() -> int | None:
    try:
        said = _run(["server", "status", "--json", "--quiet"], START_SECONDS)
    except ModelError:
        return None
    status = parse(said[said.find(b"{") : said.rfind(b"}") + 1])
    port = status.get("port") if isinstance(status, dict) and status.get("running") else None
    return port if isinstance(port, int) else None


def _operand(name: str) -> str:
    if name.startswith("-") or not name.isprintable():
        raise ModelError(f"{name!r} is not a model's name. 'axiom --lsgmod' lists some.")
    return name


def _run(args: list[str], seconds: float | None, shown: bool = False) -> bytes:
    """The output goes to a file, since the daemon that `lms` may start would hold a pipe open for ever."""
    with tempfile.TemporaryFile() as output:
        try:
            code = subprocess.run(
                [program() or "lms", *args],
                cwd=settings.folder("engine"),
                stdin=subprocess.DEVNULL,
                stdout=2 if shown else output,
                stderr=subprocess.STDOUT,
                timeout=seconds,
            ).returncode
        except (subprocess.TimeoutExpired, OSError) as error:
            raise ModelError(f"'lms {args[0]}' did not finish ({error}). Open LM Studio once.") from None
        output.seek(0)
        said = output.read()
    if code:
        reason = " ".join(said[-400:].decode("utf-8", "replace").split()) or f"exit code {code}"
        raise ModelError(f"'lms {' '.join(args[:2])}' failed ({reason}). Open LM Studio to see why.")
    return said
