"""One reply from a server's events, whichever way that server cuts it up. No I/O here."""

import json
import os
from collections.abc import Callable, Collection
from itertools import groupby
from typing import Any

from msgspec import Struct, ValidationError, convert

from axiom.models.chat import Delta, ModelError, Reply, ToolCall
from axiom.models.faults import fault
from axiom.models.stream import parse
from axiom.models.thinking import Splitter, split_unopened

MAX_CALLS = 1000


class _Function(Struct):
    name: str | None = None
    arguments: Any = None


class _Fragment(Struct):
    index: int | str | None = None
    id: str | int | None = None
    function: _Function | None = None


class _Part(Struct):
    text: str = ""


class _Message(Struct):
    content: str | list[_Part] | None = None
    reasoning_content: str | None = None
    reasoning: Any = None
    tool_calls: list[_Fragment | None] | None = None
    function_call: _Function | None = None


class _Candidate(Struct):
    token: str = ""
    logprob: float | None = None
    top_logprobs: "list[_Candidate] | None" = None


class _Logprobs(Struct):
    content: list[_Candidate] | None = None


class _Choice(Struct):
    delta: _Message | None = None
    message: _Message | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Details(Struct):
    cached_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    prompt_tokens_details: _Details | None = None


class _Event(Struct):
    choices: list[_Choice] | None = None
    model: str | None = None
    usage: _Usage | None = None


class _Call(Struct):
    index: int | str | None
    id: str
    names: list[str] = []
    arguments: list[str] = []
    #: A name came after the last arguments, so more of them may belong to a second call.
    named_again: bool = False

    def whole(self) -> bool:
        closed = bool(self.arguments) and self.arguments[-1].rstrip().endswith("}")
        return closed and isinstance(parse("".join(self.arguments).encode("utf-8", "replace")), dict)

    def name(self, offered: Collection[str]) -> str:
        """Servers split a name, repeat it, or resend all of it so far."""
        unrepeated = "".join(name for name, _ in groupby(self.names))
        readings = (unrepeated, "".join(self.names), *self.names[-1:])
        return next((reading for reading in readings if reading in offered), unrepeated)


class Assembly:
    def __init__(
        self, offered: Collection[str] = (), on_delta: Callable[[Delta], None] | None = None
    ) -> None:
        """`offered` are the names of the request's tools."""
        self._offered = offered
        #: The model that the server says is answering.
        self.model: str | None = None
        self.finish: str | None = None
        self._on_delta = on_delta
        self._reply = Reply()
        self._text: dict[str, list[str]] = {"content": [], "reasoning": []}
        self._half = {"content": "", "reasoning": ""}
        self._splitter = Splitter()
        self._calls: list[_Call] = []
        self._streamed = False

    def add(self, value: Any) -> None:
        if isinstance(value, dict):
            complains = "choices" not in value and (value.get("message") or value.get("detail"))
            if complains or value.get("error"):
                raise fault(value)
        try:
            event = convert(value, _Event)
        except ValidationError:
            raise ModelError(
                f"The model server sent something that is not a chat reply: {str(value)[:120]!r}. "
                "Check that its address is that of an OpenAI-compatible API."
            ) from None
        self.model = event.model or self.model
        if event.usage:
            self._reply.prompt_tokens = event.usage.prompt_tokens
            self._reply.cached_tokens = (event.usage.prompt_tokens_details or _Details()).cached_tokens
        for choice in (event.choices or [])[:1]:
            self._choice(choice)

    @property
    def begun(self) -> bool:
        return bool(self._text["content"])

    def reply(self, taken: Collection[str] = ()) -> Reply:
        """`taken` are the call ids in the request's messages."""
        self._emit(self._splitter.end())
        reply = self._reply
        reply.finish = self.finish
        reply.content, reply.reasoning = "".join(self._text["content"]), "".join(self._text["reasoning"])
        if not reply.reasoning and "</think>" in reply.content:
            reply.reasoning, reply.content = split_unopened(reply.content)
        used = {"", *taken}
        for call in self._calls:
            if call.names or call.arguments:
                # Mistral's templates accept only ids of nine letters and digits.
                key = os.urandom(5).hex()[:9] if call.id in used else call.id
                used.add(key)
                reply.calls.append(
                    ToolCall(key, _sound(call.name(self._offered)), _sound("".join(call.arguments)))
                )
        return reply

    def _choice(self, choice: _Choice) -> None:
        if choice.finish_reason in ("error", "abort"):
            raise fault("it stopped in the middle of the reply")
        self.finish = choice.finish_reason or self.finish
        if choice.logprobs and choice.logprobs.content and self._reply.logprobs is None:
            first = choice.logprobs.content[0]
            candidates = reversed(first.top_logprobs or [first])
            self._reply.logprobs = {c.token: c.logprob for c in candidates if c.logprob is not None} or None
        self._streamed |= choice.delta is not None
        # Some streams end by repeating the whole message.
        message = choice.delta if self._streamed else choice.message
        if message is None:
            return
        if isinstance(thought := message.reasoning_content or message.reasoning, str):
            self._emit(Delta("reasoning", self._mend("reasoning", thought)))
        if content := message.content:
            text = content if isinstance(content, str) else "".join(part.text for part in content)
            for delta in self._splitter.feed(self._mend("content", text)):
                self._emit(delta)
        for fragment in message.tool_calls or [_Fragment(function=message.function_call)]:
            if fragment and (fragment.function or fragment.id):
                self._fragment(fragment, alone=not self._streamed)

    def _fragment(self, fragment: _Fragment, alone: bool) -> None:
        function = fragment.function or _Function()
        key, name, text = _sound(str(fragment.id or "")).strip(), function.name, function.arguments
        if not isinstance(text, str):
            text = "" if text is None else json.dumps(text, ensure_ascii=False)
        call = None if alone else self._owner(fragment.index, key, named=bool(name))
        if call and name and call.names and name != call.names[-1] and self._separate(call, name):
            call = None
        elif call and text.lstrip().startswith("{") and call.whole():
            if name or call.named_again:
                name = name or call.names[-1]
                call = None
            elif call.arguments == ["{}"]:  # It only held the place of the real arguments.
                call.arguments.clear()
        if call is None:
            if len(self._calls) == MAX_CALLS:
                raise ModelError(f"The model made more than {MAX_CALLS} calls at once. Try another model.")
            self._calls.append(call := _Call(fragment.index, key))
        call.id = call.id or key
        call.names += [name] if name else []
        call.arguments += [text] if text else []
        call.named_again = not text and (bool(name) or call.named_again)

    def _separate(self, call: _Call, name: str) -> bool:
        """Whether `name` is another tool's, and not more of this call's."""
        two_tools = name in self._offered and call.name(self._offered) in self._offered
        return call.whole() or (two_tools and not name.startswith(call.name(self._offered)))

    def _owner(self, index: int | str | None, key: str, named: bool) -> _Call | None:
        """The call that a fragment continues. Neither index nor id is reliable alone."""
        placed = [call for call in self._calls if index is None or call.index in (index, None)]
        if same := [call for call in placed if key and call.id == key]:
            return same[-1]
        if placed:
            return None if named and key and placed[-1].id else placed[-1]
        # Arguments alone open no call while the last one is unfinished, whatever their index.
        stray = self._calls and not (named or key or self._calls[-1].whole())
        return self._calls[-1] if stray else None

    def _mend(self, kind: str, text: str) -> str:
        """A server that counts in UTF-16 can cut an emoji in two."""
        text, self._half[kind] = self._half[kind] + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half[kind] = text[:-1], text[-1]
        return _sound(text)

    def _emit(self, delta: Delta) -> None:
        if delta.text:
            self._text[delta.kind].append(delta.text)
            if self._on_delta:
                self._on_delta(delta)


def _sound(text: str) -> str:
    """Without lone surrogates, which could be neither stored nor sent back."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
