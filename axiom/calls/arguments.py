"""A call's arguments, checked against what the skill declares.

A value is converted only by its declared type, and only where nothing is lost or guessed: "2" is an
`<int>`, "2.5" is not, and a `<string>` of digits stays a string.
"""

import json
import math
import os
import re
from collections.abc import Callable
from typing import Any

from axiom.agents.manifest import Argument, Skill
from axiom.errors import AxiomError
from axiom.text import did_you_mean

_MAX_PROBLEMS = 8
_MAX_SHOWN = 60
_WHOLE = r"\s*([+-]?[0-9]+)(\.0*)?\s*"
_NUMBER = r"\s*[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?\s*"


class BadArguments(AxiomError):
    """The message says what is wrong with each argument, so that a model can try again."""


class _Mismatch(Exception):
    """The message completes a sentence that starts with the argument's name."""


def check_arguments(name: str, skill: Skill, args: object) -> dict[str, Any]:
    """The arguments as the function will get them. An optional one that is null is left out."""
    if not isinstance(args, dict):
        raise BadArguments(f"The arguments of {name} must be an object, not {_shown(args)}. {_usage(skill)}")
    checked = {}
    problems = []
    known = 0
    for argument in skill.args or ():
        value = args.get(argument.name)
        known += argument.name in args
        if value is not None:
            try:
                checked[argument.name] = _checked(argument, value)
            except _Mismatch as mismatch:
                problems.append(f"{argument.name!r} {mismatch}.")
        elif argument.required:
            problems.append(f"{argument.name!r} is required.")
    if known < len(args) or "api" in args:
        problems += _undeclared(skill, args)
    if problems:
        raise BadArguments(f"Bad arguments for {name}: {' '.join(problems[:_MAX_PROBLEMS])} {_usage(skill)}")
    return checked


def parameters(skill: Skill) -> dict[str, Any]:
    """The arguments as a JSON Schema, in the few keywords that every model server takes."""
    declared = skill.args or ()
    schema: dict[str, Any] = {"type": "object", "properties": {each.name: _schema(each) for each in declared}}
    if required := [each.name for each in declared if each.required]:
        schema["required"] = required
    return schema


def parse_json(text: str) -> Any:
    """JSON that can be written out again. A raw line break in a string is taken as meant.

    Raises `ValueError`, also for NaN, half a surrogate pair and nesting too deep to handle.
    """
    try:
        value = json.loads(text, strict=False)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return value


def _schema(argument: Argument) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": _TYPES[argument.type][0]}
    if argument.desc:
        schema["description"] = argument.desc
    if argument.type == "<list>":
        schema["items"] = {"type": _TYPES[argument.items][0]} if argument.items else {}
    if argument.choices:
        (schema["items"] if _chooses_items(argument) else schema)["enum"] = argument.choices
    return schema


def _chooses_items(argument: Argument) -> bool:
    """A list's choices are for its items, unless they are lists themselves."""
    return argument.type == "<list>" and not all(isinstance(each, list) for each in argument.choices or ())


def _checked(argument: Argument, value: object) -> Any:
    result = _converted(argument.type, value)
    if argument.items:
        for at, item in enumerate(result):
            try:
                result[at] = _converted(argument.items, item)
            except _Mismatch as mismatch:
                raise _Mismatch(f"item {at + 1} {mismatch}") from None
    if argument.choices:
        for chosen in result if _chooses_items(argument) else (result,):
            if chosen not in argument.choices:
                listed = ", ".join(map(_shown, argument.choices))
                raise _Mismatch(f"must be one of {listed}, not {_shown(chosen)}")
    return result


def _converted(kind: str, value: object) -> Any:
    _, wanted, convert = _TYPES[kind]
    try:
        result = convert(value)
    except (ValueError, TypeError, OverflowError, RecursionError):
        result = None
    if result is None:
        raise _Mismatch(f"must be {wanted}, not {_shown(value)}")
    return result


def _string(value: object) -> str | None:
    if isinstance(value, str):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    # Not a float: 1.10 has already lost a digit.
    return str(value) if type(value) is int else None


def _integer(value: object) -> int | None:
    if isinstance(value, int):
        return None if isinstance(value, bool) else value
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) <= 2**53 else None
    found = re.fullmatch(_WHOLE, value) if isinstance(value, str) else None
    return int(found[1]) if found else None


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    if isinstance(value, str) and not re.fullmatch(_NUMBER, value):
        return None
    number = float(value)
    return number if math.isfinite(number) else None


def _boolean(value: object) -> bool | None:
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower())
    return value if isinstance(value, bool) else None


def _container(kind: type) -> Callable[[object], Any]:
    def convert(value: object) -> Any:
        # The round trip makes a copy that holds JSON values alone.
        parsed = (
            parse_json(value) if isinstance(value, str) else json.loads(json.dumps(value, allow_nan=False))
        )
        return parsed if isinstance(parsed, kind) else None

    return convert


_TYPES: dict[str, tuple[str, str, Callable[[object], Any]]] = {
    "<string>": ("string", "a string", _string),
    "<int>": ("integer", "a whole number", _integer),
    "<float>": ("number", "a number", _number),
    "<bool>": ("boolean", "true or false", _boolean),
    "<struct>": ("object", "a JSON object", _container(dict)),
    "<list>": ("array", "a JSON list", _container(list)),
}


def _undeclared(skill: Skill, args: dict[Any, Any]) -> list[str]:
    names = {argument.name for argument in skill.args or ()} - {"api"}
    unknown = [key for key in args if key not in names][:_MAX_PROBLEMS]
    unused = sorted(names - args.keys())
    return [
        "'api' is passed by Axiom alone."
        if key == "api"
        else f"There is no argument {str(key)[:_MAX_SHOWN]!r}.{did_you_mean(str(key)[:_MAX_SHOWN], unused)}"
        for key in unknown
    ]


def _usage(skill: Skill) -> str:
    listed = ", ".join(
        f"{each.name} ({_TYPES[each.type][0]}{'' if each.required else ', optional'})"
        for each in skill.args or ()
    )
    return f"It takes {listed or 'no arguments'}."


def _shown(value: object) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
    except (TypeError, ValueError, RecursionError):
        return f"this {type(value).__name__}"
    return text if len(text) <= _MAX_SHOWN else text[:_MAX_SHOWN] + "..."
