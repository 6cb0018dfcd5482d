"""The bytes of a response as JSON values, whether it is an event stream or one document. No I/O here."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from axiom.models.chat import ModelError
from axiom.models.faults import fault

MAX_EVENT_BYTES = 16 << 20
#: A token takes some 250 bytes of framing, so this is about a million tokens.
MAX_STREAM_BYTES = 256 << 20

#: The server has said that nothing more will come.
DONE = object()

_decode = json.JSONDecoder(strict=False).decode


def parse(data: bytes) -> Any:
    """The JSON value of `data`, or else its text."""
    text = data.decode("utf-8", "replace").removeprefix("\ufeff")
    try:
        return _decode(text)
    except (ValueError, RecursionError):
        return text


def events(chunks: Iterable[bytes]) -> Iterator[Any]:
    """Each event's value. The content type is not asked, since servers get it wrong."""
    pending = bytearray()
    failing = streamed = False
    for line in _lines(chunks):
        field, _, value = line.removeprefix(b"\xef\xbb\xbf").partition(b":")
        if field in (b"data", b"error"):
            streamed = True
            failing |= field == b"error"
            if value.strip() == b"[DONE]" and not pending:
                yield DONE
                return
            # A line that is whole needs no blank line after it, which some servers leave out.
            if not pending and not failing and isinstance(event := parse(value), dict):
                yield event
            elif value.strip():
                pending += value + b"\n"
        elif field == b"event":
            failing = value.strip() == b"error"
        elif not line and streamed and pending:
            yield _value(pending, failing)
            pending.clear()
        elif not streamed and field not in (b"", b"id", b"retry"):
            pending += line
        _limit(len(pending), MAX_EVENT_BYTES)
    if pending and (failing or not streamed):
        yield _value(pending, failing)
        yield DONE
    elif pending and isinstance(event := parse(bytes(pending)), dict):
        yield event


def _value(data: bytearray, failing: bool) -> Any:
    value = parse(bytes(data))
    if failing:
        raise fault(value)
    return value


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Split as bytes, because text would also be split at the separators that Unicode adds."""
    rest = bytearray()
    total = 0
    after_return = False
    for chunk in filter(None, chunks):
        total += len(chunk)
        _limit(total, MAX_STREAM_BYTES)
        pieces = (chunk.removeprefix(b"\n") if after_return else chunk).splitlines(keepends=True)
        after_return = chunk.endswith(b"\r")
        for piece in pieces:
            rest += piece
            _limit(len(rest), MAX_EVENT_BYTES)
            if piece.endswith((b"\n", b"\r")):
                yield bytes(rest).rstrip(b"\r\n")
                rest.clear()
    if rest:
        yield bytes(rest)


def _limit(size: int, limit: int) -> None:
    if size > limit:
        raise ModelError(f"The model server sent more than {limit >> 20} MB at once. Check its address.")
