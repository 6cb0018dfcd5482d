"""Ways to use Axiom as a user does, shared by all tests."""

import json
import os
import subprocess
import sysconfig
import textwrap
import time

AXIOM = os.path.join(sysconfig.get_path("scripts"), "axiom")


def axiom(*args, input="", env=None, cwd=None, timeout=120):
    """Run the installed command. `env` is added to the test's environment."""
    return subprocess.run(
        [AXIOM, *map(str, args)],
        input=input,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=timeout,
        capture_output=True,
        encoding="utf-8",
    )


def skill(function, args=None, **keys):
    """A manifest entry for a function in skills.py. `args` maps each name to a type such as "int"."""
    declared = [{"name": name, "type": f"<{kind}>"} for name, kind in (args or {}).items()]
    return {"module": "skills.py", "function-name": function, "args": declared, "desc": function, **keys}


def write_agent(folder, code, skills, *, spec=None, **keys):
    """Write an agent folder. `keys` go into the manifest's root."""
    folder.mkdir(parents=True, exist_ok=True)
    manifest = {
        "name": folder.name,
        "version": "v1",
        "model": {"name": "test-model", "provider": "local"},
        "behaviour": {"skills": skills, "spec": spec},
        **keys,
    }
    (folder / ".agent.json").write_text(json.dumps(manifest, indent=2), encoding="utf-8")
    (folder / "skills.py").write_text(textwrap.dedent(code), encoding="utf-8")
    return folder


def eventually(condition, seconds=30):
    """Wait for something that another process does."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return value
