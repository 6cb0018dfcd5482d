"""A JSON file that a person wrote, with the line that each value is on."""

import json
import re
from typing import Any

from axiom.agents.problems import InvalidAgent, Problem, brief

#: The keys and list positions that lead to a value.
Place = tuple[str | int, ...]

MAX_NESTING = 32
MAX_VALUES = 100_000

_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"?|[{}\[\],:\n]|[^\s{}\[\],:"]+')


class Document:
    """Raises `InvalidAgent` if the text is not JSON. Lesser mistakes gather in `problems`."""

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.problems: list[Problem] = []
        self._faulty: set[Place] = set()
        self.lines: dict[Place, int] = {}
        try:
            self.value: Any = json.loads(text, parse_int=_integer)
        except json.JSONDecodeError as error:
            raise InvalidAgent([_explain(error, file)]) from None
        except RecursionError:
            raise InvalidAgent(
                [Problem(file, 1, f"Values are nested more than {MAX_NESTING} deep.")]
            ) from None
        self._index(text)

    def problem(self, place: Place, text: str) -> Problem:
        known = next(place[:end] for end in range(len(place), -1, -1) if place[:end] in self.lines)
        spelt = "".join(f"[{step}]" if isinstance(step, int) else f".{step[:64]}" for step in place)
        return Problem(self.file, self.lines[known], f"{spelt[1:]}: {text}" if place else text)

    def report(self, place: Place, text: str) -> None:
        self.problems.append(self.problem(place, text))
        self._faulty.add(place)

    def is_sound(self, place: Place) -> bool:
        """Whether no mistake is reported at `place` or in what holds it. One mistake gets one message."""
        return not any(place[:end] in self._faulty for end in range(len(place) + 1))

    def alias(self, written: Place, meant: Place) -> None:
        """Let the values under a key that was spelt another way be found by its proper name."""
        size = len(written)
        self.lines.update({meant + p[size:]: line for p, line in self.lines.items() if p[:size] == written})

    def _index(self, text: str) -> None:
        path: list[str | int] = []
        keys: list[set[str]] = []
        line, wants_key = 1, False
        for token in (found[0] for found in _TOKEN.finditer(text)):
            if token == "\n":
                line += 1
            elif token in "}]":
                del path[-1], keys[-1]
                wants_key = False
            elif token == ",":
                wants_key = isinstance(path[-1], str)
                path[-1] = "" if isinstance(path[-1], str) else path[-1] + 1
            elif token != ":":
                value = json.loads(token) if token[0] == '"' else ""
                if wants_key:
                    path[-1] = value
                self.lines.setdefault(tuple(path), line)
                if wants_key and value in keys[-1]:
                    first = self.lines[tuple(path)]
                    twice = f"The key {brief(value)} is also on line {first}. Delete or rename one."
                    self.problems.append(Problem(self.file, line, twice))
                elif wants_key:
                    keys[-1].add(value)
                wants_key = token == "{"
                if token in "{[":
                    path.append("" if wants_key else 0)
                    keys.append(set())
                if fault := _unusable(token, value, len(path), len(self.lines)):
                    raise InvalidAgent([Problem(self.file, line, fault)])


def _integer(digits: str) -> int | float:
    # Python refuses to read an integer of thousands of digits; as a float it is reported with its line.
    return int(digits) if len(digits) < 100 else float(digits)


def _unusable(token: str, value: str, depth: int, count: int) -> str | None:
    if depth > MAX_NESTING:
        return f"Values are nested more than {MAX_NESTING} deep."
    if count > MAX_VALUES:
        return f"There are more than {MAX_VALUES:,} values. Split the agent."
    if re.search("[\ud800-\udfff]", value):
        return "A \\u escape here is half of a character. Type the character itself."
    if token[0] in "-0123456789NI" and not abs(float(token)) < 2**63:
        return f"{brief(token)} is not a number that JSON can hold."
    return None


def _explain(error: json.JSONDecodeError, file: str) -> Problem:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    line = error.lineno
    if not error.doc.strip():
        text = "The file is empty."
    elif (before.endswith(",") and rest[:1] in ("}", "]")) or "trailing comma" in error.msg:
        line = line if rest.startswith(",") else before.count("\n") + 1
        text = "JSON allows no trailing comma. Delete it."
    elif rest.startswith("```"):
        text = "The ``` of a Markdown code block is not JSON. Delete this line."
    elif rest.startswith(("//", "/*", "#")):
        text = "JSON allows no comments. Delete this one."
    elif rest.startswith(tuple("'\u2018\u2019\u201c\u201d\u201e")):
        text = f'JSON needs straight double quotes ("), not {rest[0]}. Replace them.'
    elif word := re.match("True|False|None", rest):
        text = f"JSON spells {word[0]} as {word[0].lower().replace('none', 'null')}."
    elif "escape" in error.msg:
        text = "A backslash in JSON text must be doubled. In a path, write / instead."
    elif not rest:
        text = "The file ends before every bracket is closed."
    elif rest[0].isspace() or not error.doc[error.pos].isprintable():
        text = (
            f"The invisible character {error.doc[error.pos]!a} at column {error.colno} is not allowed here."
        )
    elif "','" in error.msg:
        text = f"A comma or a closing bracket is missing before column {error.colno}."
    else:
        text = f"This is not JSON: {error.msg.removesuffix(' at')} at column {error.colno}."
    return Problem(file, line, text)
