"""How a JSON value differs from the one that was expected."""

import difflib
from collections.abc import Iterator
from itertools import islice
from os.path import commonprefix
from typing import Any

from axiom.harness.report import as_json, block, short

MAX_DIFFERENCES = 10
#: How much is compared after the first line that differs. The time for a diff grows with its square.
_LINES = 100
_WIDTH = 200


def differences(place: str, wanted: Any, found: Any, *, subset: bool = False) -> list[str]:
    """In a subset, objects may have other keys, and lists other items between those that are wanted."""
    return list(islice(_walk(place, wanted, found, subset, True), MAX_DIFFERENCES))


def _walk(place: str, wanted: Any, found: Any, subset: bool, explain: bool) -> Iterator[str]:
    """Without `explain`, only whether it yields matters, so no time goes into words."""
    show = short if explain else lambda value: ""
    if isinstance(wanted, dict) and isinstance(found, dict):
        for key, value in wanted.items():
            if key in found:
                yield from _walk(f"{place}.{key[:80]}", value, found[key], subset, explain)
            else:
                yield f"{place}.{key[:80]}: expected {show(value)}, but there is no such key"
        for key in () if subset else (key for key in found if key not in wanted):
            yield f"{place}.{key[:80]}: expected no such key, got {show(found[key])}"
    elif isinstance(wanted, list) and isinstance(found, list) and subset:
        rest = iter(found)
        for at, item in enumerate(wanted):
            if all(any(_walk(place, item, other, True, False)) for other in rest):
                after = f" after {show(wanted[at - 1])}" if at else ""
                yield f"{place}: expected an item like {show(item)}{after}, got {show(found)}"
                return
    elif isinstance(wanted, list) and isinstance(found, list):
        if len(wanted) != len(found):
            yield f"{place}: expected {len(wanted)} items, got {len(found)}: {show(found)}"
        for at, (item, other) in enumerate(zip(wanted, found, strict=False)):
            yield from _walk(f"{place}[{at}]", item, other, subset, explain)
    # In Python, but not in JSON, true is 1.
    elif wanted != found or isinstance(wanted, bool) != isinstance(found, bool):
        if explain and isinstance(wanted, str) and isinstance(found, str):
            yield _texts(place, wanted, found)
        else:
            yield f"{place}: expected {show(wanted)}, got {show(found)}"


def _texts(place: str, wanted: str, found: str) -> str:
    if max(len(wanted), len(found)) <= 80:
        return f"{place}: expected {as_json(wanted)}, got {as_json(found)}"
    same = len(commonprefix([wanted, found]))  # noqa: RUF071 (these are texts, not paths)
    line, column = wanted.count("\n", 0, same), same - wanted.rfind("\n", 0, same) - 1
    first, left = max(line - 2, 0), max(column - _WIDTH // 2, 0)

    def window(text: str) -> list[str]:
        lines = text.split("\n", first + _LINES)[first : first + _LINES]
        return [as_json(each[left : left + _WIDTH]) for each in lines]

    diff = [row for row in difflib.unified_diff(window(wanted), window(found), n=2) if row[0] != "@"][2:]
    title = f"{place}: differs from line {line + 1}, column {column + 1} (- expected, + got)"
    return block(title, "\n".join(diff))
