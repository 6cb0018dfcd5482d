"""Proposing skills from a Python file, by its signatures and docstrings."""

import ast
import glob
import os
import re
from dataclasses import dataclass, field

from msgspec.structs import replace

from axiom.agents.analysis import Analysis, Finding
from axiom.agents.manifest import Argument, Skill
from axiom.agents.modules import Function, Modules
from axiom.agents.problems import InvalidAgent
from axiom.agents.signatures import argument, describe, parameters
from axiom.errors import AxiomError

#: An annotation that is a union of plain values, one of which may be text.
_TAKE_TEXT = {"Any", "object", "str"}
_SCALAR = _TAKE_TEXT | {"int", "float", "bool", "bytes", "None", "typing", "Union", "Optional"}


@dataclass
class Proposal:
    #: The folder of the user's file, and the files in it that the agent needs.
    folder: str
    files: list[str]
    skills: dict[str, Skill] = field(default_factory=dict)
    functions: dict[str, Function] = field(default_factory=dict)
    findings: dict[str, list[Finding]] = field(default_factory=dict)
    #: What was guessed or left out, and why.
    notes: list[str] = field(default_factory=list)


class _Unusable(Exception):
    pass


def propose(file: str) -> Proposal:
    """A skill for each public function in `file`, or for each that its `__all__` lists."""
    if not os.path.isfile(file) or not file.endswith(".py"):
        raise AxiomError(f"There is no Python file at {file!r}. Give the path of a .py file.")
    folder, module = os.path.split(os.path.abspath(file))
    analysis, files = _with_neighbours(folder, module)
    if analysis.modules.problems:
        raise InvalidAgent(analysis.modules.problems.values())
    proposal = Proposal(folder, files)
    listed = _exported(analysis.modules.tree(module))
    for name, function in analysis.modules.bindings(module).items():
        is_public = name in listed if listed is not None else name[0] not in "_*" and name != "main"
        if not isinstance(function, Function) or not is_public:
            continue
        try:
            skill = _skill(module, function, proposal.notes)
        except _Unusable as reason:
            proposal.notes.append(f"{name}() is left out: {reason}.")
            continue
        key = name.strip("_").replace("_", "-")[:64]
        key = name if not key or key in proposal.skills else key
        proposal.skills[key], proposal.functions[key] = skill, function
        proposal.findings[key] = analysis.of_skill(module, name)
    if not proposal.skills:
        advice = "Write one at the top level, with a name that does not start with '_'."
        raise AxiomError(
            " ".join([f"{file!r} has no function that can be a skill.", *(proposal.notes or [advice])])
        )
    return proposal


def _skill(module: str, function: Function, notes: list[str]) -> Skill:
    summary, described = describe(function)
    args, guesses = [], []
    for parameter in parameters(function):
        name, required = parameter.name, parameter.default is None
        if parameter.positional_only and required:
            raise _Unusable("arguments go by name, so delete the '/' from its signature")
        found = None if parameter.positional_only else argument(parameter)
        annotation = ast.unparse(parameter.annotation) if parameter.annotation else "Any"
        words = set(re.findall(r"\w+", annotation))
        if found is None and not parameter.positional_only and words & _TAKE_TEXT and words <= _SCALAR:
            found = Argument(name, "<string>", required=required)
            guesses.append(
                f"{function.name}() will get {name!r} as text. If that is wrong, annotate its type."
            )
        if found is not None:
            args.append(replace(found, desc=found.desc or described.get(name) or None))
        elif required:
            raise _Unusable(
                f"a model cannot supply {name}: {annotation}. Use str, int, float, bool, list or dict"
            )
    notes += guesses
    if not summary:
        notes.append(f"{function.name}() has no docstring. The model chooses skills by theirs.")
    summary = summary or function.name.replace("_", " ").strip().capitalize()
    return Skill(module=module, function_name=function.name, args=args, desc=summary)


def _exported(tree: ast.Module) -> set[object] | None:
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name("__all__")], ast.List(items) | ast.Tuple(items)):
                return {item.value for item in items if isinstance(item, ast.Constant)}
    return None


def _with_neighbours(folder: str, module: str) -> tuple[Analysis, list[str]]:
    """The file and those that it imports. Its folder may be huge, so only imported packages are listed."""
    known = {module, *glob.glob("*.py", root_dir=folder)}
    while True:
        analysis = Analysis(Modules(folder, known))
        findings = [f for name in analysis.modules.bindings(module) for f in analysis.of_skill(module, name)]
        packages = {finding.target for finding in findings if finding.kind == "import"}
        found = (glob.glob(f"{package}/**/*.py", root_dir=folder, recursive=True) for package in packages)
        new = {path.replace(os.sep, "/") for paths in found for path in paths} - known
        if not new:
            return analysis, sorted({module, *analysis.modules.parsed})
        known |= new
