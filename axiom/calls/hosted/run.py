"""Calling a tool: its JSON arguments become the annotated types, and its result becomes JSON."""

import inspect
import json
import typing
from collections.abc import Awaitable, Callable
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import msgspec

from runner.typed import annotation, typed

FIELDS = ("success", "data", "error", "hint", "text")


def load(target: str) -> object:
    """The object that an entry point names."""
    module, _, path = target.partition(":")
    found: object = import_module(module)
    for name in filter(None, path.split(".")):
        found = getattr(found, name)
    return found


def entry(found: object) -> tuple[object, Callable[..., Any]]:
    """The tool that a class, instance or function stands for, and what to call."""
    tool = found() if isinstance(found, type) else found
    function = getattr(tool, "execute", tool)
    if not callable(function):
        raise TypeError(f"a tool is a function or has an execute method, unlike this {type(tool).__name__}")
    return tool, function


def bind(target: str) -> Callable[..., Any]:
    """The function that the worker calls."""
    _, function = entry(load(target))
    parameters = inspect.signature(function).parameters
    hints = {name: annotation(function, each) for name, each in parameters.items() if not _is_starred(each)}
    by_position = [each for each in parameters.values() if each.kind is each.POSITIONAL_ONLY]

    def call(*, api: object, **given: Any) -> Any:
        args = {name: typed(name, value, hints.get(name, Any)) for name, value in given.items()}
        if "api" in parameters:
            args["api"] = api
        value = function(*[args.pop(each.name, each.default) for each in by_position], **args)
        return _later(value) if inspect.isawaitable(value) else plain(value)

    return call


def plain(value: Any) -> Any:
    """JSON values alone. Whatever has the shape of a `ToolResult` becomes exactly its five fields."""
    if isinstance(value, dict):
        shaped = isinstance(value.get("success"), bool) and value.keys() <= set(FIELDS)
        value = SimpleNamespace(**{"data": {}, **value}) if shaped else value
    if hasattr(value, "success") and not callable(value.success) and _has_outputs(value):
        data = getattr(value, "data", None)
        if type(value).__module__.partition(".")[0] == "axm":
            # Programs that read these packages' data know it as their own command writes it.
            data = json.loads(json.dumps(data, default=str))
        texts = {name: getattr(value, name, None) for name in FIELDS[2:]}
        value = {
            "success": bool(value.success),
            "data": {} if data is None else data,
            **{name: None if text is None else str(text) for name, text in texts.items()},
        }
    return msgspec.to_builtins(value, str_keys=True, enc_hook=_builtin)


def _has_outputs(value: object) -> bool:
    return any(hasattr(value, name) for name in FIELDS[1:])


def _is_starred(parameter: inspect.Parameter) -> bool:
    return parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)


async def _later(awaitable: Awaitable[Any]) -> Any:
    return plain(await awaitable)


def _builtin(value: Any) -> Any:
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    for kind in (int, float):
        if isinstance(value, kind):
            return kind(value)
    if isinstance(value, typing.Mapping):
        return dict(value)
    return list(value) if isinstance(value, typing.Iterator) else str(value)
