"""Fitting a conversation of any length into the model's context.

What is sent depends only on the messages and the room, so each request starts with the same bytes as the
last one, even from another process, until old turns go. Then many go at once, and the server reads the
prompt anew only rarely.
"""

import json
import math
import string
from collections import deque
from collections.abc import Sequence

from axiom.conversation.transcript import Message

_WORDS = (string.ascii_letters + " ").encode()
_DIGITS = string.digits.encode()
_TOKENS_PER_LETTER = 0.28
_PER_MESSAGE = 8
_SMALLEST_RESULT = 48
_MARKER = "\n[... {:,} characters clipped to fit the context ...]\n"


def tokens(text: str) -> int:
    """An estimate, a little high for English. Most tokenizers spend a token on each digit."""
    data = text.encode(errors="replace")
    not_words = data.translate(None, _WORDS)
    symbols = len(not_words.translate(None, _DIGITS))
    letters = len(data) - len(not_words)
    return math.ceil(letters * _TOKENS_PER_LETTER + len(not_words) - symbols * 0.4)


def cost(message: Message) -> int:
    calls = tokens(json.dumps(message["tool_calls"], ensure_ascii=False)) if "tool_calls" in message else 0
    return _PER_MESSAGE + tokens(message.get("content") or "") + calls


def clip(text: str, limit: int) -> str:
    """Its start and end within about `limit` tokens, around a marker."""
    if len(text) * _TOKENS_PER_LETTER <= limit and tokens(text) <= limit:
        return text
    keep = min(int(limit / _TOKENS_PER_LETTER), len(text))
    while True:
        keep = keep * 9 // 10
        head, tail = text[: keep - keep // 5], text[len(text) - keep // 5 :]
        clipped = head + _MARKER.format(len(text) - keep) + tail
        if not keep or tokens(clipped) <= limit:
            return clipped


class Window:
    """The latest messages that fit in `room` tokens. The list that it follows may only grow."""

    def __init__(self, room: int) -> None:
        self.room = room
        #: Whether anything of the latest turn is left out, and whether any earlier turn is.
        self.clipped = self.dropped = False
        self._turns: deque[list[Message]] = deque()
        self._costs: deque[int] = deque()
        self._total = self._seen = 0

    def view(self, messages: Sequence[Message]) -> list[Message]:
        for message in messages[self._seen :]:
            self._add(message)
        self._seen = len(messages)
        if self._total > self.room:
            self.clipped = True
            return _squeezed(self._turns[-1], self.room)
        return [message for turn in self._turns for message in turn]

    def _add(self, message: Message) -> None:
        if message["role"] == "user" or not self._turns:
            self._turns.append([])
            self._costs.append(0)
            self.clipped = False
        if message["role"] == "tool":
            whole, message = message, _clipped(message, self.room * 3 // 5)
            self.clipped |= message != whole
        size = cost(message)
        self._turns[-1].append(message)
        self._costs[-1] += size
        self._total += size
        if self._total > self.room:
            # The turn before the latest is what "it" and "that" refer to, so it stays if it can.
            while len(self._turns) > 1 and self._total > (
                self.room // 2 if len(self._turns) > 2 else self.room
            ):
                self._turns.popleft()
                self._total -= self._costs.popleft()
                self.dropped = True


def _clipped(result: Message, limit: int) -> Message:
    return {**result, "content": clip(result["content"], max(limit, _SMALLEST_RESULT))}


def _squeezed(turn: list[Message], room: int) -> list[Message]:
    """One turn that is too long: its results shrink, the older first, and then its first rounds go."""
    request, rounds = turn[0], list[list[Message]]()
    for message in turn[1:]:
        if message["role"] != "tool" or not rounds:
            rounds.append([])
        rounds[-1].append(_without_bulk(message, room // 4))
    spare = room - cost(request)
    kept: list[Message] = []
    for first, *results in reversed(rounds):
        spare -= cost(first)
        # The latest round leaves a little for those before it, so that the model knows what it has done.
        share = (spare * 3 // 4 if not kept else spare // 2) // max(len(results), 1) - _PER_MESSAGE
        results = [_clipped(result, share) for result in results]
        spare -= sum(map(cost, results))
        if spare < 0 and kept:
            break
        kept[:0] = [first, *results]
    return [request, *kept]


def _without_bulk(message: Message, limit: int) -> Message:
    """A call that has run need not be shown whole, but its arguments must still parse."""
    if "tool_calls" not in message or cost(message) <= limit:
        return message
    share = max(limit // (len(message["tool_calls"]) + 1), _SMALLEST_RESULT)
    calls = []
    for call in message["tool_calls"]:
        args = json.loads(call["function"]["arguments"])
        for key, value in args.items():
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            if (short := clip(text, share)) != text:
                args[key] = short
        function = {**call["function"], "arguments": json.dumps(args, ensure_ascii=False)}
        calls.append({**call, "function": function})
    return {**message, "content": clip(message["content"] or "", share), "tool_calls": calls}
