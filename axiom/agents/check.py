"""Checking a manifest against the code that it names."""

import ast
import functools
import posixpath
import re
import unicodedata

import msgspec

from axiom.agents import providers
from axiom.agents.conform import hint
from axiom.agents.document import Document, Place
from axiom.agents.manifest import Manifest, Skill
from axiom.agents.modules import Function, Modules
from axiom.agents.problems import Problem, brief
from axiom.agents.signatures import argument, is_wrapped, parameters
from axiom.errors import AxiomError


class Checker:
    """Mistakes go to the document. What is odd, but runs, goes to `warnings`."""

    def __init__(self, document: Document, modules: Modules) -> None:
        self.warnings: list[Problem] = []
        self._document = document
        self._modules = modules
        self._files = {path.casefold(): path for path in sorted(modules.files) if path.endswith(".py")}

    def check(self, manifest: Manifest) -> Manifest:
        """Returns the manifest with each `module` spelt as its file is."""
        skills = {name: self._skill(("behaviour", "skills", name), s) for name, s in manifest.skills.items()}
        return msgspec.structs.replace(
            manifest, behaviour=msgspec.structs.replace(manifest.behaviour, skills=skills)
        )

    def _skill(self, place: Place, skill: Skill) -> Skill:
        if skill.tool:
            self._tool((*place, "tool"), skill.tool)
        if not skill.module or skill.tool is not None:
            return skill
        path = self._file((*place, "module"), skill.module)
        # Python reads identifiers in this form.
        name = unicodedata.normalize("NFKC", skill.function_name or "")
        if path and name:
            function = self._function((*place, "function-name"), path, name)
            if function and not is_wrapped(function) and self._document.is_sound((*place, "args")):
                self._arguments((*place, "args"), skill, function)
        return msgspec.structs.replace(skill, module=path, function_name=name)

    def _tool(self, place: Place, name: str) -> None:
        """Only a warning, since the tool may be installed after the agent is."""
        try:
            providers.find(name, self._installed)
        except AxiomError as error:
            self.warnings.append(self._document.problem(place, str(error)))

    @functools.cached_property
    def _installed(self) -> dict[str, list[providers.Published]]:
        return providers.catalogue()

    def _file(self, place: Place, module: str) -> str | None:
        path = posixpath.normpath(unicodedata.normalize("NFC", module.strip()).replace("\\", "/"))
        if re.match(r"\.\.(/|$)|/|~/|[A-Za-z]:", path):
            self._document.report(
                place, f"{brief(module)} leaves the bundle. Move the file in beside the manifest."
            )
            return None
        stem = path.replace(".", "/")
        for spelling in (path, f"{path}.py", f"{stem}.py", f"{stem}/__init__.py"):
            if found := self._files.get(spelling.casefold()):
                return found
        guess = hint(self._document, path, list(self._files.values())[:500])
        fix = guess or " Add it, and see that .axiomignore does not list it."
        self._document.report(place, f"The bundle has no Python file {brief(module)}.{fix}")
        return None

    def _function(self, place: Place, path: str, name: str) -> Function | None:
        node = self._modules.definition(path, name)
        bindings = self._modules.bindings(path)
        if node is None and "*" not in bindings and path not in self._modules.problems:
            functions = [known for known, value in bindings.items() if isinstance(value, Function)]
            fix = hint(self._document, name, functions) or " Define it at the top level of that file."
            self._document.report(place, f"{path} has no function {brief(name)}.{fix}")
        elif isinstance(node, ast.Import):
            self._document.report(place, f"{brief(name)} is a module that {path} imports. Name a function.")
        return node if isinstance(node, Function) else None

    def _arguments(self, place: Place, skill: Skill, function: Function) -> None:
        document, called = self._document, f"{function.name}()"
        real = {parameter.name: parameter for parameter in parameters(function)}
        declared = {item.name for item in skill.args or ()}
        unclaimed = [name for name in real if name not in declared]
        for at, item in enumerate(skill.args or ()):
            parameter = real.get(item.name)
            if not document.is_sound((*place, at, "name")):
                unclaimed = []
            elif parameter is None and function.args.kwarg is None:
                guess = hint(document, item.name, unclaimed)
                unclaimed = [name for name in unclaimed if repr(name) not in guess]
                fix = guess or " Delete the argument, or add the parameter."
                document.report((*place, at, "name"), f"{called} has no parameter {brief(item.name)}.{fix}")
            elif parameter is None:
                continue
            elif parameter.positional_only:
                document.report((*place, at), f"Arguments go by name, so delete the '/' from {called}.")
            elif not item.required and parameter.default is None:
                fix = "Give it one, or delete this key."
                document.report((*place, at, "required"), f"{called} has no default for {item.name!r}. {fix}")
            elif parameter.annotation and (stated := argument(parameter)):
                fits = stated.type == item.type or (stated.type, item.type) == ("<float>", "<int>")
                if not fits:
                    text = f"{called} expects {stated.type} for {item.name!r}, but will get {item.type}."
                    self.warnings.append(document.problem((*place, at, "type"), text))
        for name in unclaimed:
            if real[name].default is None:
                stated = argument(real[name])
                entry = f'{{"name": "{name}", "type": "{stated.type if stated else "<string>"}"}}'
                document.problems.append(document.problem(place, f"{called} needs {name!r}. Add {entry}."))
