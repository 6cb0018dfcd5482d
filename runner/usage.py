"""What a worker and its descendants use, measured from outside."""

import sys
from contextlib import suppress

from runner.backend import Process
from runner.spec import MB, Limits

if sys.platform == "darwin":
    from runner.macos.usage import bytes_written


class Meter:
    """CPU time and writes add up over one call; memory and threads are as they stand."""

    def __init__(self, process: Process, limits: Limits) -> None:
        self._process = process
        self._limits = limits
        self._cpu_seen = 0.0
        self._written_seen = self._written = self._stored = 0
        self.reset()

    def reset(self) -> None:
        self._cpu = 0.0
        self._stored_before = self._stored

    def exceeded(self) -> str | None:
        """The key of a limit that is passed. Raises `EOFError` if the worker has ended."""
        import psutil  # A short call is over before the first measurement.

        limits = self._limits
        pids = self._process.members()
        if len(pids) > limits.processes:
            return "processes"
        cpu, written, memory, threads = 0.0, 0, 0, 0
        for pid in pids:
            with suppress(psutil.Error), (member := psutil.Process(pid)).oneshot():
                count = member.num_threads()
                # Windows has none, and answers only by listing every process.
                is_zombie = sys.platform != "win32" and member.status() == psutil.STATUS_ZOMBIE
                if pid == pids[0] and count <= 1 and is_zombie:
                    raise EOFError
                threads += count
                cpu += sum(member.cpu_times()[:4])
                memory += member.memory_info().rss
                if is_zombie and count > 1:
                    # A process whose first thread has left shows no memory under its own id.
                    memory += psutil.Process(member.threads()[-1].id).memory_info().rss
                if sys.platform == "darwin":
                    written += bytes_written(pid)
                elif hasattr(member, "io_counters"):
                    # One counter misses memory-mapped files, and the other misses files held in memory.
                    io = member.io_counters()
                    written += max(io.write_bytes, getattr(io, "write_chars", 0))
        if sys.platform == "win32":
            cpu = self._process.cpu_seconds()
        # A total falls when a process goes, which gives nothing back.
        self._cpu += max(cpu - self._cpu_seen, 0)
        self._written += max(written - self._written_seen, 0)
        self._cpu_seen, self._written_seen = cpu, written
        # A write to one of our pipes is counted only when it ends, which may be after we have read it.
        self._stored = max(self._stored, self._written - self._process.drained)
        passed = {
            "memory-mb": memory > limits.memory_mb * MB,
            "processes": threads > limits.processes,
            "cpu": self._cpu > limits.cpu,
            "disk-mb": self._stored - self._stored_before > limits.disk_mb * MB,
        }
        return next((key for key, over in passed.items() if over), None)
