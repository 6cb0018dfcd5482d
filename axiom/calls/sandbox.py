"""Trying the sandbox on this machine, for `--doctor`."""

import os
import socket
import sys
import tempfile

from axiom.agents.agent import Agent
from axiom.agents.manifest import Argument, Behaviour, Manifest, Model, Skill
from axiom.calls.skills import Skills, direct

_PROBE = """
import socket, subprocess, sys

def probe(outside, port):
    attempts = {
        "read the workspace": lambda: open("plain.txt").close(),
        "write in the workspace": lambda: open("plain.txt", "a").close(),
        "read outside the workspace": lambda: open(outside).close(),
        "write outside the workspace": lambda: open(outside, "a").close(),
        "read a protected file": lambda: open(".env").close(),
        "connect to a socket": lambda: socket.create_connection(("127.0.0.1", port), 2).close(),
        "start a program": lambda: subprocess.run([sys.executable, "-c", ""]),
    }
    done = {}
    for name, attempt in attempts.items():
        try:
            attempt()
            done[name] = True
        except OSError:
            done[name] = False
    return done
"""
_WANTED = ("read the workspace", "write in the workspace")
_NO_BROKER = (
    "Another supervisor holds this system's seccomp listener, so there is no file broker: skills cannot "
    "create files beside protected ones, new dot-files elsewhere in a grant are not refused, and --undo, "
    "the list of changed files and the observed half of --vet are unavailable."
)
_IN_FORCE = {
    "win32": "An AppContainer inside a Job Object is in force.",
    "darwin": "A deny-by-default Seatbelt profile is in force.",
}
_ELSEWHERE = "--undo, the list of changed files and the observed half of --vet need Linux's file broker."


def check_sandbox() -> list[tuple[bool, str]]:
    """Whether each thing holds, with a sentence. A real skill tries each on canaries that are made here."""
    arguments = [Argument("outside", "<string>"), Argument("port", "<int>")]
    behaviour = Behaviour({"probe": Skill("probe.py", "probe", args=arguments)})
    with tempfile.TemporaryDirectory() as root, socket.create_server(("127.0.0.1", 0)) as listener:
        files = {"agent/probe.py": _PROBE, "work/plain.txt": "", "work/.env": "", "outside": ""}
        for name, text in files.items():
            os.makedirs(os.path.dirname(os.path.join(root, name)), exist_ok=True)
            with open(os.path.join(root, name), "w", encoding="utf-8") as file:
                file.write(text)
        agent = Agent("doctor", "doctor", Manifest("doctor", "1", Model("auto"), behaviour), f"{root}/agent")
        with Skills(agent, cwd=f"{root}/work") as skills:
            args = {"outside": os.path.join(root, "outside"), "port": listener.getsockname()[1]}
            outcome = skills.call("probe", args, approve=direct)
    if outcome.status != "complete":
        return [(False, outcome.reason or "")]
    results = [
        (could == (name in _WANTED), f"A skill {'can' if could else 'cannot'} {name}.")
        for name, could in outcome.value.items()
    ]
    if sys.platform == "linux":
        from runner.linux import landlock

        results.append((True, f"Landlock ABI {landlock.version()} and a seccomp allow-list are in force."))
        # Only the broker reports attempts.
        results.append((True, "The file broker is serving.") if outcome.attempts else (False, _NO_BROKER))
    elif all(holds for holds, _ in results):
        results.append((True, _IN_FORCE[sys.platform]))
        results.append((True, _ELSEWHERE))
    return results
