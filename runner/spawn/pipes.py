"""The three pipes to a worker. Windows cannot wait on several pipes at once, so threads do the waiting."""

import os
import queue
import sys
import threading
from contextlib import suppress

from runner.backend import OUTPUT_BYTES

_CHUNK = 65536
#: Of the log, so that a worker which never stops printing cannot hold up its supervisor.
_CHUNKS_AT_ONCE = 16

if sys.platform == "win32":
    import _winapi
    import msvcrt

    def _log_pipe() -> tuple[int, int]:
        ours, theirs = _winapi.CreatePipe(None, _CHUNK * _CHUNKS_AT_ONCE)
        return msvcrt.open_osfhandle(ours, os.O_NOINHERIT), msvcrt.open_osfhandle(theirs, os.O_NOINHERIT)

    def _read_now(descriptor: int) -> bytes:
        waiting = _winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0]
        return os.read(descriptor, _CHUNK) if waiting else b""

else:

    def _log_pipe() -> tuple[int, int]:
        ours, theirs = os.pipe()
        os.set_blocking(ours, False)
        return ours, theirs

    def _read_now(descriptor: int) -> bytes:
        return os.read(descriptor, _CHUNK)


class Pipes:
    def __init__(self) -> None:
        (stdin, self._input), (self._frames, stdout), (self._log, stderr) = os.pipe(), os.pipe(), _log_pipe()
        #: The worker's ends. Whoever starts it closes them.
        self.theirs = (stdin, stdout, stderr)
        #: Bytes of frames and of the log that have been handed on.
        self.taken = 0
        self._open = {self._input, self._frames, self._log}
        self._outgoing: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._incoming: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        #: Leave for the reader to read once more, so that an idle supervisor buffers nothing.
        self._credit: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._credit.put(True)
        for work in (self._write, self._read):
            threading.Thread(target=work, name="axiom-pipe", daemon=True).start()

    @property
    def is_behind(self) -> bool:
        """Whether a message waits behind one that the worker has not read."""
        return not self._outgoing.empty()

    def send(self, data: bytes) -> None:
        self._outgoing.put(data)

    def receive(self, timeout: float) -> bytes:
        try:
            data = self._incoming.get(timeout=timeout)
        except queue.Empty:
            return b""
        if not data:
            self._incoming.put(data)
            raise EOFError
        self._credit.put(True)
        self.taken += len(data)
        return data

    def drain_log(self, output: bytearray) -> bool:
        """Add what has been printed, without waiting. Returns whether there was any."""
        before = self.taken
        with suppress(OSError):
            for _ in range(_CHUNKS_AT_ONCE):
                if not (printed := _read_now(self._log)):
                    break
                self.taken += len(printed)
                output += printed
                del output[:-OUTPUT_BYTES]
        return self.taken > before

    def close(self) -> None:
        """Each thread closes its own descriptor, since closing one that is in use blocks on Windows."""
        self._outgoing.put(None)
        self._credit.put(False)
        self._close(self._log)

    def disown(self) -> None:
        """In a forked copy, which has none of the threads."""
        for descriptor in list(self._open):
            self._close(descriptor)

    def _close(self, descriptor: int) -> None:
        self._open.remove(descriptor)
        os.close(descriptor)

    def _write(self) -> None:
        with suppress(OSError):
            while (data := self._outgoing.get()) is not None:
                rest = memoryview(data)
                while rest:
                    rest = rest[os.write(self._input, rest[:_CHUNK]) :]
        self._close(self._input)

    def _read(self) -> None:
        with suppress(OSError):
            while self._credit.get() and (data := os.read(self._frames, _CHUNK)):
                self._incoming.put(data)
        self._incoming.put(b"")
        self._close(self._frames)
