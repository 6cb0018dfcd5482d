"""A bundle's Python files, parsed and never run."""

import ast
import posixpath
import warnings
from collections.abc import Iterable, Iterator

from axiom.agents import bundle
from axiom.agents.problems import Problem
from axiom.errors import AxiomError

#: All the code that the skills import. Its syntax trees take about a hundred times as much memory.
MAX_CODE = 16 * 2**20

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Modules:
    """`files` are paths under `root`, with forward slashes. Each is parsed once, when first asked for."""

    def __init__(self, root: str, files: Iterable[str]) -> None:
        self.root = root
        self.files = frozenset(files)
        #: Why a file that was asked for could not be parsed.
        self.problems: dict[str, Problem] = {}
        self.parsed: dict[str, ast.Module] = {}
        self._size = 0
        self._bindings: dict[str, dict[str, ast.AST]] = {}
        self._importable = {
            "/".join(parts[:end]).removesuffix(".py")
            for parts in (path.split("/") for path in self.files if path.endswith(".py"))
            for end in range(1, len(parts) + 1)
        } | {path.partition(".")[0] for path in self.files if path.endswith((".so", ".pyd"))}

    def tree(self, path: str) -> ast.Module:
        """The file's syntax. One that cannot be parsed is empty, and is in `problems`."""
        if path not in self.parsed:
            self.parsed[path] = ast.Module([], [])
            try:
                if self._size <= MAX_CODE:
                    self.parsed[path] = parse(self._read(path), path)
            except SyntaxError as error:
                fix = " Save the file as UTF-8." if _is_encoding(error) else ""
                self.problems[path] = Problem(path, error.lineno or 1, f"Syntax error: {error.msg}.{fix}")
            except AxiomError as error:
                self.problems[path] = Problem(path, 1, str(error))
        return self.parsed[path]

    def _read(self, path: str) -> bytes:
        source = bundle.read(self.root, path)
        self._size += len(source)
        if self._size > MAX_CODE:
            raise AxiomError(
                f"The code passes {MAX_CODE // 2**20} MB here. List libraries in 'dependencies'."
            )
        return source

    def bindings(self, path: str) -> dict[str, ast.AST]:
        """The node that last gives each top-level name its value. "*" stands for unknown names."""
        if path not in self._bindings:
            self._bindings[path] = dict(_bindings(self.tree(path)))
        return self._bindings[path]

    def imported(self, importer: str, name: str, level: int = 0, beside: str = "") -> list[str] | None:
        """The files that importing `name` runs, or None if it is not in the bundle.

        As in a worker, the search covers `beside` (the folder of the skill's module) and the bundle's root.
        """
        parts = name.split(".") if name else []
        bases = ["/".join(importer.split("/")[:-level])] if level else [beside, ""]
        for base in bases:
            if level or posixpath.join(base, parts[0]) in self._importable:
                stems = [
                    posixpath.join(base, *parts[:end]) for end in range(0 if level else 1, len(parts) + 1)
                ]
                found = (
                    file for stem in stems for file in (posixpath.join(stem, "__init__.py"), f"{stem}.py")
                )
                return [file for file in found if file in self.files]
        return None

    def definition(self, path: str, name: str) -> ast.AST | None:
        """What `name` is in this file, following imports within the bundle."""
        beside = posixpath.dirname(path)
        node = self.bindings(path).get(name)
        for _ in range(10):
            if not isinstance(node, ast.ImportFrom):
                break
            name = next(alias.name for alias in node.names if (alias.asname or alias.name) == name)
            files = self.imported(path, node.module or "", node.level, beside)
            if not files or name not in self.bindings(files[-1]):
                break
            path = files[-1]
            node = self.bindings(path)[name]
        return node


def parse(source: bytes, path: str) -> ast.Module:
    """Raises SyntaxError for whatever would keep Python from loading the file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            # Only the compiler notices mistakes such as a `return` outside a function. Its output is dropped.
            compile(source, path, "exec", dont_inherit=True)
            return ast.parse(source, path)
    except (RecursionError, MemoryError):
        raise SyntaxError("the code is nested too deeply") from None
    except ValueError as error:
        raise SyntaxError(str(error)) from None


def _is_encoding(error: SyntaxError) -> bool:
    return any(word in error.msg for word in ("null bytes", "'utf-8' codec", "Non-UTF-8"))


def _bindings(tree: ast.Module) -> Iterator[tuple[str, ast.AST]]:
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, Function | ast.ClassDef):
            yield "*" if node.name == "__getattr__" else node.name, node
        elif isinstance(node, ast.Import | ast.ImportFrom):
            yield from ((alias.asname or alias.name.partition(".")[0], node) for alias in node.names)
        elif isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Store):
                yield node.id, node
            elif node.id in ("globals", "exec", "setattr"):
                yield "*", node
        elif not is_dormant(node):
            pending += reversed(list(ast.iter_child_nodes(node)))


def is_dormant(node: ast.AST) -> bool:
    """Whether this is a block that importing the file does not run."""
    match node:
        case ast.If(test=ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING"), orelse=[]):
            return True
        case ast.If(
            test=ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), orelse=[]
        ):
            return True
    return False
