"""A spawned worker on POSIX: the leader of a process group, which signals freeze and end."""

import signal
import subprocess
import sys
import time

from runner.spawn import group, keeper
from runner.spawn.launch import Launch, command, variables
from runner.spawn.process import SpawnedProcess

assert sys.platform != "win32"

#: Seconds to wait for killed descendants, which are not ours to reap.
_PATIENCE = 5


class PosixProcess(SpawnedProcess):
    """It confines nothing, so under a confined policy its worker fails the canary checks."""

    def spawn(self, launch: Launch, streams: tuple[int, int, int]) -> Launch:
        self._child = subprocess.Popen(
            command("runner.spawn.child"),
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            cwd="/",
            env=variables(),
            start_new_session=True,
        )
        self._pid = self._child.pid
        self.cleanup.callback(self._reap)
        # Until it is told its launch, the worker ends by itself when our pipe closes.
        keeper.keep(self._pid, launch.scratch, self.policy.confined)
        return launch

    def thaw(self) -> None:
        group.send(self._pid, signal.SIGCONT)

    def freeze(self) -> None:
        group.send(self._pid, signal.SIGSTOP)

    def members(self) -> list[int]:
        if self.policy.confined and not self.policy.subprocess:
            return [self._pid]
        return group.members(self._pid, self.policy.confined)

    def has_ended(self) -> bool:
        return group.is_zombie(self._pid)

    def kill_all(self) -> None:
        group.kill(self._pid, self.policy.confined)

    def wait(self) -> int:
        deadline = time.monotonic() + _PATIENCE
        while not all(map(group.is_zombie, self.members())) and time.monotonic() < deadline:
            group.send(self._pid, signal.SIGKILL)
            time.sleep(0.001)
        return self._reap()

    def disown(self) -> None:
        super().disown()
        if self._problem is None:
            self._child.returncode = 0  # It is not this process's child.

    def _reap(self) -> int:
        if self._child.returncode is None:
            group.send(self._pid, signal.SIGKILL)
            keeper.forget(self._pid)
        return self._child.wait()
