"""Calls that a model wrote as text, because its server did not recognise them.

Only a whole block is a call. Markup in a code fence or in backticks is an example, and so is a tag that
mere words follow.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from axiom.calls.arguments import parse_json
from axiom.models.chat import Delta, ToolCall

# What opens a call in each family of models, and what closes it. Without a closer it runs to the end.
_CLOSERS = {
    "<tool_call>": "</tool_call>",
    "<tool_calls>": "</tool_calls>",
    "<function_call>": "</function_call>",
    "<function=": "</function>",
    "[TOOL_REQUEST]": "[END_TOOL_REQUEST]",
    "<|tool_call_start|>": "<|tool_call_end|>",
    "[TOOL_CALLS]": "",
    "<|python_tag|>": "",
    "<|tool_call|>": "",
    "<|channel|>commentary to=": "",
    "<\uff5ctool\u2581calls\u2581begin\uff5c>": "",
}
_OPENER = re.compile("|".join(map(re.escape, _CLOSERS)))
_LONGEST = max(map(len, _CLOSERS))
_LANDMARK = r"(?m)^[ \t]*(?P<fence>```++(?!.*`)|~~~+)|(?P<code>`{1,3})[^`\n]+(?P=code)|" + _OPENER.pattern
_CALL_LIKE = r"\s*(?:[{\[<]|```|\Z|[\w.-]+\s*[{\[(<>])"
_BARE = r'\s*\[?\s*\{\s*"(?:name|type|function|tool|arguments|parameters)"'


class Block(msgspec.Struct, frozen=True):
    """Text that sets out to be a call. Without `calls`, it is cut off or unreadable."""

    start: int
    end: int
    calls: list[ToolCall]


def blocks(text: str, is_skill: Callable[[str], object]) -> list[Block]:
    """Every attempt at a call in `text`, in order."""
    if re.match(_BARE, text) and (bare := _bare(text, is_skill)):
        return [bare]
    return list(_tagged(text)) if _OPENER.search(text) else []


class Gate:
    """Passes a reply on as it streams, but holds back whatever may yet prove to be a call."""

    def __init__(self, show: Callable[[Delta], None]) -> None:
        self._show = show
        self._tail = ""
        self._shown = 0
        self._shut = False

    def feed(self, delta: Delta) -> None:
        if delta.kind != "content":
            self._show(delta)
        elif not self._shut:
            text = self._tail + delta.text
            if not self._shown:
                text = text.lstrip()
            opener = _OPENER.search(text)
            is_json = not self._shown and text.startswith(("{", "["))
            self._shut = is_json or opener is not None
            safe = 0 if is_json else opener.start() if opener else _before_partial_opener(text)
            self._tail = text[safe:]
            self._pass(text[:safe])

    def release(self, words: str) -> None:
        """The reply's words, without its calls or leading space, are known: show the rest of them."""
        self._pass(words[self._shown :])

    def _pass(self, text: str) -> None:
        if text:
            self._shown += len(text)
            self._show(Delta("content", text))


def _before_partial_opener(text: str) -> int:
    for at in range(max(len(text) - _LONGEST, 0), len(text)):
        if text[at] in "<[" and any(opener.startswith(text[at:]) for opener in _CLOSERS):
            return at
    return len(text)


def _bare(text: str, is_skill: Callable[[str], object]) -> Block | None:
    """A reply that is nothing but a call's JSON. Other JSON is an answer."""
    if calls := _json_calls(text, bare=True):
        return Block(0, len(text), calls) if any(is_skill(call.name) for call in calls) else None
    named = re.search(r'"name"\s*:\s*"([^"]*)"\s*,\s*"(?:arguments|parameters)"', text[:300])
    return Block(0, len(text), []) if named and is_skill(named[1]) else None


def _tagged(text: str) -> Iterator[Block]:
    landmarks, call_like = re.compile(_LANDMARK), re.compile(_CALL_LIKE)
    at, fence = 0, ""
    while found := landmarks.search(text, at):
        at = found.end()
        if found["fence"]:
            fence = found["fence"] if not fence else "" if found["fence"].startswith(fence) else fence
        elif not fence and not found["code"] and call_like.match(text, at):
            opener, closer = found[0], _CLOSERS[found[0]]
            end = _end(text, at, closer)
            if end < 0:
                yield Block(found.start(), len(text), [])
                return
            body = opener + text[at:end] + closer if opener == "<function=" else text[at:end]
            at = end + len(closer)
            yield Block(found.start(), at, _calls(body.strip()))


def _end(text: str, at: int, closer: str) -> int:
    """Where the block's closer is, or -1. One inside a JSON string is part of an argument."""
    if not closer:
        return len(text)
    if not re.compile(r"\s*[{\[]").match(text, at):
        return text.find(closer, at)
    found = re.compile(rf'(?s)"(?:[^"\\]|\\.)*+"?|({re.escape(closer)})').finditer(text, at)
    return next((each.start() for each in found if each[1]), -1)


def _calls(body: str) -> list[ToolCall]:
    if fenced := re.fullmatch(r"(?s)```(?:json)?(.*)```", body):
        body = fenced[1].strip()
    if body.startswith(("{", "[")):
        return _json_calls(body)
    if body.startswith("<function="):
        *whole, rest = body.split("</function>")
        calls = [_function(each.strip()) for each in whole]
    else:
        calls, rest = [_named(each.strip()) for each in body.split("[TOOL_CALLS]")], ""
    sound = [call for call in calls if call]
    return sound if len(sound) == len(calls) and not rest.strip() else []


def _json_calls(body: str, *, bare: bool = False) -> list[ToolCall]:
    """Objects with a name and arguments: one, a list, or several in a row."""
    decoder, gap = json.JSONDecoder(strict=False), re.compile(r"[\s,;]*")
    entries: list[Any] = []
    at = len(body) - len(body.lstrip())
    try:
        while at < len(body):
            value, at = decoder.raw_decode(body, at)
            entries += value if isinstance(value, list) else [value]
            at = skipped.end() if (skipped := gap.match(body, at)) else at
        return [_entry(entry, bare) for entry in entries]
    except (ValueError, RecursionError):
        return []


def _entry(entry: object, bare: bool) -> ToolCall:
    match entry:
        case {"function": dict(inner)}:
            return _entry(inner, bare)
        case {"name": str(name)} | {"tool": str(name)} | {"function": str(name)}:
            assert isinstance(entry, dict)
            for key in ("arguments", "parameters", "args"):
                if key in entry and "description" not in entry:
                    return ToolCall("", name, json.dumps(entry[key]))
            if len(entry) == 1 and not bare:
                return ToolCall("", name, "{}")
    raise ValueError("not a call")


def _function(body: str) -> ToolCall | None:
    """`<function=NAME>`, then JSON or `<parameter=KEY>VALUE</parameter>` for each argument."""
    found = re.fullmatch(r"(?s)<function=([^<>\s]+)>(.*)", body)
    if not found:
        return None
    if found[2].lstrip().startswith("{"):
        return ToolCall("", found[1], found[2])
    return _pairs(found[1], found[2], r"<parameter=([^<>\s]+)>\n?(.*?)\n?", "</parameter>")


def _named(body: str) -> ToolCall | None:
    """A name, then JSON after the model's own separator or `<arg_key>` and `<arg_value>` pairs."""
    found = re.fullmatch(r"(?s)([\w.-]+)(.*)", body)
    if not found:
        return None
    name, rest = found[1], found[2].strip().removesuffix("<|call|>")
    if arguments := re.fullmatch(r"(?s)(?:\[ARGS\]|[^{]*<\|message\|>)?\s*(\{.*)", rest):
        try:
            parse_json(arguments[1])
        except ValueError:
            return None
        return ToolCall("", name, arguments[1])
    return _pairs(name, rest, r"<arg_key>([^<>]+)</arg_key>\s*<arg_value>(.*)", "</arg_value>")


def _pairs(name: str, text: str, pair: str, closer: str) -> ToolCall | None:
    """Every value stays a string here, and is converted later by its declared type."""
    *parts, rest = text.split(closer)
    pairs = [found for part in parts if (found := re.fullmatch(pair, part.lstrip(), re.DOTALL))]
    if rest.strip() or len(pairs) < len(parts):
        return None
    return ToolCall("", name, json.dumps({found[1]: found[2] for found in pairs}))
