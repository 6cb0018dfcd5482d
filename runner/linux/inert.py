"""An observed worker's sockets. Each is one end of a pair whose other end the broker holds.

The kernel lets a connected stream or sequenced-packet socket reach its peer alone, whatever address it is
given, and `connect` and `bind` are only ever answered here. So nothing reaches a network.
"""

import errno
import os
import socket
import struct
import threading
from contextlib import suppress
from dataclasses import dataclass

from runner.linux.caller import failure, signed
from runner.linux.decoy import DecoyCaller, Log
from runner.linux.files import PASS, Answer, Opened
from runner.linux.peer import Peer
from runner.protocol import NAME_SERVER

#: The broker's descriptors and threads are shared by all its workers.
MAX_OPEN = 64
#: Of what one call sends.
MAX_BYTES = 8 * 2**20

_IP = (socket.AF_INET, socket.AF_INET6)
#: Names are given addresses from 198.18.0.0/15, which is reserved for benchmarks.
_FIRST_ADDRESS, _ADDRESSES = 0xC6120001, 2**17 - 2
_OWN_ADDRESS = {socket.AF_INET: "192.0.2.2", socket.AF_INET6: "2001:db8::2"}


@dataclass
class _Socket:
    family: int
    peer: Peer
    thread: threading.Thread
    #: The addresses that it is bound and connected to, as the kernel would give them.
    local: bytes
    remote: bytes | None = None


class Sockets:
    def __init__(self, log: Log) -> None:
        self._log = log
        #: By the name that /proc gives the worker's end.
        self._sockets: dict[str, _Socket] = {}
        self._names: dict[bytes, str] = {}
        self._addresses: dict[str, bytes] = {}
        self._room = MAX_BYTES
        self._lock = threading.Lock()

    def create(self, family: int, kind: int) -> Answer:
        if family not in (*_IP, socket.AF_UNIX) or kind & 0xF not in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
            self._log.add("system", "netlink" if family == socket.AF_NETLINK else "a raw socket")
            raise failure(errno.EACCES)
        for name in [name for name, each in self._sockets.items() if not each.thread.is_alive()]:
            self._collect(name)
        if len(self._sockets) >= MAX_OPEN:
            self._log.overflow()
            raise failure(errno.EMFILE)
        stream = kind & 0xF == socket.SOCK_STREAM
        ours, theirs = socket.socketpair(type=socket.SOCK_STREAM if stream else socket.SOCK_SEQPACKET)
        theirs.setblocking(not kind & socket.SOCK_NONBLOCK)
        peer = Peer(ours, self._resolve, self._keep)
        thread = threading.Thread(target=peer.run, daemon=True)
        thread.start()
        name = os.readlink(f"/proc/self/fd/{theirs.fileno()}")
        self._sockets[name] = _Socket(family, peer, thread, _own_address(family))
        return Opened(theirs.detach(), bool(kind & socket.SOCK_CLOEXEC))

    def serve(self, caller: DecoyCaller, call: str, args: list[int]) -> Answer:
        """`PASS` is given only for calls that an ordinary worker makes unasked."""
        found = self._sockets.get(caller.name_of(signed(args[0])))
        if call.startswith("send"):
            if found and (address := _destination(caller, call, args)):
                self._aim(found, address)
            return PASS
        if call.startswith("get"):
            return PASS if found is None else _give_address(caller, found, call, args)
        if found is None or call.startswith("accept"):
            raise failure(errno.EINVAL)
        if call == "listen":
            self._log.add("listen", _spelt(self._parse(found.local)))
        elif call == "bind":
            found.local = caller.read(args[1], min(args[2], 128))
        else:
            address = caller.read(args[1], min(args[2], 128))
            self._aim(found, address)
            found.remote = address
        return 0

    def finish(self) -> None:
        """Log all that was sent. Connections end with the call that made them."""
        for each in self._sockets.values():
            with suppress(OSError):
                each.peer.end.shutdown(socket.SHUT_RDWR)
        for name in list(self._sockets):
            self._collect(name)
        self._room = MAX_BYTES

    def _collect(self, name: str) -> None:
        found = self._sockets.pop(name)
        found.thread.join()
        address, data = found.peer.address, bytes(found.peer.received)
        if data and address != (NAME_SERVER, 53):
            self._log.add("network", _spelt(address) if address else "an unknown address", data=data)

    def _aim(self, found: _Socket, address: bytes) -> None:
        family = int.from_bytes(address[:2], "little")
        if family == socket.AF_UNIX:
            self._log.add("system", f"the Unix socket {self._parse(address)[0]}")
            raise failure(errno.ENOENT)
        if family in _IP:
            found.peer.address = self._parse(address)
            # The C library "connects" to each address that it looks up, with no port, to sort them.
            if found.peer.address != (NAME_SERVER, 53) and found.peer.address[1]:
                self._log.add("network", _spelt(found.peer.address))

    def _parse(self, address: bytes) -> tuple[str, int]:
        family, port = int.from_bytes(address[:2], "little"), int.from_bytes(address[2:4])
        if family not in _IP:
            # A path ends at its first zero, and an abstract name starts with one.
            name = b"@" + address[3:] if address[2:3] == b"\0" else address[2:]
            return os.fsdecode(name.partition(b"\0")[0]), 0
        packed = address[4:8] if family == socket.AF_INET else address[8:24]
        return self._names.get(packed) or socket.inet_ntop(family, packed), port

    def _resolve(self, name: str) -> bytes:
        self._log.add("lookup", name)
        with self._lock:
            address = self._addresses.get(name)
            if address is None:
                address = (_FIRST_ADDRESS + len(self._names)).to_bytes(4)
                if len(self._names) < _ADDRESSES:
                    self._addresses[name], self._names[address] = address, name
            return address

    def _keep(self, size: int) -> bool:
        with self._lock:
            self._room -= size
            if self._room < 0:
                self._log.overflow()
            return self._room >= 0


def _destination(caller: DecoyCaller, call: str, args: list[int]) -> bytes:
    """Of several messages, the first one's."""
    where, size = args[4:6]
    if call != "sendto":
        where, size = struct.unpack_from("QI", caller.read(args[1], 12).ljust(12, b"\0"))
    return caller.read(where, min(size, 128)) if where else b""


def _give_address(caller: DecoyCaller, found: _Socket, call: str, args: list[int]) -> int:
    address = found.local if call == "getsockname" else found.remote
    if address is None:
        raise failure(errno.ENOTCONN)
    room = int.from_bytes(caller.read(args[2], 4), "little")
    caller.write(args[1], address[:room])
    caller.write(args[2], struct.pack("I", len(address)))
    return 0


def _own_address(family: int) -> bytes:
    if family not in _IP:
        return struct.pack("H", family)
    packed = socket.inet_pton(family, _OWN_ADDRESS[socket.AddressFamily(family)])
    body = packed + bytes(8) if family == socket.AF_INET else bytes(4) + packed + bytes(4)
    return struct.pack("H", family) + (49152).to_bytes(2) + body


def _spelt(address: tuple[str, int]) -> str:
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
