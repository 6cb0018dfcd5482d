"""The packages, hosts, variables, files and programs that an agent's code uses, found by parsing it."""

import ast
import posixpath
import sys
from collections import ChainMap, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from axiom.agents.effects import Kind, Names, effects
from axiom.agents.manifest import Manifest
from axiom.agents.modules import Function, Modules, is_dormant


@dataclass(frozen=True, order=True)
class Finding:
    file: str
    line: int
    kind: Kind
    #: The package, variable, host or path outside the workspace, where the code spells it out.
    target: str
    #: The call or statement, such as "requests.get".
    code: str
    #: An import that the code is ready to do without.
    optional: bool = False


@dataclass
class _Scope:
    """A top-level function or class, or (under the name "") what importing the file runs."""

    findings: list[Finding] = field(default_factory=list)
    imports: list[tuple[ast.Import | ast.ImportFrom, bool]] = field(default_factory=list)
    #: The names that it uses from its own file, and from others.
    local: set[str] = field(default_factory=set)
    foreign: set[str] = field(default_factory=set)


@dataclass
class _Reach:
    """The scopes that some code can come to run."""

    seen: set[tuple[str, str]] = field(default_factory=set)
    #: The names that they use from other files, and the imported files that define each name.
    wanted: set[str] = field(default_factory=set)
    owners: dict[str, tuple[str, ...]] = field(default_factory=dict)
    findings: set[Finding] = field(default_factory=set)

    def copy(self) -> "_Reach":
        return _Reach(self.seen.copy(), self.wanted.copy(), self.owners.copy(), self.findings.copy())


class Analysis:
    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self._scopes: dict[str, dict[str, _Scope]] = {}
        self._imported = "", _Reach()

    def of_skills(self, manifest: Manifest) -> dict[str, list[Finding]]:
        """The findings of each skill whose code is in the bundle."""
        return {
            name: self.of_skill(skill.module, skill.function_name or "")
            for name, skill in manifest.skills.items()
            if skill.module and skill.tool is None
        }

    def of_skill(self, path: str, function: str) -> list[Finding]:
        """What importing `path` and calling `function` may do, through any helper in the bundle."""
        beside = posixpath.dirname(path)
        # Skills that share a module share the work of following its imports.
        if self._imported[0] != path:
            parents = self.modules.imported(path, beside.replace("/", ".")) if beside else None
            self._imported = (
                path,
                self._follow(_Reach(), [(file, "") for file in (*(parents or ()), path)], beside),
            )
        reach = self._imported[1].copy()
        # The module may have imported the function, under another name.
        name = getattr(self.modules.definition(path, function), "name", function)
        is_here = function in self._of(path)
        start = [(path, function)] if is_here else [(file, name) for file in reach.owners.get(name, ())]
        return sorted(self._follow(reach, start, beside).findings)

    def _follow(self, reach: _Reach, pending: list[tuple[str, str]], beside: str) -> _Reach:
        """Add these scopes and all that they use. A name from another file matches in every imported one."""
        while pending:
            file, name = key = pending.pop()
            if key in reach.seen:
                continue
            reach.seen.add(key)
            scopes = self._of(file)
            scope = scopes[name]
            if not name:
                for defined in filter(None, scopes):
                    reach.owners[defined] = (*reach.owners.get(defined, ()), file)
                pending += [(file, defined) for defined in reach.wanted & scopes.keys()]
            pending += [(file, used) for used in scope.local]
            pending += [
                (owner, used) for used in scope.foreign - reach.wanted for owner in reach.owners.get(used, ())
            ]
            reach.wanted |= scope.foreign
            reach.findings.update(scope.findings)
            for found in self._imports(file, scope, beside):
                if isinstance(found, Finding):
                    reach.findings.add(found)
                else:
                    pending.append((found, ""))
        return reach

    def _imports(self, path: str, scope: _Scope, beside: str) -> Iterator[str | Finding]:
        """Each file of the bundle, and each outside package, that a scope imports."""
        for node, optional in scope.imports:
            for alias in node.names:
                is_from = isinstance(node, ast.ImportFrom)
                name = ".".join(filter(None, [getattr(node, "module", None), alias.name]))
                files = self.modules.imported(path, name, getattr(node, "level", 0), beside)
                top = name.partition(".")[0]
                if files is not None:
                    yield from files
                elif top not in sys.stdlib_module_names and top != "__main__":
                    code = (
                        f"from {name.rpartition('.')[0]} import {alias.name}" if is_from else f"import {name}"
                    )
                    yield Finding(path, node.lineno, "import", top, code, optional)

    def _of(self, path: str) -> dict[str, _Scope]:
        if path not in self._scopes:
            self._scopes[path] = _read(path, self.modules.tree(path))
        return self._scopes[path]


def _read(path: str, tree: ast.Module) -> dict[str, _Scope]:
    nodes: dict[str, list[ast.AST]] = defaultdict(list, {"": []})
    scopes: dict[str, _Scope] = defaultdict(_Scope, {"": _Scope()})
    values: dict[str, dict[str, ast.expr]] = defaultdict(dict)
    imports: dict[str, str] = {}
    pending: list[tuple[ast.AST, str, bool]] = [(tree, "", False)]
    while pending:
        node, owner, optional = pending.pop()
        if is_dormant(node):
            continue
        if not owner and isinstance(node, Function | ast.ClassDef):
            owner = node.name
        scope = scopes[owner]
        match node:
            case ast.Import(aliases):
                for alias in aliases:
                    top = alias.name.partition(".")[0]
                    imports[alias.asname or top] = alias.name if alias.asname else top
                scope.imports.append((node, optional))
            case ast.ImportFrom(module, aliases):
                imports |= {a.asname or a.name: f"{module or ''}.{a.name}" for a in aliases}
                scope.imports.append((node, optional))
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                values[owner][name] = value
            case ast.withitem(value, ast.Name(name)):
                values[owner][name] = value
            case ast.Name() | ast.Attribute() | ast.Call() | ast.Subscript() | ast.Compare():
                nodes[owner].append(node)
        optional = optional or _guards_imports(node)
        pending += [(child, owner, optional) for child in ast.iter_child_nodes(node)]
    for owner, found in nodes.items():
        scope, names = scopes[owner], Names(imports, ChainMap(values[owner], values[""]))
        for node in found:
            if isinstance(node, ast.Name) and node.id not in imports:
                if node.id in scopes:
                    scope.local.add(node.id)
                elif "*" in imports:
                    scope.foreign.add(node.id)
            elif isinstance(node, ast.Name | ast.Attribute):
                if names.is_imported(node):
                    scope.foreign.add(names.dotted(node).rpartition(".")[2])
            elif isinstance(node, ast.expr):
                scope.findings += [Finding(path, node.lineno, *effect) for effect in effects(node, names)]
    return dict(scopes)


def _guards_imports(node: ast.AST) -> bool:
    if isinstance(node, ast.If):
        tested = {getattr(part, "attr", None) for part in ast.walk(node.test)}
        return bool(tested & {"platform", "system", "name", "version_info"})
    handlers = node.handlers if isinstance(node, ast.Try) else []
    return any(
        {"ImportError", "ModuleNotFoundError"}
        & {getattr(part, "id", None) for part in ast.walk(handler.type)}
        and not any(isinstance(part, ast.Raise | ast.Return) for part in ast.walk(handler))
        for handler in handlers
        if handler.type is not None
    )
