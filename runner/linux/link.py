"""Messages among the supervisor, the broker and the fork server, which trust each other."""

import marshal
import socket
from typing import TypeVar

import msgspec

from runner.cell import Canaries
from runner.protocol import frame
from runner.spec import Spec

T = TypeVar("T")

# A supervisor and the broker share two bytes for each worker, so that a quiet call needs no message.
#: Written by the supervisor: one of the three states below.
STATE = 0
STARTING, RUNNING, FROZEN = 0, 1, 2
#: Set by the broker when it has something to report.
NEWS = 1


class Started(msgspec.Struct):
    pid: int = 0
    problem: str | None = None


class Launch(msgspec.Struct):
    """To a newly forked worker. The fork server never sees it, so no worker inherits another's."""

    spec: Spec
    scratch: str
    canaries: Canaries
    abi: int
    brokered: bool


class Link:
    """It uses `marshal`, which unlike msgspec carries paths and variables that are not UTF-8."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection

    def send(self, message: object) -> None:
        self.socket.sendall(frame(marshal.dumps(msgspec.to_builtins(message))), socket.MSG_NOSIGNAL)

    def receive(self, kind: type[T]) -> T:
        return msgspec.convert(marshal.loads(self._read(int.from_bytes(self._read(4)))), kind)

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := self.socket.recv(size - len(data), socket.MSG_WAITALL)):
                raise EOFError
            data += more
        return data
