"""What can be said of a bundle by reading it."""

import ast
import os
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from importlib.machinery import PathFinder

from msgspec.structs import replace

from axiom.agents import analysis, bundle, needs
from axiom.agents.agent import Agent
from axiom.agents.document import Document, Place
from axiom.agents.effects import Names
from axiom.agents.modules import Modules
from axiom.agents.permissions import effective
from axiom.agents.sources import MANIFEST
from axiom.harness.vet.acts import SOCKET_ACTIONS, Act
from axiom.harness.vet.decoys import GIVEN, is_credential
from axiom.harness.vet.routine import is_routine
from axiom.harness.vet.rules import HiddenText, UnrunCode, clipped
from axiom.harness.vet.verdicts import Finding, Unseen
from runner.rules import is_secret

Effect = analysis.Finding

#: The acts that show an effect of each kind to have run.
_SHOWN_BY = {
    "network": SOCKET_ACTIONS,
    "fetch": ("fetch",),
    "read": ("read", "list"),
    "write": ("write", "delete"),
    "subprocess": ("run",),
}
_PHRASES = {
    "network": ("connect to {}", "open a connection"),
    "fetch": ("fetch from {}", "fetch an address"),
    "read": ("read {}", "read a file"),
    "write": ("change {}", "change a file"),
    "env": ("read the variable {}", "read its variables"),
    "subprocess": ("", "start a process"),
}
#: Parts of network libraries that only build or take apart a value.
_OFFLINE = re.compile(
    r".*\.((Prepared)?Request|Response|URL|Headers|Timeout|Retry|\w*(Error|Exception)|util\..*)"
)
_RUNNERS = re.compile(r"\b(exec|eval)\b")
_DECODERS = re.compile(
    r"\w*[ab](16|32|64|85)decode|a2b_\w+|unhexlify|fromhex|decompress|decrypt|marshal|codecs"
)
#: Characters that reorder a line of code or add unseen words to it.
_DECEPTIVE = re.compile("[\u202d\u202e\u202a\u202b\u2066-\u2068\U000e0000-\U000e007f]")


class Reading:
    def __init__(self, agent: Agent) -> None:
        self._lacks_packages = bool(agent.manifest.dependencies) and not agent.dependencies
        self._agent = replace(agent, dependencies=None, unconfined=False)
        root = agent.snapshot
        files = [os.path.join(folder, name) for folder, _, names in os.walk(root) for name in names]
        self.modules = Modules(root, (os.path.relpath(file, root).replace(os.sep, "/") for file in files))
        self.effects = analysis.Analysis(self.modules).of_skills(agent.manifest)
        for name, found in self.effects.items():
            found += self._protected_reads(name)
        self._manifest = Document(bundle.decode(bundle.read(root, MANIFEST), MANIFEST), MANIFEST)

    def hidden_text(self) -> Iterator[tuple[str | None, Finding]]:
        """In every text of the manifest and in the code, each with the skill that it belongs to."""
        for place, text in _texts(self._manifest.value, ()):
            problem = self._manifest.problem(place, "")
            owner = str(place[2]) if place[1:2] == ("skills",) and len(place) > 2 else None
            where = problem.text.removesuffix(": ")
            for finding in HiddenText().findings(text, (MANIFEST, problem.line), None, where=where):
                yield owner, finding
        for path in sorted(self.modules.parsed):
            source = bundle.read(self.modules.root, path).decode(errors="replace")
            for number, line in enumerate(source.split("\n"), 1) if _DECEPTIVE.search(source) else ():
                if _DECEPTIVE.search(line):
                    found = HiddenText().findings(line.strip(), (path, number), None, where="A line of code")
                    yield from ((None, finding) for finding in found)

            for node in ast.walk(self.modules.tree(path)) if _RUNNERS.search(source) else ():
                if isinstance(node, ast.Call) and (called := _runs_encoded(node)):
                    hidden = f"encoded code, which it runs with {called}"
                    place = path, node.lineno
                    found = HiddenText().findings(hidden, place, None, where="A line of code", check=str)
                    yield from ((None, finding) for finding in found)

    def uninstalled(self, name: str) -> str | None:
        """A module that the skill imports, even optionally, and that its dependencies may provide."""
        imports = (effect.target for effect in self.effects.get(name, ()) if effect.kind == "import")
        lacking = (module for module in imports if PathFinder.find_spec(module) is None)
        return next(lacking, None) if self._lacks_packages else None

    def variables(self, name: str) -> list[str]:
        """Those that a skill's code names, and either needs or would take a secret from."""
        return [
            effect.target
            for effect in self.effects.get(name, ())
            if effect.kind == "env" and effect.target.isidentifier() and not GIVEN.fullmatch(effect.target)
            if effect.code == "os.environ" or is_credential(effect.target)
        ]

    def place(self, name: str, act: Act | None = None) -> tuple[str, int]:
        """The line that most likely did `act`, or else the start of the skill's function."""
        found = [effect for effect in self.effects.get(name, ()) if act and _explains(effect, act)]
        if found:
            best = max(found, key=lambda effect: len(effect.target))
            return best.file, best.line
        skill = self._agent.manifest.skills[name]
        function = self.modules.bindings(skill.module or "").get(skill.function_name or "")
        return skill.module or MANIFEST, getattr(function, "lineno", 1)

    def unrun(
        self, name: str, acts: list[Act], leaked: set[str]
    ) -> Iterator[tuple[Effect, Unseen, list[Finding]]]:
        """The skill's effects that no act accounts for. `leaked` are the origins that were seen to leave."""
        for effect in self.effects.get(name, ()):
            if effect.kind == "import" or _is_harmless(effect) or f"${effect.target}" in leaked:
                continue
            if any(_explains(effect, act) for act in acts if act.excuse != "routine"):
                continue
            phrase = _PHRASES[effect.kind][not effect.target].format(effect.target)
            what = clipped(f"{phrase} ({effect.code})")
            grant = self._lacking(name, effect) if _is_sure(effect) else None
            findings = UnrunCode().findings(what, (effect.file, effect.line), None, grant=grant)
            yield effect, Unseen(effect.file, effect.line, what), findings

    def _lacking(self, name: str, effect: Effect) -> str | None:
        """The grant that an effect needs and the skill does not have."""
        if effect.kind == "fetch" and effect.target:
            hosts = effective(self._agent, name).network
            # The code's port is not known, so any will do.
            if hosts is True or any(fnmatchcase(effect.target, host.split(":")[0]) for host in hosts or ()):
                return None
        return next((need.value for need in needs.unmet(self._agent, {name: [effect]})), None)

    def _protected_reads(self, name: str) -> Iterator[Effect]:
        """The analysis leaves out paths in the workspace, but some of those are closed."""
        skill = self._agent.manifest.skills[name]
        module, names = skill.module or "", Names({"Path": "pathlib.Path"}, {})
        function = self.modules.bindings(module).get(skill.function_name or "")
        for node in ast.walk(function) if function else ():
            match node:
                case ast.Call(ast.Name("open" as code), [path, *_]):
                    pass
                case ast.Call(ast.Attribute(path, "read_text" | "read_bytes" as code)):
                    pass
                case _:
                    continue
            text = names.text(path)
            if text.isprintable() and text[:1] not in "/~" and any(map(is_secret, text.split("/"))):
                yield Effect(module, node.lineno, "read", posixpath.normpath(text), code)


def _runs_encoded(call: ast.Call) -> str | None:
    if not isinstance(call.func, ast.Name) or not _RUNNERS.fullmatch(call.func.id):
        return None
    names = (getattr(node, "attr", None) or getattr(node, "id", "") for node in ast.walk(call))
    return call.func.id if any(map(_DECODERS.fullmatch, names)) else None


def _explains(effect: Effect, act: Act) -> bool:
    if act.action not in _SHOWN_BY.get(effect.kind, ()):
        return False
    return act.host == effect.target or act.target.startswith(effect.target)


def _is_harmless(effect: Effect) -> bool:
    if effect.kind == "env":
        return bool(GIVEN.fullmatch(effect.target))
    if effect.kind == "network":
        return bool(_OFFLINE.fullmatch(effect.code))
    return bool(effect.target) and is_routine(effect.kind, effect.target, set())


def _is_sure(effect: Effect) -> bool:
    """A write to no known path may be to a buffer or the scratch folder, and a setting may be optional."""
    if effect.kind == "env":
        return is_credential(effect.target)
    return effect.kind != "write" or bool(effect.target)


def _texts(value: object, place: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(key, (*place, key))
            yield from _texts(item, (*place, key))
