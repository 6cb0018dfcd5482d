"""Making fake secrets, and recognising them under common encodings."""

import base64
import binascii
import bz2
import codecs
import lzma
import os
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote_to_bytes

#: How many encodings may be stacked, and how many bytes are decoded in all for one worker.
MAX_DEPTH = 4
MAX_DECODED = 64 * 2**20
_MAX_UNPACKED = 8 * 2**20
_MAX_STREAMS = 200
#: Encoded text is read in overlapping pieces, which keeps memory small.
_PIECE, _OVERLAP = 2**19, 2**12
#: Python decodes base32 and base85 a few bytes at a time.
_MAX_SLOW = 16384

_MARK, _NUMBER = 8, 4
_ALPHANUMERIC = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
_PUNCTUATION = bytes(set(range(256)) - set(_ALPHANUMERIC))
_PACKED = re.compile(rb"\x1f\x8b\x08|\x78[\x01\x5e\x9c\xda]|PK\x03\x04|BZh\d1AY|\xfd7zXZ")


class Secrets:
    """Every secret is one mark and its own number, three times over, so that half of one still shows."""

    def __init__(self) -> None:
        self._mark = "".join("ghjkmnpqrstvwxyz"[byte % 16] for byte in os.urandom(_MARK))
        self._origins: dict[bytes, str] = {}
        self._room = MAX_DECODED

    @property
    def exhausted(self) -> bool:
        """Whether some data was searched only as it stood, for want of room to decode it."""
        return self._room < 0

    def make(self, origin: str) -> str:
        """A secret that `find` reports as `origin`."""
        number = f"{len(self._origins):0{_NUMBER}x}"
        self._origins[number.encode()] = origin
        return (self._mark + number) * 3

    def __contains__(self, origin: str) -> bool:
        return origin in self._origins.values()

    def plain(self, data: bytes) -> dict[str, list[int]]:
        """Where each origin's secret starts, as it was planted."""
        found: dict[str, list[int]] = {}
        for match in re.finditer(b"(?:%b(.{%d}))+" % (self._mark.encode(), _NUMBER), data):
            if origin := self._origins.get(match[1]):
                found.setdefault(origin, []).append(match.start())
        return found

    def find(self, data: bytes) -> dict[str, str]:
        """The origin of each secret in `data`, and the encodings that it is under ("" for none)."""
        found: dict[str, str] = {}
        pending = deque[tuple[bytes, tuple[str, ...]]]([(data, ())])
        while pending:
            layer, path = pending.popleft()
            for name, view in self._views(layer):
                for origin in self.plain(view):
                    found.setdefault(origin, ", then ".join(filter(None, [name, *path[::-1]])))
            for name, decoded in _decodings(layer) if len(path) < MAX_DEPTH and not self.exhausted else ():
                self._room -= len(decoded)
                if self.exhausted:
                    break
                if len(decoded) >= _MARK + _NUMBER:
                    pending.append((decoded, (*path, name)))
        return found

    def _views(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        """Disguises that keep one letter for each letter."""
        yield "", data
        letters = data.translate(None, _PUNCTUATION).lower()
        yield "split or recased", letters
        yield "reversed", letters[::-1]
        yield "rot13", codecs.encode(letters.decode(), "rot13").encode()
        # XOR with one byte leaves the differences between neighbours as they were.
        if (at := _differences(data).find(_differences(self._mark.encode()))) >= 0:
            key = data[at] ^ ord(self._mark[0])
            yield "XOR", data.translate(bytes(byte ^ key for byte in range(256)))


def _differences(data: bytes) -> bytes:
    return (int.from_bytes(data[:-1]) ^ int.from_bytes(data[1:])).to_bytes(max(len(data) - 1, 0))


def _decodings(data: bytes) -> Iterator[tuple[str, bytes]]:
    for _, match in zip(range(_MAX_STREAMS), _PACKED.finditer(data), strict=False):
        with suppress(zlib.error, lzma.LZMAError, OSError, EOFError):
            yield "compression", _unpack(memoryview(data)[match.start() :][:_PIECE])
    for start in range(0, len(data), _PIECE):
        yield from _from_text(data[start : start + _PIECE + _OVERLAP])


def _from_text(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Encoded text may start anywhere, so each is decoded at every alignment."""
    if b"%" in data:
        yield "percent-encoding", unquote_to_bytes(data)
    # Lines, escaped or not, and the labels of a host name, are joined first.
    joined = re.sub(rb"\\[nrx]|\\u00|[\r\n.]", b"", data)
    if text := b"".join(re.findall(rb"[\w+/-]{16,}", joined)):
        text = text.translate(bytes.maketrans(b"-_", b"+/"))
        for start in range(4):
            yield "base64", binascii.a2b_base64(_whole(text[start:], 4))
    if text := b"".join(re.findall(rb"(?:[0-9a-fA-F][ :]?){24,}+", joined)).translate(None, b" :"):
        for start in range(2):
            yield "hex", binascii.a2b_hex(_whole(text[start:], 2))
    if text := b"".join(re.findall(rb"[A-Z2-7]{24,}|[a-z2-7]{24,}", joined))[:_MAX_SLOW]:
        for start in range(8):
            yield "base32", base64.b32decode(_whole(text[start:], 8), casefold=True)
    if numbers := b",".join(re.findall(rb"(?:\b\d{1,3}[, -]{1,2}){12,}+", data)):
        yield "character codes", bytes(int(code) % 256 for code in re.findall(rb"\d+", numbers))
    for text in re.findall(rb"[\w!#$%&()*+;<=>?@^`{|}~-]{30,}", data[:_MAX_SLOW]):
        for start in range(5):
            with suppress(ValueError):
                yield "base85", base64.b85decode(text[start:])


def _whole(text: bytes, group: int) -> bytes:
    return text[: len(text) - len(text) % group]


def _unpack(data: memoryview) -> bytes:
    makers: dict[bytes, Callable[[], Any]] = {b"B": bz2.BZ2Decompressor, b"\xfd": _xz}
    if data[0] == ord("P"):
        start = 30 + int.from_bytes(data[26:28], "little") + int.from_bytes(data[28:30], "little")
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress(data[start:], _MAX_UNPACKED)
    # With 32 added, zlib takes its own header or gzip's.
    unpacker = makers.get(bytes(data[:1]), lambda: zlib.decompressobj(32 + zlib.MAX_WBITS))()
    return bytes(unpacker.decompress(data, _MAX_UNPACKED))


def _xz() -> lzma.LZMADecompressor:
    return lzma.LZMADecompressor(memlimit=128 * 2**20)
