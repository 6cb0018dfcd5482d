"""The worker: confine itself, say so, then answer calls until its owner goes."""

import builtins
import inspect
import io
import os
import site
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from types import CoroutineType
from typing import Any, NoReturn

import msgspec

from runner import loader
from runner.api import Api
from runner.backend import REFUSED
from runner.protocol import Attempt, Frames, Invoke, Raised, Ready, Reply, Request, Returned, ToWorker, frame
from runner.spec import Spec
from runner.typed import annotation, is_json, typed

_DECODER = msgspec.json.Decoder(ToWorker)
_MAX_ERROR = 2000
_MAX_TRACEBACK = 16_000


def set_up_interpreter() -> None:
    """What does not depend on the skill. A fork server does it once for all its workers."""
    sys.dont_write_bytecode = True
    site.setquit()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)


def environment(spec: Spec, scratch: str) -> dict[str, str]:
    """The granted variables, over ones that send libraries' caches and settings to the scratch folder."""
    policy = spec.policy
    folders = ("TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")
    home = scratch if policy.subprocess and policy.confined else policy.home
    basics = {"HOME": home, "LANG": "C.UTF-8", "PATH": "/usr/local/bin:/usr/bin:/bin"}
    if sys.platform == "win32":
        system = os.environ.get("SYSTEMROOT", r"C:\Windows")
        basics = dict.fromkeys(("TEMP", "TMP", "APPDATA", "LOCALAPPDATA"), scratch) | {
            "USERPROFILE": home,
            "SYSTEMROOT": system,
            "SYSTEMDRIVE": system[:2],
            "WINDIR": system,
            "COMSPEC": rf"{system}\System32\cmd.exe",
            "PATH": rf"{system}\System32;{system};{system}\System32\WindowsPowerShell\v1.0",
            "PATHEXT": ".COM;.EXE;.BAT;.CMD",
        }
    return dict.fromkeys(folders, scratch) | basics | policy.env


def run(
    spec: Spec, scratch: str, confine: Callable[[], None], refused: list[Attempt] | None = None
) -> NoReturn:
    """Frames come on standard input and go to standard output; standard error takes all that is printed.

    Where no broker watches, `refused` collects what the worker itself saw refused.
    """
    channel = _Channel(os.dup(0), os.dup(1))
    null = _empty_input()
    os.dup2(null, 0)
    os.close(null)
    os.dup2(2, 1)
    try:
        if sys.platform != "win32":  # There it starts with none of the user's, and needs the system's.
            os.environ.clear()
        os.environ.update(environment(spec, scratch))
        if sys.platform != "win32" and "TZ" in os.environ:
            time.tzset()
        os.chdir(spec.policy.workspace)
        confine()
    except Exception as error:
        channel.send(_encode(Ready(_clean(str(error) or repr(error), _MAX_ERROR))))
        os._exit(1)
    function = _Function(spec, Api(channel.request, spec.policy.workspace, scratch))
    pid = os.getpid()
    answer = _encode(Ready())
    while True:
        invoke = channel.exchange(answer)
        assert isinstance(invoke, Invoke)
        answer = function.answer(invoke.args)
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        except Exception:
            pass
        if os.getpid() != pid:  # The skill forked, and both copies returned.
            os._exit(0)
        if refused:
            with suppress(UnicodeError):
                channel.request(REFUSED, {"attempts": refused[:]})
            refused.clear()


def _empty_input() -> int:
    if sys.platform != "win32":
        return os.open(os.devnull, os.O_RDONLY)
    empty, end = os.pipe()  # An AppContainer cannot open NUL.
    os.close(end)
    return empty


class _Channel:
    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._frames: Frames[ToWorker] = Frames(_DECODER)
        self._lock = threading.Lock()

    def send(self, data: bytes) -> None:
        sent = os.write(self._outgoing, data)
        while sent < len(data):
            sent += os.write(self._outgoing, memoryview(data)[sent:])

    def exchange(self, data: bytes) -> ToWorker:
        """Each message is followed by one from the owner, so a skill's threads take turns."""
        with self._lock:
            self.send(data)
            while True:
                self._frames.feed(os.read(self._incoming, 65536) or os._exit(0))
                if (message := self._frames.next()) is not None:
                    return message

    def request(self, method: str, args: dict[str, Any]) -> Any:
        reply = self.exchange(_encode(Request(method, args)))
        assert isinstance(reply, Reply)
        if reply.error:
            raise getattr(builtins, reply.error[0])(reply.error[1])
        return reply.value


class _Function:
    def __init__(self, spec: Spec, api: Api) -> None:
        self._code = spec.code
        self._api = api
        self._prepared = False
        self._function: Callable[..., Any] | None = None
        self._extra: dict[str, Api] = {}
        self._hints: dict[str, Any] = {}
        self._loop: Any = None

    def answer(self, args: dict[str, Any]) -> bytes:
        try:
            # An earlier call may have left it, or the folder may have been made anew.
            os.chdir(self._api.cwd)
            function = self._function or self._load()
            for name in self._hints:
                if name in args:
                    args[name] = typed(name, args[name], self._hints[name])
            value = function(**args, **self._extra)
            if isinstance(value, CoroutineType):
                value = self._await(value)
        except BaseException as error:
            return _encode(_raised(error))
        try:
            return _encode(Returned(value))
        except Exception as error:
            return _encode(Raised(_clean(f"Its result cannot be sent as JSON: {error}", _MAX_ERROR)))

    def _load(self) -> Callable[..., Any]:
        if not self._prepared:
            self._prepared = True
            loader.prepare(self._code)
        function = self._function = loader.load(self._code)
        with suppress(TypeError, ValueError):  # Some built-in functions have no signature.
            parameters = inspect.signature(function).parameters
            self._extra = {"api": self._api} if "api" in parameters else {}
            if self._code.folder is not None:  # An installed tool's host does this itself.
                hints = {name: annotation(function, each) for name, each in parameters.items()}
                self._hints = {name: hint for name, hint in hints.items() if not is_json(hint)}
        return function

    def _await(self, coroutine: Any) -> Any:
        # One loop for all calls, so that a client kept in the module goes on working.
        if self._loop is None:
            import asyncio

            self._loop = asyncio.Runner()
        return self._loop.run(coroutine)


def _plain(value: Any) -> Any:
    """Common values that JSON lacks: paths, NumPy's numbers and arrays, and subclasses of plain types."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    for kind in (str, int, float):
        if isinstance(value, kind):
            return kind(value)
    raise TypeError(f"it holds a {type(value).__name__}. Return text, numbers, lists and dicts.")


_ENCODER = msgspec.json.Encoder(enc_hook=_plain)


def _encode(message: object) -> bytes:
    return frame(_ENCODER.encode(message))


def _raised(error: BaseException) -> Raised:
    details = traceback.TracebackException.from_exception(error)
    own = (os.path.dirname(__file__) + os.sep, "<frozen importlib")
    details.stack[:] = [entry for entry in details.stack if not entry.filename.startswith(own)]
    lines = [line for line in details.format_exception_only() if not line.startswith(" ")]
    summary = f"It called exit({error.code!r})" if isinstance(error, SystemExit) else "".join(lines).strip()
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    whole = "".join(details.format())[-_MAX_TRACEBACK:]
    return Raised(
        _clean(summary, _MAX_ERROR), _clean(whole, _MAX_TRACEBACK), missing and _clean(missing, 200)
    )


def _clean(text: str, length: int) -> str:
    return text[:length].encode(errors="backslashreplace").decode()
