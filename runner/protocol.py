"""The messages that cross the sandbox's walls, and their framing. No I/O happens here.

A frame is a four-byte big-endian length and that much JSON. Whatever a worker sends is untrusted:
its length is checked before it is buffered, and it decodes only to the types below.
"""

from typing import Any, Generic, Literal, TypeVar

import msgspec

T = TypeVar("T")

Action = Literal["read", "write", "network", "subprocess", "signal", "system"]
#: Told apart only for an observed worker. To "look" is to ask for a path's metadata.
Observed = Literal["look", "delete", "lookup", "listen"]

#: Two reasons for a refusal that a manifest can remove.
NOT_GRANTED = "it is outside what the skill is granted"
TOO_LARGE = "it is too large to keep for --undo"
#: And one that only the user can.
NO_ROOM = "the disk of Axiom's data is too full to keep it for --undo"
#: Said of an observed attempt on a path.
MISSING = "nothing is there"
#: The address at which an observed worker's name lookups are answered. It is reserved for examples.
NAME_SERVER = "192.0.2.53"


class Attempt(msgspec.Struct, frozen=True):
    """Something that a skill tried, as seen from outside its worker."""

    action: Action | Observed
    #: A path, address, program or system call.
    target: str
    allowed: bool = False
    #: Why a path was refused.
    why: str = ""
    #: What an observed worker sent to that address.
    data: bytes = b""


#: Ends an observed call's attempts, unless some were lost.
ALL_SEEN = Attempt("system", "nothing else", allowed=True)


class Change(msgspec.Struct, frozen=True):
    """A file that a call changed."""

    path: str
    kind: Literal["created", "modified", "deleted"]


class Report(msgspec.Struct, frozen=True):
    """What was seen of a worker from outside since the last report."""

    attempts: tuple[Attempt, ...] = ()
    changed: tuple[Change, ...] = ()
    #: Whether it keeps granted files open for writing, so that its next call can change them unannounced.
    holding: bool = False
    #: Its exit code, once it has ended; minus the number of the signal that ended it.
    exit: int | None = None


class Message(msgspec.Struct, tag=True, array_like=True):
    pass


class Invoke(Message):
    """To the worker: call the function."""

    args: dict[str, Any]


class Reply(Message):
    """To the worker: the answer to its `Request`."""

    value: Any = None
    #: The name of a built-in exception to raise in the skill, and its message.
    error: tuple[str, str] | None = None


class Ready(Message):
    """From the worker, before any skill code: it is confined, or why it is not."""

    problem: str | None = None


class Request(Message):
    """From the worker: one use of `api`."""

    method: str
    args: dict[str, Any]


class Returned(Message):
    value: Any


class Raised(Message):
    error: str
    traceback: str = ""
    #: The module that could not be imported, where that was the error.
    missing: str | None = None


ToWorker = Invoke | Reply
FromWorker = Ready | Request | Returned | Raised


class ProtocolError(Exception):
    """The peer sent something that is not a frame. The stream cannot be used again."""


class FrameTooLarge(ProtocolError):
    pass


def frame(body: bytes) -> bytes:
    return len(body).to_bytes(4) + body


def encode(message: object) -> bytes:
    return frame(msgspec.json.encode(message))


class Frames(Generic[T]):
    """Turns a byte stream, however it is cut, back into messages."""

    def __init__(self, decoder: "msgspec.json.Decoder[T]", limit: int = 2**32) -> None:
        self._decode = decoder.decode
        self._limit = limit
        self._buffer = bytearray()

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def next(self) -> T | None:
        """The next whole message, or None until more is fed."""
        buffer = self._buffer
        if len(buffer) < 4:
            return None
        end = 4 + int.from_bytes(buffer[:4])
        if end - 4 > self._limit:
            raise FrameTooLarge(f"a message of {end - 4} bytes")
        if len(buffer) < end:
            return None
        body = buffer[4:end]
        del buffer[:end]
        try:
            return self._decode(body)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            raise ProtocolError(str(error)[:200]) from None
