"""In a spawned worker: enter a Seatbelt profile, for good."""

import ctypes
import os
import subprocess
import sys

from runner.backend import SandboxError

assert sys.platform == "darwin"


def enter(profile: str, parameters: dict[str, str], may_start_programs: bool) -> None:
    # Apple does not document this call, but Chromium and Firefox depend on it.
    start = ctypes.CDLL("/usr/lib/libSystem.B.dylib").sandbox_init_with_parameters
    texts = ctypes.POINTER(ctypes.c_char_p)
    start.argtypes = [ctypes.c_char_p, ctypes.c_uint64, texts, texts]
    pairs = [os.fsencode(part) for pair in parameters.items() for part in pair]
    error = ctypes.c_char_p()
    if start(profile.encode(), 0, (ctypes.c_char_p * (len(pairs) + 1))(*pairs, None), ctypes.byref(error)):
        said = (error.value or b"").decode(errors="replace").strip().partition("\n")[0]
        raise SandboxError(f"macOS refused the Seatbelt profile ({said}), as it does inside another sandbox")
    if may_start_programs:
        _check_group()
        subprocess._USE_POSIX_SPAWN = False  # type: ignore[misc]


def _check_group() -> None:
    """Whatever can leave the process group would survive a timeout."""
    try:
        pid = os.posix_spawn("/usr/bin/true", ["true"], {}, setsid=True)
    except OSError:
        if (pid := os.fork()) == 0:
            try:
                os.setsid()
            except OSError:
                os._exit(0)
            os._exit(1)
        if os.waitpid(pid, 0)[1] == 0:
            return
    raise SandboxError(
        "this macOS lets a program leave its worker's group, so 'subprocess' cannot be granted"
    )
