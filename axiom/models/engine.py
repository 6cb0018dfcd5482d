"""Starting and finding the embedded engine: one background process for each model file in use."""

import hashlib
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import msgspec
import psutil

from axiom import packages, settings
from axiom.models import gguf, offers, programs, tuning
from axiom.models.chat import Delta, ModelError, Reply, Unreachable
from axiom.models.client import Model
from axiom.models.locks import locked
from axiom.models.server import Server
from axiom.user import User

REQUIREMENT = "xllamacpp==2026.10.11549"
CONTEXT = 8192
MAX_CACHE_MB = 4096


class Record(msgspec.Struct, frozen=True):
    """What a running engine publishes. The version is also part of the file's name."""

    version: int
    pid: int
    port: int
    key: str


class Embedded(Model):
    _explains_waits = False

    def __init__(self, path: str, name: str, user: User) -> None:
        self._path = os.path.realpath(path)
        self._user = user
        self._context = tuning.context(CONTEXT)
        status = os.stat(self._path)
        identity = repr((1, REQUIREMENT, self._path, status.st_size, status.st_mtime_ns, self._context))
        self._id = hashlib.sha256(identity.encode()).hexdigest()[:16]
        self._file = os.path.join(settings.folder("engine"), f"{self._id}.json")
        self._record: Record | None = None
        self._attaching = threading.Lock()
        self.name = name
        self._attach()
        offer = offers.Offer(name)
        offers.describe(self.server, offer)
        super().__init__(self.server, name, offer.context or self._context, offer.tools is not False)

    def chat(self, request: dict[str, Any], on_delta: Callable[[Delta], None] | None = None) -> Reply:
        self._attach()
        try:
            return super().chat(request, on_delta)
        except Unreachable:
            time.sleep(0.5)  # A dying process closes its sockets before it is gone.
            self._attach()
        try:
            return super().chat(request, on_delta)
        except Unreachable:
            raise self._failure("stopped") from None

    def _check_name(self, actual: str) -> None:
        """This engine has one model, which it calls by its path."""

    def _attach(self) -> None:
        with self._attaching:
            record = self._running() or self._start()
            if record != self._record:
                if self._record:
                    self.server.close()
                self.server = Server(f"http://127.0.0.1:{record.port}/v1", record.key, self._user)
                self._record = record

    def _running(self) -> Record | None:
        """Touching the record keeps the engine for another while."""
        try:
            os.utime(self._file)
            with open(self._file, "rb") as file:
                record = msgspec.json.decode(file.read(), type=Record)
            # After a crash, the process id and the port may both be someone else's.
            return record if self._file in psutil.Process(record.pid).cmdline() else None
        except (OSError, ValueError, psutil.Error):
            return None

    def _start(self) -> Record:
        with locked(self._id, self._user, f"Waiting for another command that is loading {self.name}."):
            if record := self._running():
                return record
            trained = gguf.context_length(self._path)
            process = self._spawn(min(self._context, trained or self._context))
            threading.Thread(target=process.wait, daemon=True).start()
            deadline = time.monotonic() + max(tuning.timeout(), 60)
            while not (record := self._running()):
                if process.returncode is not None or time.monotonic() > deadline:
                    process.kill()
                    raise self._failure("could not load it")
                time.sleep(0.02)
            return record

    def _spawn(self, context: int) -> subprocess.Popen[bytes]:
        installed = packages.install([REQUIREMENT], user=self._user)
        self._user.notice(f"Loading {self.name}.")
        options = {
            "context": context,
            "threads": _threads(),
            "cache_mb": min(MAX_CACHE_MB, psutil.virtual_memory().total // 6 >> 20),
            "idle": tuning.idle(),
        }
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        with open(f"{self._file}.log", "wb") as log:
            return subprocess.Popen(
                programs.command("host.py", installed, self._file, self._path, json.dumps(options)),
                cwd=os.path.dirname(self._file),
                # OpenMP's threads otherwise spin for milliseconds on one that another program has displaced.
                env={"GOMP_SPINCOUNT": "3000", **os.environ},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                creationflags=flags,
            )

    def _failure(self, what: str) -> ModelError:
        with open(f"{self._file}.log", encoding="utf-8", errors="replace") as log:
            said = next((line for line in log if "error" in line.lower()), "no reason given")
        return ModelError(
            f"The engine for {self._path} {what} ({said.strip()[-300:]}). "
            f"Check that the file is whole and fits in memory. The log is {self._file}.log."
        )


def _threads() -> int:
    """More threads than cores slow llama.cpp down many times over."""
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    if sys.platform == "linux":
        cores = min(cores, len(os.sched_getaffinity(0)))
    return min(cores, 16)
