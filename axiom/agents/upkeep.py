"""Changing the store. A kill at any moment leaves each agent as it was or as it was meant to be."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec

from axiom import settings
from axiom.agents import store
from axiom.errors import AxiomError


def staging() -> str:
    """A new folder for a snapshot that is not stored. Those that killed processes left are cleared first."""
    root = settings.folder("staging")
    for entry in os.listdir(root):
        if not _alive(entry):
            shutil.rmtree(os.path.join(root, entry), ignore_errors=True)
    return tempfile.mkdtemp(prefix=f"pid-{os.getpid()}-", dir=root)


def existing(name: str, *, force: bool) -> store.Record | None:
    """The record that storing `name` would replace. Raises unless it may be replaced."""
    try:
        record = store.read(name)
    except store.Damaged:
        if force:
            return None
        raise
    if record and not force:
        raise AxiomError(f"There is already an agent named {name!r}. Pass --force to replace it.")
    return record


def save(record: store.Record, staged: str, *, force: bool) -> None:
    """Store `record`, moving the folder `staged` in as its snapshot."""
    folder = store.folder(record.name)
    with _changing():
        existing(record.name, force=force)
        os.makedirs(folder, exist_ok=True)
        os.rename(staged, os.path.join(folder, record.snapshot))
        with open(os.path.join(folder, "new.json"), "wb") as file:
            file.write(msgspec.json.encode(record))
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, os.path.join(folder, store.RECORD))


def check_removable(name: str) -> None:
    """Raises unless `name` is stored. A damaged agent can be removed; one from a newer Axiom cannot."""
    if store.is_path(name):
        raise AxiomError(
            f"{name!r} is a path, and only stored agents are removed. 'axiom --list' shows them."
        )
    with suppress(store.Damaged):
        if store.read(name) is None:
            raise (
                AxiomError(f"{name} is built in, so it cannot be removed.")
                if name in store.BUILTIN
                else store.unknown(name)
            )


def delete(name: str) -> None:
    with _changing(), suppress(FileNotFoundError):
        os.unlink(os.path.join(store.folder(name), store.RECORD))


@contextmanager
def _changing() -> Iterator[None]:
    from filelock import FileLock

    with FileLock(os.path.join(settings.folder("agents"), "lock")):
        try:
            yield
        finally:
            for name, folder in store.folders().items():
                with suppress(OSError, AxiomError):
                    _tidy(name, folder)


def _tidy(name: str, folder: str) -> None:
    """Delete what the record does not name, unless a running process may be using it."""
    entries = os.listdir(folder)
    if (len(entries) == 2 and store.RECORD in entries) or any(map(_alive, entries)):
        return
    record = store.read_folder(folder, name)
    for entry in set(entries) - ({store.RECORD, record.snapshot} if record else set()):
        path = os.path.join(folder, entry)
        if os.path.isdir(path):
            shutil.rmtree(path)
        else:
            os.unlink(path)
    if record is None:
        os.rmdir(folder)


def _alive(entry: str) -> bool:
    """Whether this name belongs to a process that is still running."""
    if not (found := re.match(r"pid-(\d{1,10})\b", entry)):
        return False
    import psutil

    return psutil.pid_exists(int(found[1]))
