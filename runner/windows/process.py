"""The supervisor's side on Windows: a worker in a job and, unless unconfined, in an AppContainer."""

import ctypes
import functools
import os
import sys
import time

from msgspec.structs import replace

from runner.backend import SandboxError
from runner.protocol import Attempt, Report
from runner.rules import with_runtime
from runner.spawn.launch import Launch, command, own_folders, variables
from runner.spawn.process import SpawnedProcess
from runner.spec import Policy
from runner.windows import acl, api, plan, records, security

assert sys.platform == "win32"

from runner.windows.grants import Grant, open_runtime  # noqa: E402
from runner.windows.job import KILLED, Container, Job  # noqa: E402
from runner.windows.records import FORMAT, Lease, Record  # noqa: E402

#: Seconds to wait for killed processes to let go of their files.
_PATIENCE = 5


class WindowsProcess(SpawnedProcess):
    _grants: tuple[Grant, ...] = ()
    _is_between_calls = True

    def spawn(self, launch: Launch, streams: tuple[int, int, int]) -> Launch:
        self._ledger = (self.policy.confined and launch.spec.ledger) or launch.spec.cells
        _sweep_once(self._ledger)
        self._lease(Record(FORMAT, scratch=launch.scratch))
        container = None
        if self.policy.confined:
            policy = with_runtime(launch.spec.policy, _system_roots(self.policy))
            launch = replace(launch, spec=replace(launch.spec, policy=policy))
            container = Container(self._make_container(launch), self._capabilities(launch))
        self._job = Job(launch.spec)
        self.cleanup.callback(self._job.close)
        self._job.start(command("runner.spawn.child"), variables(), streams, container)
        return launch

    def withheld(self) -> tuple[Attempt, ...]:
        return tuple(grant.withheld for grant in self._grants if grant.withheld)

    def report(self) -> Report:
        self._is_between_calls = True
        return super().report()

    def thaw(self) -> None:
        if self._is_between_calls:
            self._is_between_calls = False
            self._refresh()
        self._job.thaw()

    def freeze(self) -> None:
        self._job.freeze()

    def members(self) -> list[int]:
        return list(dict.fromkeys([self._job.pid, *self._job.members()]))

    def cpu_seconds(self) -> float:
        return self._job.cpu_seconds()

    def has_ended(self) -> bool:
        return self._job.exit_code() is not None

    def kill_all(self) -> None:
        self._job.kill()

    def wait(self) -> int | None:
        deadline = time.monotonic() + _PATIENCE
        code = self._job.exit_code(_PATIENCE * 1000)
        while self._job.members() and time.monotonic() < deadline:
            time.sleep(0.001)
        return None if code == KILLED else code

    def _refresh(self) -> None:
        for grant in self._grants:
            grant.refresh()

    def _lease(self, record: Record) -> None:
        self.cleanup.callback(Lease(self._ledger, record).end)

    def _make_container(self, launch: Launch) -> bytes:
        """One each, since processes in the same container can reach one another."""
        name, made = f"axiom.{os.urandom(12).hex()}", ctypes.c_void_p()
        try:
            api.userenv("CreateAppContainerProfile", name, name, "A skill", None, 0, ctypes.byref(made))
        except OSError as error:
            raise SandboxError(f"Windows made no AppContainer ({error.strerror or error})") from None
        self._lease(Record(FORMAT, container=name))
        sid = ctypes.string_at(made, api.GetLengthSid(made))
        api.FreeSid(made)
        workspace = self.policy.workspace
        self._lease(Record(FORMAT, workspace, sid))
        with security.turn():
            security.allow(launch.scratch, sid, plan.SCRATCH)
            try:
                security.allow(workspace, sid, plan.ENTER)
            except OSError as error:
                raise SandboxError(
                    f"the access list of {workspace} cannot be changed ({error.strerror or error}); "
                    "work in a folder of your own on an NTFS drive"
                ) from None
        return sid

    def _capabilities(self, launch: Launch) -> list[bytes]:
        policy = launch.spec.policy
        sids = [
            open_runtime(self._ledger, root, sys.base_prefix if root in _python_roots() else root)
            for root in policy.runtime
        ]
        for single in plan.split(policy):
            grant = Grant.hold(self._ledger, single)
            self.cleanup.callback(grant.release)
            self._grants += (grant,)
        # Now as well as before each call, so that the protected canary is refused by a grant in force.
        self._refresh()
        sids += [grant.sid for grant in self._grants]
        return list(dict.fromkeys(sids + (acl.NETWORK if policy.network else [])))


@functools.cache
def _sweep_once(ledger: str) -> None:
    with security.turn():
        records.sweep(records.folder(ledger))


@functools.cache
def _python_roots() -> list[str]:
    """Not the whole of its folder, which for conda holds every other environment."""
    base = os.path.realpath(sys.base_prefix)
    names = [name for name in os.listdir(base) if name.lower().endswith((".dll", ".exe", ".zip"))]
    paths = (os.path.join(base, name) for name in [*names, "Lib", "DLLs", r"Library\bin", r"Library\ssl"])
    return [os.path.realpath(path) for path in paths if os.path.exists(path)]


def _system_roots(policy: Policy) -> list[str]:
    """Windows' own files are open to every AppContainer already."""
    paths = own_folders()
    if policy.subprocess and sys.prefix != sys.base_prefix:
        paths = [*paths, sys.executable, os.path.join(sys.prefix, "pyvenv.cfg")]
    return _python_roots() + [os.path.realpath(path) for path in paths if os.path.exists(path)]
