"""Editing the access list in a self-relative security descriptor, as bytes. No I/O happens here."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

FILE_WRITE_DATA = FILE_ADD_FILE = 0x2
FILE_ADD_SUBDIRECTORY = 0x4
FILE_EXECUTE = FILE_TRAVERSE = 0x20
FILE_DELETE_CHILD = 0x40
FILE_READ_ATTRIBUTES = 0x80
DELETE = 0x10000
SYNCHRONIZE = 0x100000
FILE_GENERIC_READ = 0x120089
FILE_GENERIC_WRITE = 0x120116

OBJECT_INHERIT_ACE = 0x1
CONTAINER_INHERIT_ACE = 0x2
NO_PROPAGATE_INHERIT_ACE = 0x4
INHERIT_ONLY_ACE = 0x8
INHERITED_ACE = 0x10

ACCESS_ALLOWED_ACE_TYPE = 0
SE_DACL_PRESENT = 0x4
SE_DACL_AUTO_INHERIT_REQ = 0x100
SE_DACL_AUTO_INHERITED = 0x400
SE_DACL_PROTECTED = 0x1000
SE_SELF_RELATIVE = 0x8000

#: Revision, padding, control, and the offsets of the owner, the group, the audit list and the access list.
_DESCRIPTOR = struct.Struct("<BBHIIII")
#: Revision, padding, size, count, padding.
_LIST = struct.Struct("<BBHHH")
#: Type, flags, size, rights. The SID follows.
_ENTRY = struct.Struct("<BBHI")


class Entry(NamedTuple):
    """What one access-list entry allows. Windows ignores entries that deny an AppContainer."""

    rights: int
    flags: int = 0


def package_sid(*parts: int) -> bytes:
    """S-1-15-…, the authority of AppContainers and their capabilities."""
    return bytes([1, len(parts)]) + (15).to_bytes(6) + struct.pack(f"<{len(parts)}I", *parts)


def capability(digest: bytes) -> bytes:
    """The SID of a capability of our own, from 32 bytes."""
    return package_sid(3, 1024, *struct.unpack("<8I", digest))


ALL_APPLICATION_PACKAGES = package_sid(2, 1)
#: internetClient, internetClientServer and privateNetworkClientServer.
NETWORK = [package_sid(3, number) for number in (1, 2, 3)]


def entries_of(descriptor: bytes, sid: bytes) -> tuple[Entry, ...]:
    """What it allows `sid`, whether inherited or not."""
    found = (_ENTRY.unpack_from(raw) for raw in _raw_entries(descriptor) if _allows(raw, sid))
    return tuple(Entry(rights, flags & ~INHERITED_ACE) for _, flags, _, rights in found)


def with_entries(descriptor: bytes, sid: bytes, entries: tuple[Entry, ...]) -> bytes:
    """A descriptor whose list allows `sid` exactly `entries`, and keeps all else in its order."""
    _, _, control, _, _, _, start = _DESCRIPTOR.unpack_from(descriptor)
    if not (control & SE_DACL_PRESENT and start):
        raise OSError("it has no access list")
    kept = [raw for raw in _raw_entries(descriptor) if not _allows(raw, sid)]
    # An entry's own come before those that it inherits.
    place = next((index for index, raw in enumerate(kept) if raw[1] & INHERITED_ACE), len(kept))
    size = _ENTRY.size + len(sid)
    kept[place:place] = [_ENTRY.pack(ACCESS_ALLOWED_ACE_TYPE, e.flags, size, e.rights) + sid for e in entries]
    body = b"".join(kept)
    if _LIST.size + len(body) > 0xFFFF:
        raise OSError("its access list is full")
    control &= SE_DACL_PRESENT | SE_DACL_AUTO_INHERITED | SE_DACL_PROTECTED
    if control & SE_DACL_AUTO_INHERITED:
        control |= SE_DACL_AUTO_INHERIT_REQ  # Without it, Windows clears the other.
    head = _DESCRIPTOR.pack(1, 0, control | SE_SELF_RELATIVE, 0, 0, 0, _DESCRIPTOR.size)
    return head + _LIST.pack(descriptor[start], 0, _LIST.size + len(body), len(kept), 0) + body


def _allows(raw: bytes, sid: bytes) -> bool:
    return raw[0] == ACCESS_ALLOWED_ACE_TYPE and raw[_ENTRY.size :].startswith(sid)


def _raw_entries(descriptor: bytes) -> Iterator[bytes]:
    _, _, control, _, _, _, start = _DESCRIPTOR.unpack_from(descriptor)
    if control & SE_DACL_PRESENT and start:
        at = start + _LIST.size
        for _ in range(_LIST.unpack_from(descriptor, start)[3]):
            size = _ENTRY.unpack_from(descriptor, at)[2]
            yield descriptor[at : at + size]
            at += size
