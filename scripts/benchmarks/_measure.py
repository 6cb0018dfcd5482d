"""Timing, shared by the benchmarks."""

import json
import statistics
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Mapping
from pathlib import Path
from time import perf_counter

BIN = Path(sysconfig.get_path("scripts"))

# A child's peak memory starts at its parent's, so the parent is a bare interpreter.
_PEAK = """
import os, sys
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
print(os.wait4(pid, 0)[2].ru_maxrss)
"""


def medians(rivals: Mapping[str, Callable[[], object]], rounds: int, batch: int = 1) -> dict[str, float]:
    """Seconds for one run of each. They take turns, so that other load falls on all alike."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds + 1):
        for name, work in rivals.items():
            for _ in range(batch):
                start = perf_counter()
                work()
                times[name].append(perf_counter() - start)
    return {name: statistics.median(each[batch:]) for name, each in times.items()}


def run(*command: object, expect: str = "") -> str:
    """Run a command that must succeed and print `expect`."""
    done = subprocess.run([*map(str, command)], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode or expect not in done.stdout:
        sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def peak_mb(*command: object) -> float:
    """The peak resident memory of its largest process."""
    return int(run(sys.executable, "-IS", "-c", _PEAK, *command)) / 1024


def write_agent(folder: Path, code: str, skills: Mapping[str, Mapping[str, str]]) -> Path:
    """An agent whose skills are all safe. `skills` gives each function's arguments and their types."""
    entries = {
        name: {
            "module": "skills.py",
            "function-name": name,
            "desc": f"The {name} function",
            "args": [{"name": argument, "type": f"<{kind}>"} for argument, kind in args.items()],
        }
        for name, args in skills.items()
    }
    manifest = {
        "name": folder.name,
        "version": "1",
        "model": {"name": "test-model"},
        "behaviour": {"skills": entries},
        "safe": list(skills),
    }
    folder.mkdir(parents=True)
    (folder / ".agent.json").write_text(json.dumps(manifest), encoding="utf-8")
    (folder / "skills.py").write_text(code, encoding="utf-8")
    return folder


def shown(seconds: float) -> str:
    if seconds < 0.001:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.2f} s"
