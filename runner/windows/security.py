"""Reading and changing the access lists of files, one file at a time.

`SetNamedSecurityInfo` would pass a folder's entries down to the protected files in it. These calls do not.
"""

import ctypes
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from runner.rules import is_link
from runner.windows import acl, api
from runner.windows.acl import Entry
from runner.windows.plan import children

assert sys.platform == "win32"

_MAX_PATH = 32_768
#: The largest access list, and the descriptor's head.
_MAX_DESCRIPTOR = 0x10000 + 20

_mutex = api.CreateMutexW(None, False, "Local\\axiom-access-lists")
_descriptor = ctypes.create_string_buffer(_MAX_DESCRIPTOR)
_name = ctypes.create_unicode_buffer(_MAX_PATH)


@contextmanager
def turn() -> Iterator[None]:
    """Hold this around all that follows: two threads or processes that edit one list would lose an edit."""
    if api.WaitForSingleObject(_mutex, api.INFINITE) == api.WAIT_FAILED:
        raise ctypes.WinError(ctypes.get_last_error())
    try:
        yield
    finally:
        api.ReleaseMutex(_mutex)


def entries_of(path: str, sid: bytes) -> tuple[Entry, ...]:
    with _opened(path, api.READ_CONTROL) as handle:
        return acl.entries_of(_read(handle), sid)


def allow(path: str, sid: bytes, entries: tuple[Entry, ...]) -> None:
    """Make these the entries of `sid`, unless they are."""
    with _opened(path, api.READ_CONTROL | api.WRITE_DAC) as handle:
        descriptor = _read(handle)
        if acl.entries_of(descriptor, sid) == entries:
            return
        # A running skill could have put a junction in a folder's place since it was listed.
        api.GetFinalPathNameByHandleW(handle, _name, _MAX_PATH, 0)
        if entries and os.path.normcase(_name.value) != os.path.normcase(_extended(path)):
            raise OSError("it is reached through a link")
        changed = acl.with_entries(descriptor, sid, entries)
        api.SetKernelObjectSecurity(handle, api.DACL_SECURITY_INFORMATION, changed)


def take_back(root: str, sid: bytes) -> None:
    """Remove every entry of `sid` from `root` down. A folder goes last, so this can be resumed."""
    holders = []
    with suppress(FileNotFoundError, NotADirectoryError):
        pending = [(root, os.lstat(root))]
        while pending:
            path, status = pending.pop()
            with suppress(OSError):
                if entries_of(path, sid):
                    holders.append(path)
                    pending += children(path) if stat.S_ISDIR(status.st_mode) and not is_link(status) else ()
    for path in reversed(holders):
        with suppress(FileNotFoundError):
            allow(path, sid, ())


@contextmanager
def _opened(path: str, access: int) -> Iterator[int]:
    shared = api.FILE_SHARE_READ | api.FILE_SHARE_WRITE | api.FILE_SHARE_DELETE
    flags = api.FILE_FLAG_BACKUP_SEMANTICS | api.FILE_FLAG_OPEN_REPARSE_POINT
    handle = api.CreateFileW(_extended(path), access, shared, None, api.OPEN_EXISTING, flags, None)
    try:
        yield handle
    finally:
        api.CloseHandle(handle)


def _read(handle: int) -> bytes:
    size = api.DWORD()
    api.GetKernelObjectSecurity(
        handle, api.DACL_SECURITY_INFORMATION, _descriptor, _MAX_DESCRIPTOR, ctypes.byref(size)
    )
    return ctypes.string_at(_descriptor, size.value)


def _extended(path: str) -> str:
    """In the form that has no length limit, and that Windows takes letter for letter."""
    if path.startswith("\\\\?\\"):
        return path
    return "\\\\?\\UNC" + path[1:] if path.startswith("\\\\") else "\\\\?\\" + path
