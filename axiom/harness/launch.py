"""Running pytest on an agent's cases, out of reach of the agent's Python and pytest configuration."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec

import msgspec

from axiom.harness.cases import FILE
from axiom.harness.suite import Suite
from runner.cell import remove_scratch

_USAGE_ERROR = 4


def run_pytest(suite: Suite, args: Sequence[str]) -> int:
    """Returns Axiom's exit code. Having run no case is a failure."""
    private = os.path.realpath(tempfile.mkdtemp(prefix="axiom-"))
    try:
        prepared, config = os.path.join(private, FILE), os.path.join(private, "pytest.ini")
        with open(prepared, "wb") as file:
            file.write(msgspec.json.encode(suite))
        with open(config, "w", encoding="utf-8") as text:
            text.write(f"[pytest]\ntestpaths = {FILE}\n")
        plugins = [
            "axiom.harness.plugin",
            "no:cacheprovider",
            *(["xdist.plugin"] if find_spec("xdist") else []),
        ]
        command = [sys.executable, "-P", "-m", "pytest", *(f"-p{name}" for name in plugins), "--noconftest"]
        command += [f"--config-file={config}", f"--axiom-suite={prepared}", "--no-header", *args]
        code = _wait(subprocess.Popen(command, cwd=private, env=_environment()))
    finally:
        remove_scratch(private)
    return 2 if code == _USAGE_ERROR else int(code != 0)


def _environment() -> dict[str, str]:
    """Without the variables that make Python or pytest load more. Paths in ours still mean the same."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if name != "PYTHONPATH"
        and (not name.startswith("PYTEST_") or name == "PYTEST_XDIST_AUTO_NUM_WORKERS")
    }
    if home := kept.get("AXIOM_HOME"):
        kept["AXIOM_HOME"] = os.path.abspath(os.path.expanduser(home))
    return kept | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONUTF8": "1"}


def _wait(process: "subprocess.Popen[bytes]") -> int:
    with process:
        try:
            return process.wait()
        except KeyboardInterrupt:
            # Ctrl-C at a terminal reached it too. It ends its own workers, but not a shared model server.
            with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
                if not _ends(process, 1) and sys.platform != "win32":
                    process.send_signal(signal.SIGINT)
                process.wait(15)
            process.kill()
            raise


def _ends(process: "subprocess.Popen[bytes]", seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None
