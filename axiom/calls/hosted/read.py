"""Reading a tool's signature and docstring. The tool is made, but never called."""

import ast
import inspect
import os
import re
import sys
import typing
from collections.abc import Callable
from typing import Any

import msgspec.inspect as kinds

from axiom.agents import signatures
from axiom.agents.manifest import Argument, ArgumentType
from axiom.agents.tools import Signature
from axiom.calls.hosted.run import entry, load, plain
from axiom.contracts import ToolMetadata, tool_metadata
from runner.typed import annotation

_SCALARS: dict[type, ArgumentType] = {str: "<string>", int: "<int>", float: "<float>", bool: "<bool>"}
_TYPES: dict[ArgumentType, tuple[type, ...]] = {
    "<string>": (
        kinds.StrType,
        kinds.DateType,
        kinds.DateTimeType,
        kinds.TimeType,
        kinds.UUIDType,
        kinds.DecimalType,
        kinds.BytesType,
    ),
    "<int>": (kinds.IntType,),
    "<float>": (kinds.FloatType,),
    "<list>": (kinds.CollectionType, kinds.TupleType, kinds.NamedTupleType),
    "<struct>": (kinds.DictType, kinds.TypedDictType, kinds.DataclassType, kinds.StructType),
    "<bool>": (kinds.BoolType,),
}
_ARGS = r"^(?:Args|Arguments|Keyword Args|Keyword Arguments): *\n((?:[ \t].*\n?|\n)*)"


def describe(target: str) -> dict[str, Any]:
    """The signature, and the files of all modules that are now loaded."""
    signature = _signature(*entry(load(target)))
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    return {"signature": signature, "files": [file for file in files if isinstance(file, str)]}


def _signature(tool: object, function: Callable[..., Any]) -> Signature:
    every = inspect.signature(function).parameters.values()
    named = [
        each
        for each in every
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD) and each.name != "api"
    ]
    takes_more = any(each.kind is each.VAR_KEYWORD for each in every)
    doc = _docstring(tool, function)
    names = [each.name for each in named]
    # What a docstring lists under Args, beyond the signature, is what `**kwargs` is for.
    listed = dict(re.findall(r"^\s+([a-z_]\w*)(?: \((.*?)\))?:", "".join(re.findall(_ARGS, doc, re.M)), re.M))
    extras = [name for name in listed if takes_more and name not in (*names, "api", "kwargs")]
    summary, notes = _read_docstring(doc, names + extras)
    args, defaults, nullable = [], {}, []
    untyped: dict[str, list[ArgumentType]] = {}
    for each in named:
        required = each.default is each.empty
        hint = annotation(function, each)
        options = _options(type(each.default) if hint is Any and _tells_type(each) else hint)
        keys = _keys(options)
        marks = typing.get_args(hint)[1:] if typing.get_origin(hint) is typing.Annotated else ()
        texts = (mark if isinstance(mark, str) else getattr(mark, "description", None) for mark in marks)
        desc = next(filter(None, texts), notes.get(each.name) or None)
        if not keys:
            types = [_keys_of(one, False).get("type") for one in options if one != kinds.NoneType()]
            untyped[each.name] = taken = list(filter(None, types)) if all(types) else []
            keys = {"type": next((kind for kind in _TYPES if kind in taken), "<string>")}
        args.append(Argument(each.name, desc=desc, required=required, **keys))
        if each.default is not None and kinds.NoneType() in options:
            nullable.append(each.name)
        if not required and each.default is not None:
            defaults[each.name] = plain([each.default])[0]
    for name in filter(notes.get, extras):
        args.append(Argument(name, "<string>", desc=notes[name], required=False))
        # On a command line it is text, unless the docstring gives it another type.
        untyped[name] = ["<string>"] if listed[name][:3] in ("", "str") else []
    found = tool_metadata(tool)
    domain = str(found.domain) if found.domain else None
    metadata = ToolMetadata(found.expose_directly, domain, frozenset(map(str, found.tags)))
    return Signature(summary, doc, args, defaults, untyped, nullable, takes_more and not args, metadata)


def _docstring(tool: object, function: Callable[..., Any]) -> str:
    """Never an inherited one, which would describe tools in general."""
    own = (getattr(function, "func", function).__doc__, tool.__doc__, getattr(tool, "agent_hint", None))
    return inspect.cleandoc(next((text for text in own if isinstance(text, str) and text.strip()), ""))


def _read_docstring(doc: str, names: list[str]) -> tuple[str, dict[str, str]]:
    """By the reader that `--create` uses, which takes a syntax tree."""
    function = ast.parse("def tool(): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    function.args.args = [ast.arg(name) for name in names]
    function.body = [ast.Expr(ast.Constant("\n" + doc))]
    return signatures.describe(function)


def _tells_type(parameter: inspect.Parameter) -> bool:
    return parameter.annotation is parameter.empty and type(parameter.default) in (*_SCALARS, list, dict)


def _options(hint: Any) -> list[kinds.Type]:
    try:
        return _members(kinds.type_info(hint))
    except (TypeError, NameError):
        # msgspec refuses a union whose members JSON cannot tell apart, such as `str | Path`.
        is_union = "Union" in str(typing.get_origin(hint))
        parts = typing.get_args(hint) if is_union else ()
        return [option for part in parts for option in _options(part)] or [kinds.AnyType()]


def _members(kind: kinds.Type) -> list[kinds.Type]:
    if isinstance(kind, kinds.Metadata):
        return _members(kind.type)
    if isinstance(kind, kinds.UnionType):
        return [member for each in kind.types for member in _members(each)]
    return [kind]


def _keys(options: list[kinds.Type], is_item: bool = False) -> dict[str, Any]:
    """The `type`, and any `items` and `choices`, that hold for all the options. Nothing if there is none."""
    found = [_keys_of(each, is_item) for each in options if is_item or each != kinds.NoneType()]
    types = {keys.get("type") for keys in found}
    if types == {"<int>", "<float>"}:
        return {"type": "<float>"}
    if len(types) != 1 or None in types:
        return {}
    return found[0] if len(found) == 1 else {"type": types.pop()}


def _keys_of(kind: kinds.Type, is_item: bool) -> dict[str, Any]:
    if isinstance(kind, kinds.LiteralType | kinds.EnumType):
        values = list(kind.values) if isinstance(kind, kinds.LiteralType) else [m.value for m in kind.cls]
        types = {_SCALARS.get(type(value)) for value in values}
        return {"type": types.pop(), "choices": values} if len(types) == 1 and None not in types else {}
    if isinstance(kind, kinds.CollectionType) and not is_item:
        item = _keys(_members(kind.item_type), is_item=True)
        return {"type": "<list>", "items": item.get("type"), "choices": item.get("choices")}
    if isinstance(kind, kinds.CustomType):
        cls = typing.get_origin(kind.cls) or kind.cls
        if isinstance(cls, type) and issubclass(cls, os.PathLike | str):
            return {"type": "<string>"}
        return {"type": "<struct>"} if hasattr(cls, "model_validate") else {}
    return next(({"type": name} for name, classes in _TYPES.items() if isinstance(kind, classes)), {})
