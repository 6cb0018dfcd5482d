"""What a reply means: words, calls, or neither. Nothing that is broken is repaired by a guess."""

import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec

from axiom.calls.arguments import BadArguments, check_arguments, parse_json
from axiom.conversation import markup
from axiom.conversation.toolbox import Toolbox, wire_name
from axiom.conversation.transcript import Message
from axiom.models.chat import Reply, ToolCall

_MAX_LAYERS = 3
_CUT_OFF = "The reply was cut off before the arguments ended, so nothing ran. Call again with shorter ones."


class Proposal(msgspec.Struct, frozen=True):
    """A call that the model wants. With a `problem` it cannot run; without, `args` are checked."""

    id: str
    skill: str
    args: dict[str, Any]
    problem: str | None = None

    def key(self) -> str:
        """The same for calls that would do the same."""
        return json.dumps([self.skill, self.args, self.problem], sort_keys=True)

    def entry(self) -> dict[str, Any]:
        """For the history. Servers refuse every later request once it holds arguments that do not parse."""
        arguments = json.dumps(self.args, ensure_ascii=False)
        function = {"name": wire_name(self.skill) or "unnamed", "arguments": arguments}
        return {"id": self.id, "type": "function", "function": function}


class Meaning(msgspec.Struct, frozen=True):
    #: The text, without the calls that were written in it.
    words: str
    calls: list[ToolCall] = []
    #: It set out to make a call, in its text or in its thoughts, and none can be read.
    botched: bool = False


def meaning(reply: Reply, toolbox: Toolbox, history: Iterable[Message]) -> Meaning:
    text = reply.content.encode(errors="replace").decode().lstrip()
    if not toolbox.skills:
        return Meaning(text.rstrip(), reply.calls)
    blocks = markup.blocks(text, toolbox.find)
    if blocks:
        # A model that repeats what a file or a page said is quoting it, not calling.
        results = [_letters(each["content"]) for each in history if each["role"] == "tool"]
        blocks = [each for each in blocks if not _quotes(text[each.start : each.end], results)]
    edges = [0, *(edge for block in blocks for edge in (block.start, block.end)), len(text)]
    words = "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)).rstrip()
    if reply.calls:
        return Meaning(words, reply.calls)
    if not all(block.calls for block in blocks):
        return Meaning(words, botched=True)
    stranded = not text and bool(markup.blocks(reply.reasoning, toolbox.find))
    return Meaning(words, [call for block in blocks for call in block.calls], stranded)


def propose(calls: list[ToolCall], cut_off: bool, toolbox: Toolbox, taken: set[str]) -> list[Proposal]:
    """Check each call, and give it an id that is not in `taken`, which grows."""
    proposals = []
    for call in calls:
        identifier, number = call.id, len(taken)
        while not identifier.strip() or not identifier.isprintable() or identifier in taken:
            # Mistral's templates take only nine letters and digits.
            number += 1
            identifier = f"call{number:05d}"
        taken.add(identifier)
        proposals.append(_proposal(identifier, call, cut_off and call is calls[-1], toolbox))
    return proposals


def echoes(words: str, result: str) -> bool:
    """Whether the words are a result's JSON over again."""
    return words.startswith(("{", "<tool_response>")) and _letters(result) == _letters(
        re.sub("</?tool_response>", "", words)
    )


def _proposal(identifier: str, call: ToolCall, cut_off: bool, toolbox: Toolbox) -> Proposal:
    name = toolbox.find(call.name)
    args: dict[str, Any] = {}
    try:
        args = _arguments(call.arguments, cut_off)
        if name is not None:
            return Proposal(identifier, name, check_arguments(name, toolbox.skills[name], args))
    except BadArguments as error:
        if name is not None:
            return Proposal(identifier, name, args, str(error))
    written = call.name[:64].encode(errors="replace").decode()
    return Proposal(identifier, written, args, toolbox.unknown(written))


def _arguments(text: str, cut_off: bool) -> dict[str, Any]:
    value: Any = text
    for _ in range(_MAX_LAYERS):
        if not isinstance(value, str):
            break
        try:
            value = parse_json(value) if value.strip() or cut_off else None
        except ValueError as error:
            invalid = f"The arguments are not valid JSON ({error}), so nothing ran. Send one JSON object."
            raise BadArguments(_CUT_OFF if cut_off else invalid) from None
    if value is None or value == []:
        return {}
    if not isinstance(value, dict):
        raise BadArguments("The arguments must be a JSON object that names each one, so nothing ran.")
    return value


def _quotes(block: str, results: list[str]) -> bool:
    letters = _letters(block)
    return any(letters in result for result in results)


def _letters(text: str) -> str:
    """The text without its spacing, punctuation and JSON escapes, which a model changes as it copies."""
    return re.sub(r"\\+(?:u003c|[nrt])?|\W", "", text)
