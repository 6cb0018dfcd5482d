"""Running a few lines of Python as a skill, in a real worker."""

import textwrap

import msgspec

from axiom.agents.agent import Agent
from axiom.agents.manifest import Manifest
from axiom.calls.skills import Skills, direct

SKILL = """
import ctypes, os, sys

if sys.platform == "linux":
    libc = ctypes.CDLL(None, use_errno=True)
    libc.syscall.restype = ctypes.c_long
state = {}

def raw(number, *args):
    result = libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in (number, *args)))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result

def run(code, names, api):
    scope = {**globals(), **names, "api": api}
    exec(code, scope)
    return scope.get("result")
"""


class Box:
    """An agent with one skill, which runs the lines that it is given and returns their `result`."""

    def __init__(self, folder, *, code=SKILL, safe=False, agent=None, skill=None, **options):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "skills.py").write_text(textwrap.dedent(code), encoding="utf-8")
        entry = {
            "module": "skills.py",
            "function-name": "run",
            "args": [{"name": "code", "type": "<string>"}, {"name": "names", "type": "<struct>"}],
            "permissions": options.pop("permissions", {}),
            "limits": options.pop("limits", {}),
            **(skill or {}),
        }
        manifest = {
            "name": "Box",
            "version": "1",
            "model": {"name": "none"},
            "behaviour": {"skills": {"run": entry}},
            "safe": ["run"] if safe else [],
        }
        self.folder = folder
        built = Agent("Box", "box", msgspec.convert(manifest, Manifest), str(folder), **(agent or {}))
        self.skills = Skills(built, **options)

    def run(self, code, *, fresh=False, cancel=None, **names):
        names = {key: str(value) if hasattr(value, "__fspath__") else value for key, value in names.items()}
        args = {"code": textwrap.dedent(code), "names": names}
        return self.skills.call("run", args, approve=direct, fresh=fresh, cancel=cancel)

    def value(self, code, **names):
        outcome = self.run(code, **names)
        assert outcome.status == "complete", f"{outcome.reason}\n{outcome.traceback}\n{outcome.output}"
        return outcome.value

    def refusal(self, code, **names):
        outcome = self.run(code, **names)
        assert outcome.status == "failed", outcome
        assert "PermissionError" in outcome.reason, outcome.reason
        return outcome
