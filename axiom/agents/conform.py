"""From `.agent.json` as it was written to a `Manifest`, noting every mistake on the way.

A value that cannot be used is replaced by a stand-in, so that the checks after it still run.
"""

import re
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import inspect as types

from axiom.agents.document import Document, Place
from axiom.agents.manifest import Manifest
from axiom.agents.permissions import clean
from axiom.agents.problems import brief
from axiom.text import did_you_mean

MAX_SKILLS = 1000
#: Past this many mistakes, no time goes into looking for near matches.
_MAX_HINTED = 200

_OTHER_TYPE_NAMES = {
    **dict.fromkeys(["<str>", "<text>"], "<string>"),
    **dict.fromkeys(["<dict>", "<object>", "<map>", "<json>"], "<struct>"),
    **dict.fromkeys(["<number>", "<double>"], "<float>"),
    "<array>": "<list>",
}
_CHOICES = {
    "<string>": (str,),
    "<int>": (int,),
    "<float>": (int, float),
    "<bool>": (bool,),
    "<struct>": (dict,),
}
_KINDS: dict[type, tuple[tuple[type, ...], str]] = {
    types.StructType: ((dict,), "an object in { }"),
    types.DictType: ((dict,), "an object in { }"),
    types.ListType: ((list,), "a list in [ ]"),
    types.StrType: ((str,), "text in double quotes"),
    types.LiteralType: ((str,), "text in double quotes"),
    types.BoolType: ((bool,), "true or false"),
    types.IntType: ((int,), "a whole number"),
    types.FloatType: ((int, float), "a number"),
    types.NoneType: ((type(None),), ""),
}


def conform(document: Document) -> Manifest:
    manifest = msgspec.convert(fit(document, document.value, types.type_info(Manifest), ()), Manifest)
    _check(document, manifest)
    return manifest


def hint(document: Document, name: str, known: Iterable[str]) -> str:
    return did_you_mean(name[:100], known) if len(document.problems) < _MAX_HINTED else ""


def fit(document: Document, value: Any, kind: types.Type, place: Place) -> Any:
    if isinstance(kind, types.AnyType):
        return value
    if place == ("version",) and type(value) in (int, float):
        value = str(value)
    elif place == ("behaviour", "spec") and isinstance(value, str):
        value = [value]
    options = kind.types if isinstance(kind, types.UnionType) else (kind,)
    chosen = next((option for option in options if type(value) in _KINDS[type(option)][0]), None)
    if chosen is None:
        wanted = " or ".join(filter(None, (_KINDS[type(option)][1] for option in options)))
        found = brief(value) if isinstance(value, str) else msgspec.json.encode(value).decode()[:60]
        example = ', such as {"name": "auto"}' if place == ("model",) else ""
        document.report(place, f"Expected {wanted}{example}, not {found}.")
        return _stand_in(options[0])
    match chosen:
        case types.StructType():
            return _fit_object(document, value, chosen, place)
        case types.DictType(value_type=inner):
            return {key: fit(document, item, inner, (*place, key)) for key, item in value.items()}
        case types.ListType(item_type=inner):
            return [fit(document, item, inner, (*place, at)) for at, item in enumerate(value)]
        case types.LiteralType():
            return _fit_word(document, value, [str(word) for word in chosen.values], place)
        case types.IntType(le=top) | types.FloatType(le=top) if top is not None:
            if not (0 < value <= top or value == chosen.ge):
                low = "above 0" if chosen.ge is None else "at least 0"
                document.report(place, f"{value} is out of range. It must be {low} and at most {top:,}.")
                return _stand_in(chosen)
        case types.StrType() if len(place) == 6 and place[3] == "permissions":
            try:
                return clean(str(place[4]), value)
            except ValueError as error:
                document.report(place, f"{brief(value)}: {error}")
    return value


def _fit_object(
    document: Document, value: dict[str, Any], kind: types.StructType, place: Place
) -> dict[str, Any]:
    fields = {field.encode_name: field for field in kind.fields}
    given = {key: item for key, item in value.items() if key in fields}
    for key in (key for key in value if key not in fields):
        guess = hint(document, key, fields)
        meant = next((name for name in fields if repr(name) in guess and name not in given), None)
        if key != "behavior" or place:
            document.report(
                (*place, key), f"Unknown key.{guess or ' The keys here are: ' + ', '.join(fields) + '.'}"
            )
        elif meant is None:
            document.report((key,), "There is also a 'behaviour', which means the same. Keep one.")
        if meant is not None:
            given[meant] = value[key]
            if len(document.problems) < _MAX_HINTED:
                document.alias((*place, key), (*place, meant))
    result = {}
    for key, field in fields.items():
        if given.get(key) is not None or (key in given and field.required):
            result[key] = fit(document, given[key], field.type, (*place, key))
        elif field.required:
            document.report((*place, key), "This key is missing. Add it.")
            result[key] = _stand_in(field.type)
    return result


def _fit_word(document: Document, value: str, words: list[str], place: Place) -> str:
    word = value.strip().lower()
    if words[0].startswith("<"):
        word = f"<{word.strip('<> ')}>"
    if word in words:
        return word
    guess = hint(document, _OTHER_TYPE_NAMES.get(word, word), words)
    document.report(place, f"Unknown value {brief(value)}.{guess} Use one of: {', '.join(words)}.")
    return words[0]


def _stand_in(kind: types.Type) -> Any:
    match kind:
        case types.StructType():
            return {field.encode_name: _stand_in(field.type) for field in kind.fields if field.required}
        case types.LiteralType():
            return kind.values[0]
        case types.IntType() | types.FloatType():
            return 1
    return _KINDS[type(kind)][0][0]()


def _check(document: Document, manifest: Manifest) -> None:
    """The rules that types cannot state."""

    def require(holds: object, place: Place, text: str) -> None:
        if not holds and document.is_sound(place):
            document.report(place, text)

    require(manifest.name.strip(), ("name",), "It is empty. Give the agent a name.")
    model = manifest.model.name
    labels = {("name",): manifest.name, ("version",): manifest.version, ("model", "name"): model}
    for place, label in labels.items():
        require(label.isprintable() and len(label) <= 200, place, "Write one line of at most 200 characters.")
    require(model.strip(), ("model", "name"), "It is empty. Name a model, or write 'auto'.")
    is_file = re.match(r"[/.~]|[A-Za-z]:[/\\]|.*\\", model) or (
        # LM Studio also names its models publisher/repository/file.gguf.
        model.lower().endswith(".gguf") and model.count("/") != 2
    )
    require(
        "://" not in model and not is_file,
        ("model", "name"),
        "A manifest cannot name a URL or a file. Name a model; the user may pass --model or --base-url.",
    )
    if len(manifest.skills) > MAX_SKILLS:
        document.report(
            ("behaviour", "skills"), f"There are more than {MAX_SKILLS:,} skills. Split the agent."
        )
    for at, name in enumerate(manifest.safe or ()):
        if name not in manifest.skills:
            guess = hint(document, name, manifest.skills) or " Delete it, or add the skill."
            require(False, ("safe", at), f"There is no skill {brief(name)}.{guess}")
    for name, skill in manifest.skills.items():
        here: Place = ("behaviour", "skills", name)
        if not (re.fullmatch(r"[^-/\s]([^/]{0,62}[^/\s])?", name) and name.isprintable()):
            document.report(here, "A skill's name has 1 to 64 visible characters, no '/', and no '-' first.")
        for key, value in (("module", skill.module), ("function-name", skill.function_name)):
            if skill.tool is None:
                require(value, (*here, key), "This key is missing. Add it.")
            else:
                require(
                    value is None, (*here, key), "A skill that names a 'tool' has no such key. Delete one."
                )
        require(skill.tool != "", (*here, "tool"), "It is empty. Name an installed tool.")
        seen = set()
        for at, argument in enumerate(skill.args or ()):
            there = (*here, "args", at)
            require(argument.name, (*there, "name"), "It is empty. Give the parameter's name.")
            require(
                argument.name != "api", (*there, "name"), "Axiom itself passes 'api'. Delete this argument."
            )
            require(argument.name not in seen, (*there, "name"), f"{brief(argument.name)} is listed twice.")
            seen.add(argument.name)
            if not document.is_sound((*there, "type")):
                continue
            is_list = argument.type == "<list>"
            require(
                is_list or not argument.items, (*there, "items"), "Only a <list> has items. Delete this key."
            )
            require(
                argument.choices != [], (*there, "choices"), "It is empty. List the values, or delete it."
            )
            kinds = _CHOICES.get(argument.type)
            require(
                not kinds or all(type(choice) in kinds for choice in argument.choices or ()),
                (*there, "choices"),
                f"Each choice must be a {argument.type}.",
            )
