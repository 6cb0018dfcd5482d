"""In a POSIX worker: loose limits, beneath the supervisor's measurements."""

import sys
from contextlib import suppress

from runner.spec import MB, Limits

assert sys.platform != "win32"

import resource  # noqa: E402

_MAX_DESCRIPTORS = 1024


def set_rlimits(limits: Limits) -> None:
    loose = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NOFILE: _MAX_DESCRIPTORS,
        resource.RLIMIT_FSIZE: limits.kept_bytes + limits.disk_mb * MB,
        # Mapped memory far exceeds what is resident.
        resource.RLIMIT_DATA: (4 * limits.memory_mb + 16_384) * MB,
    }
    for kind, value in loose.items():
        with suppress(ValueError):  # It is lower already, or (on macOS) more than that is mapped.
            resource.setrlimit(kind, (value, value))
