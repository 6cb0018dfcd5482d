"""Reading a function's parameters and docstring as a skill's arguments and description."""

import ast
import re
from dataclasses import dataclass
from typing import Any

from axiom.agents.manifest import Argument, ArgumentType
from axiom.agents.modules import Function

_TYPES: dict[str, ArgumentType] = {
    **dict.fromkeys(["str", "path", "purepath", "pathlike", "date", "datetime"], "<string>"),
    "int": "<int>",
    "float": "<float>",
    "bool": "<bool>",
    **dict.fromkeys(["dict", "mapping", "mutablemapping"], "<struct>"),
    **dict.fromkeys(["list", "sequence", "iterable", "collection", "tuple", "set", "frozenset"], "<list>"),
}
_HARMLESS_DECORATORS = {"cache", "lru_cache", "staticmethod"}
_SECTION = re.compile(
    r"^ *(:(param|returns?|raises|type)\b"
    r"|(Args|Arguments|Parameters|Returns|Raises|Examples?)(: *$|\n *---))",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: ast.expr | None
    default: ast.expr | None
    positional_only: bool


def parameters(function: Function) -> list[Parameter]:
    """Those that a manifest would declare: all but `api`, `*args` and `**kwargs`."""
    args = function.args
    positional = args.posonlyargs + args.args
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults + args.kw_defaults
    return [
        Parameter(arg.arg, arg.annotation, default, at < len(args.posonlyargs))
        for at, (arg, default) in enumerate(zip(positional + args.kwonlyargs, defaults, strict=True))
        if arg.arg != "api"
    ]


def is_wrapped(function: Function) -> bool:
    """Whether a decorator may have given the function other parameters."""
    used = (node.func if isinstance(node, ast.Call) else node for node in function.decorator_list)
    return any(_name(node) not in _HARMLESS_DECORATORS for node in used)


def argument(parameter: Parameter) -> Argument | None:
    """The manifest's entry for a parameter, by its annotation or else its default. None if neither tells."""
    keys = _keys(parameter.annotation)
    if not keys and parameter.annotation is None and parameter.default is not None:
        keys = _keys(ast.Name(type(_literal(parameter.default)).__name__))
    return Argument(parameter.name, required=parameter.default is None, **keys) if keys else None


def describe(function: Function) -> tuple[str, dict[str, str]]:
    """The docstring's first paragraph, and its words on each parameter in Google, Sphinx or NumPy style."""
    text = (ast.get_docstring(function) or "").encode(errors="replace").decode()
    section = _SECTION.search(text)
    start = section.start() if section else len(text)
    names = {parameter.name for parameter in parameters(function)}
    notes: dict[str, list[str]] = {}
    current, indent = None, 0
    is_numpy = bool(section and section[0].endswith("---"))
    for line in text[start:].splitlines():
        depth = len(line) - len(line.lstrip())
        found = re.match(r":param (?:[^:]* )?(\w+):(.*)|(\w+) ?(?:\([^:]*\))?(?::(.*)|$)", line.strip())
        name = found and (found[1] or found[3])
        if current and line.strip() and depth > indent:
            notes[current].append(line)
        elif found and name in names and name not in notes:
            current, indent = name, depth
            notes[name] = [] if is_numpy else [found[2] or found[4] or ""]
        else:
            current = None
    summary = re.split(r"\n\s*\n", text[:start].strip())[0]
    return " ".join(summary.split()), {
        name: " ".join(" ".join(lines).split()) for name, lines in notes.items()
    }


def _keys(node: ast.expr | None, depth: int = 0) -> dict[str, Any]:
    """The `type`, and any `items`, `choices` or `desc`, that an annotation states."""
    if node is None or depth > 8:
        return {}
    inner: list[ast.expr] = []
    name = _name(node)
    match node:
        case ast.Constant(str(text)):
            try:
                return _keys(ast.parse(text[:200].strip(), mode="eval").body, depth + 1)
            except (SyntaxError, ValueError):
                return {}
        case ast.BinOp(left, ast.BitOr(), right):
            name, inner = "union", [left, right]
        case ast.Subscript(outer, index):
            name, inner = _name(outer), index.elts if isinstance(index, ast.Tuple) else [index]
    if name in ("union", "optional"):
        options = [_keys(item, depth + 1) for item in inner if getattr(item, "value", 0) is not None]
        if sorted(option.get("type", "") for option in options) == ["<float>", "<int>"]:
            return {"type": "<float>"}
        return options[0] if options and all(option == options[0] for option in options) else {}
    if name == "annotated" and inner:
        keys = _keys(inner[0], depth + 1)
        notes = [note for note in map(_literal, inner[1:]) if isinstance(note, str)]
        return {**keys, "desc": notes[0]} if keys and notes else keys
    if name == "literal":
        choices = [choice for choice in map(_literal, inner) if choice is not None]
        kinds = {type(choice).__name__ for choice in choices}
        is_uniform = len(kinds) == 1 and kinds <= {"str", "int", "float", "bool"}
        return {"type": _TYPES[kinds.pop()], "choices": choices} if is_uniform else {}
    if _TYPES.get(name) == "<list>" and inner:
        items = {_keys(item, depth + 1).get("type") for item in inner if _literal(item) is not ...}
        return {"type": "<list>", "items": items.pop() if len(items) == 1 else None}
    return {"type": _TYPES[name]} if name in _TYPES else {}


def _name(node: ast.expr) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", "")).lower()


def _literal(node: ast.expr) -> object:
    """A constant's value, or an empty list or dict for a display of one."""
    match node:
        case ast.Constant(value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
        case ast.List() | ast.Tuple():
            return []
        case ast.Dict():
            return {}
    return None
