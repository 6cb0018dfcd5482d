"""The far end of an inert socket. It keeps what is sent, and answers just enough for a client to go on."""

import functools
import os
import re
import select
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import ssl

#: After this many seconds, a client that waits to be greeted is told that nothing will come.
_SILENCE = 1
#: Ports on which the client speaks first, however long it takes to.
_PATIENT = (53, 80, 443)
_MAX_HEAD = 65536
_REQUEST = re.compile(rb"[A-Z]+ \S+ HTTP/1\.[01]\r\n")
_LENGTH = re.compile(rb"(?im)^content-length: *(\d{1,15})")
_RESPONSE = (
    b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{}"
)
_TLS_HANDSHAKE = b"\x16\x03"
_ADDRESS_RECORD = b"\0\1"


class Peer:
    """`resolve` gives a name its made-up IPv4 address; `keep` says whether there is room for more bytes."""

    def __init__(self, end: socket.socket, resolve: Callable[[str], bytes], keep: Callable[[int], bool]):
        self.end = end
        #: The host and port that the worker believes it is talking to.
        self.address: tuple[str, int] | None = None
        self.received = bytearray()
        self._resolve = resolve
        self._keep = keep

    def run(self) -> None:
        """Until the worker closes its end, or ours is shut down."""
        with self.end, suppress(OSError, ValueError):
            self._await(self.end)
            if self.end.type != socket.SOCK_STREAM:
                self._datagrams()
            elif self.address and self.address[1] == 53:
                self._queries()
            elif self.address and self.end.recv(2, socket.MSG_PEEK) == _TLS_HANDSHAKE:
                self._secure(self.address[0])
            else:
                self._stream(self.end)

    def _await(self, end: socket.socket) -> None:
        poll = select.poll()
        poll.register(end, select.POLLIN)
        while not poll.poll(_SILENCE * 1000):
            if self.address and self.address[1] not in _PATIENT:
                self.end.shutdown(socket.SHUT_WR)
                return

    def _take(self, data: bytes) -> None:
        if self._keep(len(data)):
            self.received += data

    def _datagrams(self) -> None:
        poll = select.poll()
        poll.register(self.end, select.POLLRDHUP)
        # An empty datagram reads like the end.
        while (data := self.end.recv(65536)) or not poll.poll(0):
            self._take(data)
            if self.address and self.address[1] == 53:
                self._reply(self.end, self._answer(data))
            self._await(self.end)

    def _queries(self) -> None:
        while size := self.end.recv(2, socket.MSG_WAITALL):
            query = self.end.recv(int.from_bytes(size), socket.MSG_WAITALL)
            self._take(size + query)
            answer = self._answer(query)
            self._reply(self.end, len(answer).to_bytes(2) + answer)

    def _answer(self, query: bytes) -> bytes:
        """Every name has one IPv4 address and no other record."""
        labels, at = [], 12
        while at < min(len(query), 267) and query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode("ascii", "backslashreplace"))
            at += 1 + query[at]
        address = self._resolve(".".join(labels))
        wanted = query[at + 1 : at + 3] == _ADDRESS_RECORD
        record = struct.pack(">HHHIH4s", 0xC00C, 1, 1, 60, 4, address) * wanted
        return query[:2] + struct.pack(">5H", 0x8180, 1, wanted, 0, 0) + query[12 : at + 5] + record

    def _secure(self, host: str) -> None:
        start = self.end.recv(65536, socket.MSG_PEEK)
        try:
            tls = _tls(host).wrap_socket(self.end.dup(), server_side=True)
        except OSError:  # The client trusts other authorities, or it only began like TLS.
            self._take(start)
            self._stream(self.end)
        else:
            with tls:
                self._stream(tls)

    def _stream(self, end: socket.socket) -> None:
        head, size, answered = b"", 0, False
        while data := end.recv(65536):
            self._take(data)
            size += len(data)
            head += data[: _MAX_HEAD - len(head)]
            if not answered and _is_whole(head, size, data):
                answered = True
                self._reply(end, _RESPONSE)
            elif not _REQUEST.match(head):
                self._await(end)

    def _reply(self, end: socket.socket, data: bytes) -> None:
        with suppress(OSError):  # The worker need not wait for it, and what it sent must still be read.
            end.sendall(data)


def _is_whole(start: bytes, size: int, last: bytes) -> bool:
    """Whether an HTTP request has ended."""
    head, blank, _ = start.partition(b"\r\n\r\n")
    if not blank or not _REQUEST.match(start):
        return False
    if b"transfer-encoding: chunked" in head.lower():
        return last.endswith(b"0\r\n\r\n")
    length = _LENGTH.search(head)
    return size >= len(head + blank) + (int(length[1]) if length else 0)


@functools.lru_cache(64)
def _tls(host: str) -> "ssl.SSLContext":
    import ssl

    from runner.certificates import identity

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.num_tickets = 0  # Sending one fails if the client has gone, and its data would be lost.
    with open(os.memfd_create("identity"), "w", encoding="ascii") as file:
        file.write(identity(host))
        file.flush()
        context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
    return context
