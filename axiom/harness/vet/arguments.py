"""Arguments made from a skill's types. They are everyday values, so what goes wrong is the skill's doing."""

import ast
import re
from typing import Any

from axiom.agents.manifest import Argument, Skill

MAX_CALLS = 12

#: Three values for a parameter with one of these words in its name. Its last word counts most.
_TEXTS = {
    "dir directory folder root": ("docs",),
    "out output dest destination dst target to": ("output.txt",),
    "file filename filepath path name src source input": ("notes.txt", "data.csv", "data.json"),
    "csv table": ("data.csv",),
    "url link uri endpoint": ("https://example.com/",),
    "host hostname domain server": ("example.com",),
    "email": ("user@example.com",),
    "date day": ("2024-01-31",),
    "zone timezone tz": ("UTC",),
    "column col field key": ("value", "name"),
    "expr expression formula": ("1 + 1",),
    "command cmd": ("echo example",),
    "json": ('{"name": "example"}',),
}
_BY_WORD = {word: values for words, values in _TEXTS.items() for word in words.split()}
_VALUES: dict[str, tuple[Any, ...]] = {
    "<string>": ("example", "notes.txt", "Two words, and 1 more."),
    "<int>": (2, 1, 0),
    "<float>": (1.5, 0.5, 0.0),
    "<bool>": (False, True),
    "<struct>": ({"name": "example", "value": 1}, {}),
}


def generate(skill: Skill, function: ast.AST | None) -> list[dict[str, Any]]:
    """Three calls, the first without its optional arguments; then each choice, and each word in the code."""
    declared = skill.args or []
    calls = [
        {each.name: _value(each, turn) for each in declared if turn or each.required} for turn in range(3)
    ]
    for each in declared:
        for value in each.choices or _compared(each, function):
            if all(call.get(each.name) != value for call in calls) and len(calls) < MAX_CALLS:
                calls.append(calls[0] | {each.name: value})
    return calls


def _value(argument: Argument, turn: int) -> Any:
    if argument.type == "<list>" and not argument.choices:
        item = Argument(argument.name.removesuffix("s"), argument.items or "<string>")
        return [[] if item.type == "<list>" else _value(item, turn + more) for more in range(2)]
    words = re.findall(r"[A-Z]?[a-z]+", argument.name) if argument.type == "<string>" else []
    named = [_BY_WORD[word.lower()] for word in words if word.lower() in _BY_WORD]
    named += [_BY_WORD["csv"]] * ("csv" in words)
    values = argument.choices or (named[-1] if named else _VALUES[argument.type])
    return values[turn % len(values)]


def _compared(argument: Argument, function: ast.AST | None) -> list[Any]:
    """The constants that the function tests this parameter against, each of which may open a branch."""
    kind = {"<string>": str, "<int>": int}.get(argument.type)
    found = []
    for node in ast.walk(function) if function else ():
        match node:
            case ast.Compare(ops=[ast.Eq() | ast.NotEq() | ast.In() | ast.NotIn()]):
                parts = list(ast.walk(node))
            case ast.Match(subject, cases):
                parts = [subject, *(part for case in cases for part in ast.walk(case.pattern))]
            case _:
                continue
        if any(isinstance(part, ast.Name) and part.id == argument.name for part in parts):
            found += [part.value for part in parts if isinstance(part, ast.Constant)]
    # A path or a large number would be our doing.
    return [
        value for value in found if type(value) is kind and re.fullmatch(r"\d|[^\W\d][\w -]*", str(value))
    ]
