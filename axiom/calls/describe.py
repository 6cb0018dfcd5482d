"""Learning a tool's signature. A worker with no grants reads it once; it is kept until the code changes."""

import os
import sys
import zlib
from contextlib import suppress

import msgspec

from axiom import settings
from axiom.agents.agent import Agent
from axiom.agents.layout import Layout
from axiom.agents.manifest import Permissions
from axiom.agents.providers import Published
from axiom.agents.tools import Signature, provider_agent
from axiom.calls.explain import outcome_of, unconfinable
from axiom.calls.spec import Setting, hosted_spec
from axiom.errors import AxiomError
from runner.backend import SandboxError
from runner.pool import Pool
from runner.protocol import Invoke, Reply, Request, encode
from runner.rules import inside
from runner.spec import Spec

#: It is part of each entry's identity, so an entry of any other format is simply made again.
FORMAT = 1
_NOTHING = Permissions(read=[], write=[])
_READER = os.path.join(os.path.dirname(__file__), "hosted", "read.py")


class BrokenTool(AxiomError):
    pass


class _Read(msgspec.Struct):
    signature: Signature
    files: list[str]


class _Entry(msgspec.Struct):
    identity: str
    #: The size and time of each file that the signature may come from.
    stamps: dict[str, tuple[int, int] | None]
    signature: Signature


class Describer:
    """The tools of one package share a worker, so its imports are paid for once."""

    def __init__(self, agent: Agent, setting: Setting) -> None:
        self._agent = agent
        self._setting = setting
        self._specs: dict[str, Spec] = {}
        self._pool = Pool(self._specs.__getitem__)
        #: Why a module that ran into a limit is not tried again.
        self._stopped: dict[str, str] = {}

    def signature(self, tool: Published, layout: Layout) -> Signature:
        """Raises `BrokenTool`."""
        identity = repr((FORMAT, sys.version, tool.target, layout.infos))
        folder = os.path.join(self._setting.data or settings.home(), "tools")
        path = os.path.join(folder, f"{zlib.crc32(identity.encode()):08x}.json")
        with suppress(OSError, ValueError, msgspec.DecodeError), open(path, "rb") as file:
            entry = msgspec.json.decode(file.read(), type=_Entry)
            if entry.identity == identity and all(_stamp(name) == was for name, was in entry.stamps.items()):
                return entry.signature
        try:
            read = self._read(tool, layout, _NOTHING)
        except BrokenTool:
            if self._agent.grants in (Permissions(), _NOTHING):
                raise
            # Some need a variable just to be imported. A default may then hold its value, so nothing is kept.
            return self._read(tool, layout, self._agent.grants).signature
        top = os.path.join(layout.folders[0], tool.target.partition(":")[0].partition(".")[0])
        own = [file for file in read.files if any(inside(file, root) for root in (top, *layout.projects))]
        watched = [*own, f"{top}.py", *layout.infos, os.path.join(tool.info, "RECORD"), _READER]
        _compile(read.files, top, layout)
        _save(path, _Entry(identity, {file: _stamp(file) for file in watched}, read.signature))
        return read.signature

    def close(self) -> None:
        self._pool.close()

    def _read(self, tool: Published, layout: Layout, grants: Permissions) -> _Read:
        module = tool.target.partition(":")[0]
        reason = self._stopped.get(module)
        if reason is None:
            bare = provider_agent([tool], permissions=_NOTHING, unconfined=self._agent.unconfined)
            agent = msgspec.structs.replace(bare, grants=grants)
            key = f"{tool.info} {grants}"
            spec = self._specs[key] = hosted_spec(agent, tool.name, self._setting, layout, "read:describe")
            try:
                ending = self._pool.call(key, encode(Invoke({"target": tool.target})), _no_service)
            except SandboxError as error:
                raise BrokenTool(unconfinable(error, agent)) from None
            outcome = outcome_of(tool.name, {}, ending, spec, (), 0)
            with suppress(msgspec.ValidationError):
                return msgspec.convert(outcome.value, _Read)
            reason = outcome.reason or "It gave no signature."
            # Advice about a manifest would not help: the package itself is at fault.
            if outcome.hint and "--grant" not in outcome.hint:
                reason = reason.replace(outcome.hint, "")
            if outcome.limit:
                self._stopped[module] = reason
        raise BrokenTool(
            f"The tool {tool.name!r} could not be loaded: {reason.rstrip('. ')}. "
            f"Mend or reinstall the package {tool.package}."
        )


def _no_service(request: Request, seconds: float) -> tuple[Reply, float]:
    return Reply(error=("PermissionError", "api is served only during a call")), 0


def _compile(files: list[str], top: str, layout: Layout) -> None:
    """Write the bytecode that uv leaves to the first import, since no worker can. Compiling runs nothing."""
    import subprocess
    from importlib.util import cache_from_source

    sites = [folder for folder in layout.folders if folder.endswith("site-packages")]
    sources = (os.path.realpath(file) for file in files if file.endswith(".py") and file.isprintable())
    missing = [
        file
        for file in sources
        if any(inside(file, site) for site in sites) and not os.path.exists(cache_from_source(file))
    ]
    if missing:
        # The rest of the provider too, since a tool may import it only when called.
        listed = "\n".join([*missing, top]).encode(errors="replace")
        command = [sys.executable, "-I", "-S", "-X", "utf8", "-m", "compileall", "-qq", "-i", "-"]
        with suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(command, input=listed, cwd=sites[0], capture_output=True, timeout=60)


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        found = os.stat(path)
    except (OSError, ValueError):
        return None
    # A folder's size says nothing, and installers may keep a file's time of modification.
    return found.st_size, max(found.st_mtime_ns, found.st_ctime_ns)


def _save(path: str, entry: _Entry) -> None:
    part = f"{path}.{os.urandom(4).hex()}"
    with suppress(OSError, UnicodeError):  # Without the entry, the next command is only slower.
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        with open(part, "wb") as file:
            file.write(msgspec.json.encode(entry))
        os.replace(part, path)
