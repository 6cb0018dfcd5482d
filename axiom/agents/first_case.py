"""The first test case of a new agent, chosen without running its code."""

import ast
import doctest
import json
import re
from typing import Any

from axiom.agents.derive import Proposal
from axiom.agents.manifest import Argument, Skill
from axiom.agents.modules import Function

_SAMPLES: dict[str, Any] = {"<string>": "example", "<int>": 2, "<float>": 2.0, "<bool>": True}
#: Text that suits a parameter with one of these words in its name.
_TEXTS = {
    "dir|directory|folder": ".",
    "date|day|birthday": "2024-01-31",
    "url|link": "https://example.com/",
    "expr|expression|formula": "1 + 1",
    "json": "{}",
    "col|column": "value",
    "zone|timezone|tz": "UTC",
}
_FILES = {"csv": "name,value\na,1\nb,2\n", "json": "{}\n", "txt": "example\n"}
_FILE_NAME = "file|filename|filepath|path"
#: Calls that take any text or number.
_SURE = """len str sum min max abs round sorted list set dict range enumerate zip reversed print open
    read write split splitlines join lower upper strip title replace count startswith endswith format append
    get items exists isfile Path read_text write_text"""


def first_case(proposal: Proposal) -> dict[str, Any] | None:
    """A docstring's own example if there is one, and otherwise the call that is least likely to fail.

    None if every skill needs something that a test would not have, such as the network.
    """
    ranked = []
    for name, skill in proposal.skills.items():
        found = proposal.findings[name]
        if any(f.kind != "import" and (f.kind != "write" or f.target) for f in found):
            continue
        function = proposal.functions[name]
        case = _from_docstring(skill, function)
        risk = -1 if case else _risk(skill, function) + len(found)
        ranked.append((risk, {"name": f"{name} works", "skill": name, **(case or _made_up(skill, function))}))
    return min(ranked, key=lambda entry: entry[0])[1] if ranked else None


def _from_docstring(skill: Skill, function: Function) -> dict[str, Any] | None:
    names = [argument.name for argument in skill.args or ()]
    try:
        for example in doctest.DocTestParser().get_examples(ast.get_docstring(function) or ""):
            match ast.parse(example.source).body:
                case [ast.Expr(ast.Call(ast.Name(function.name), values, keywords))] if not example.exc_msg:
                    given = dict(zip(names[: len(values)], values, strict=True))
                    given |= {keyword.arg or "": keyword.value for keyword in keywords}
                    case = {"args": {name: ast.literal_eval(value) for name, value in given.items()}}
                    result = ast.literal_eval(example.want) if example.want else {}
                    case |= {} if isinstance(result, dict) else {"expect": {"result": result}}
                    return dict(json.loads(json.dumps(case, allow_nan=False)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        pass  # The example is more than constants, so it is not a case.
    return None


def _made_up(skill: Skill, function: Function) -> dict[str, Any]:
    code = ast.dump(function).lower()
    kind = next((kind for kind in _FILES if kind in code), "txt")
    args, files = {}, {}
    for argument in skill.args or ():
        if not argument.required:
            continue
        args[argument.name] = _sample(argument)
        is_file = _named(argument, _FILE_NAME) or (_named(argument, "name") and "file" in code)
        if args[argument.name] == "example" and is_file and not argument.choices:
            lists = re.search("listdir|scandir|iterdir|glob|walk", code)
            args[argument.name] = "." if lists else f"example.{kind}"
            files[f"example.{kind}"] = _FILES[kind]
    return {"args": args, "files": files} if files else {"args": args}


def _sample(argument: Argument) -> Any:
    if argument.choices:
        return argument.choices[0]
    if argument.type == "<list>":
        return [_SAMPLES.get(argument.items or "<int>", {} if argument.items == "<struct>" else [])] * 3
    if argument.type == "<string>":
        return next((text for words, text in _TEXTS.items() if _named(argument, words)), "example")
    return _SAMPLES.get(argument.type, {})


def _named(argument: Argument, words: str) -> bool:
    return any(re.fullmatch(words, part) for part in argument.name.lower().split("_"))


def _risk(skill: Skill, function: Function) -> int:
    """How many things in a function could reject made-up arguments."""
    sure = set(_SURE.split())
    risk = sum(
        argument.required and argument.type in ("<string>", "<struct>") for argument in skill.args or ()
    )
    risk += 20 * any(
        arg.annotation is None or "'date" in ast.dump(arg) for arg in function.args.args if arg.arg != "api"
    )
    for node in (node for statement in function.body for node in ast.walk(statement)):
        match node:
            case ast.Raise() | ast.Assert() | ast.Subscript() | ast.Constant("failed"):
                risk += 5
            case ast.Call(ast.Name(called) | ast.Attribute(attr=called)):
                risk += 0 if called in sure else 5
    return risk
