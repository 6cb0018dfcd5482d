"""The words after a tool's name, read against its signature."""

import json
from contextlib import suppress
from typing import Any

from axiom.agents.manifest import Argument
from axiom.agents.tools import Signature
from axiom.calls.arguments import parse_json
from axiom.errors import UsageError
from axiom.text import did_you_mean, is_option

#: Axiom's own options. Where a tool has a parameter of the same name, they are spelt `--axiom-NAME`.
OWN = (
    Argument("json_output", "<bool>", desc="Print the result's data as JSON."),
    Argument(
        "grant", "<string>", desc="Allow read=PATH, write=PATH, network[=HOST], env=NAME or subprocess."
    ),
    Argument("cwd", "<string>", desc="The workspace (default: the current folder)."),
    Argument("trust", "<bool>", desc="Accept the permissions that an uncompiled agent asks for."),
    Argument("unconfined", "<bool>", desc="Run without the sandbox."),
    Argument("help", "<bool>", desc="Show this message."),
)
_KINDS = {int: "<int>", float: "<float>", bool: "<bool>", list: "<list>", dict: "<struct>"}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def own_flag(option: Argument, signature: Signature) -> str:
    is_taken = any(flag(each.name) == flag(option.name) for each in signature.args)
    return flag(f"axiom_{option.name}" if is_taken else option.name)


def parse(signature: Signature, words: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The tool's arguments, not yet checked, and Axiom's options."""
    args: dict[str, Any] = {}
    own: dict[str, Any] = {"grant": []}
    options = {flag(f"axiom_{each.name}"): (each, own) for each in OWN} | {"-h": (OWN[-1], own)}
    options |= {flag(each.name): (each, own) for each in OWN}
    options |= {flag(each.name): (each, args) for each in signature.args}
    positional = []
    rest = words[::-1]
    while rest:
        word = rest.pop()
        if word == "--":
            positional += rest[::-1]
            break
        if not is_option(word):
            positional.append(word)
            continue
        written, equals, inline = word.partition("=")
        spelt = written.replace("_", "-")
        opposite = options.get("--" + spelt.removeprefix("--no-"))
        if spelt not in options and opposite and opposite[0].type == "<bool>" and not equals:
            spelt, equals, inline = "--" + spelt.removeprefix("--no-"), "=", "false"
        if spelt not in options and not (signature.is_open and spelt.startswith("--")):
            hint = did_you_mean(spelt, options) or " Put '--' before a value that starts with '-'."
            raise UsageError(f"There is no option {written[:80]!r}.{hint}")
        option, target = options.get(spelt) or (Argument(spelt[2:].replace("-", "_"), "<string>"), args)
        if equals:
            text = inline
        elif option.type == "<bool>":
            text = rest.pop() if rest and rest[-1].lower() in ("true", "false") else "true"
        elif rest:
            text = rest.pop()
        elif spelt not in options:
            text = "true"
        else:
            raise UsageError(f"{written} needs a value.")
        if target is own:
            _set_own(own, option, text)
        elif option.name in args:
            hint = ' Give a list as JSON, such as \'["a", "b"]\'.' if option.type == "<list>" else ""
            raise UsageError(f"{written} is given twice.{hint}")
        else:
            args[option.name] = _value(signature, option, text)
    unfilled = [each for each in signature.args if each.name not in args]
    if len(positional) > len(unfilled) and not own.get("help"):
        raise UsageError(f"No argument is left for {positional[len(unfilled)][:80]!r}.")
    given = zip(unfilled, positional, strict=False)
    return args | {each.name: _value(signature, each, text) for each, text in given}, own


def _set_own(own: dict[str, Any], option: Argument, text: str) -> None:
    if option.name == "grant":
        own["grant"].append(text)
    elif option.type != "<bool>":
        own[option.name] = text
    elif text.lower() in ("true", "false"):
        own[option.name] = text.lower() == "true"
    else:
        raise UsageError(f"{flag(option.name)} takes no value.")


def _value(signature: Signature, argument: Argument, text: str) -> Any:
    """Text, for the declared type to convert. With no type, only what is plainly JSON is read as such."""
    if argument.name in signature.untyped or signature.is_open:
        kinds = signature.untyped.get(argument.name)
        with suppress(ValueError):
            value = parse_json(text)
            kind = _KINDS.get(type(value))
            # "1.10" is a version more often than it is a number.
            is_exact = isinstance(value, list | dict) or json.dumps(value) == text
            if kind and is_exact and (not kinds or kind in kinds):
                return value
    elif text == "null" and argument.type != "<string>":
        return None
    return text
