"""In the worker: a JSON argument becomes what its parameter is annotated as, such as a `Path` or a set."""

import inspect
import os
import typing
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import msgspec

_JSON = (Any, object, str, int, float, bool, list, dict, type(None))


def annotation(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
    """Each is evaluated alone, since one that names a type imported only for checkers spoils the lot."""
    if parameter.annotation is parameter.empty:
        return Any
    if isinstance(parameter.annotation, type):
        return parameter.annotation
    inner = inspect.unwrap(getattr(function, "func", function))
    scope = getattr(inner, "__globals__", None) or getattr(inspect.getmodule(inner), "__dict__", {})
    holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
    try:
        return typing.get_type_hints(holder, scope, include_extras=True)["it"]
    except Exception:
        return Any


def is_json(hint: Any) -> bool:
    """Whether a JSON value can be one as it is."""
    origin, inner = typing.get_origin(hint), typing.get_args(hint)
    if origin is None:
        return hint in _JSON or typing.is_typeddict(hint)
    if origin is typing.Annotated:
        return is_json(inner[0])
    return origin is typing.Literal or (origin not in (set, frozenset, tuple) and all(map(is_json, inner)))


def typed(name: str, value: Any, hint: Any) -> Any:
    try:
        with suppress(TypeError, NameError):  # An annotation that msgspec cannot follow.
            return msgspec.convert(value, hint, dec_hook=_build)
    except msgspec.ValidationError as error:
        raise ValueError(f"Bad argument {name!r}: {error}") from None
    return value


def _build(kind: Any, value: Any) -> Any:
    if hasattr(kind, "model_validate"):
        return kind.model_validate(value)
    kind = typing.get_origin(kind) or kind
    if kind is os.PathLike:
        from pathlib import Path

        kind = Path
    return kind(value) if issubclass(kind, os.PathLike | str) and isinstance(value, str) else value
