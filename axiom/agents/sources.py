"""A folder or a ZIP, seen as one kind of tree."""

import io
import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO

from axiom import settings
from axiom.agents.ignore import is_clutter
from axiom.errors import AxiomError

MANIFEST = ".agent.json"
MANIFEST_NAMES = (MANIFEST, "agent.json")
MAX_DEPTH = 40
#: Room for about 100,000 entries: a zipped project may hold a virtual environment, which is left out.
MAX_ZIP_INDEX = 16 * 2**20


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    mode: int
    size: int
    open: Callable[[], IO[bytes]]
    children: Callable[[], list["Entry"]]

    def start(self, size: int = 2**16) -> bytes:
        if not stat.S_ISREG(self.mode):
            return b""
        with self.open() as file:
            return file.read(size)


@contextmanager
def open_source(path: str) -> Iterator[list[Entry]]:
    """The entries of the folder that holds the manifest."""
    if os.path.isdir(path):
        entries = _scan(path, settings.home())
        if not any(entry.name.lower() in MANIFEST_NAMES for entry in entries):
            inner = [e.name for e in entries if os.path.exists(os.path.join(path, e.name, MANIFEST))]
            hint = f" Did you mean {os.path.join(path, min(inner))!r}?" if inner else ""
            raise _no_manifest(path, [entry.name for entry in entries], hint)
        yield entries
    elif os.path.isfile(path):
        with _open_zip(path) as entries:
            yield entries
    else:
        raise AxiomError(f"There is no folder or ZIP at {path!r}. Check the path.")


def _no_manifest(path: str, names: list[str], hint: str = "") -> AxiomError:
    if alike := [name for name in names if re.search(r"agent.*\.json", name.rpartition("/")[2].lower())]:
        hint = f" If {min(alike)!r} is the manifest, rename it."
    return AxiomError(f"{path!r} holds no {MANIFEST}.{hint or ' Write one with axiom --create.'}")


def _scan(folder: str, home: str) -> list[Entry]:
    entries = []
    with os.scandir(folder) as found:
        for item in found:
            if item.path == home:
                continue
            status = item.stat(follow_symlinks=False)
            # A Windows junction is a link that looks like a folder.
            mode = stat.S_IFLNK if getattr(status, "st_reparse_tag", 0) == 0xA0000003 else status.st_mode
            children = partial(_scan, item.path, home)
            entries.append(Entry(item.name, mode, status.st_size, partial(_open_file, item.path), children))
    return entries


def _open_file(path: str) -> IO[bytes]:
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NOFOLLOW", 0)))


class _Archive(io.BufferedReader):
    """zipfile reads the whole index in one call, and would then spend memory on each of its entries."""

    def read(self, size: int | None = -1, /) -> bytes:
        if (size or 0) > MAX_ZIP_INDEX:
            raise AxiomError(f"{self.name!r} has too many entries. Zip only the agent's own files.")
        return super().read(size)


@contextmanager
def _open_zip(path: str) -> Iterator[list[Entry]]:
    import zipfile
    import zlib

    with _Archive(io.FileIO(path)) as file:
        try:
            try:
                # Finder writes UTF-8 names without saying so; Explorer writes the format's default.
                archive = zipfile.ZipFile(file, metadata_encoding="utf-8")
            except UnicodeDecodeError:
                archive = zipfile.ZipFile(file)
            files = []
            for info in archive.infolist():
                parts = _split(path, info.orig_filename)
                if info.orig_filename.endswith(("/", "\\")) or not parts:
                    continue
                if info.flag_bits & 1:
                    raise AxiomError(f"{path!r} is encrypted. Zip the agent again without a password.")
                # zipfile unpacks the other methods with no bound on memory.
                if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    raise zipfile.BadZipFile("it is compressed with a method other than Deflate")
                if info.header_offset < 0:
                    raise zipfile.BadZipFile("an entry starts before the file does")
                mode = info.external_attr >> 16
                mode |= 0 if stat.S_IFMT(mode) else stat.S_IFREG
                files.append(
                    (parts, Entry(parts[-1], mode, info.file_size, partial(archive.open, info), list))
                )
            root = _root(path, [parts for parts, _ in files])
            yield _tree([(parts[len(root) :], e) for parts, e in files if parts[:-1][: len(root)] == root])
        except (
            zipfile.BadZipFile,
            zlib.error,
            EOFError,
            NotImplementedError,
            UnicodeError,
        ) as error:
            if os.path.basename(path).lower() in MANIFEST_NAMES:
                raise AxiomError(f"{path!r} is a manifest. Give the folder that holds it.") from None
            raise AxiomError(
                f"{path!r} is not a readable ZIP ({str(error) or 'it ends early'}). "
                "Zip the agent again, or give its folder."
            ) from None


def _split(path: str, name: str) -> tuple[str, ...]:
    parts = tuple(part for part in re.split(r"[/\\]", name) if part not in ("", "."))
    if ".." in parts or (parts and re.match(r"[/\\]|[A-Za-z]:", name)):
        raise AxiomError(
            f"{path!r} has an entry that leaves the bundle: {name!r}. Zip the agent's folder alone."
        )
    if len(parts) > MAX_DEPTH:
        raise AxiomError(f"{path!r} nests folders more than {MAX_DEPTH} deep. Flatten them.")
    return parts


def _root(path: str, files: list[tuple[str, ...]]) -> tuple[str, ...]:
    """The outermost folder with a manifest."""
    files = [parts for parts in files if not any(map(is_clutter, parts))]
    holders = {parts[:-1] for parts in files if parts[-1].lower() in MANIFEST_NAMES}
    if not holders:
        raise _no_manifest(path, ["/".join(parts) for parts in files])
    root = min(holders, key=lambda parts: (len(parts), parts))
    if others := [parts for parts in holders if parts[: len(root)] != root]:
        both = f"{'/'.join(root)!r} and {'/'.join(min(others))!r}"
        raise AxiomError(f"{path!r} holds two manifests, in {both}. Zip one agent at a time.")
    return root


def _tree(files: list[tuple[tuple[str, ...], Entry]]) -> list[Entry]:
    entries = []
    folders = defaultdict(list)
    for parts, entry in files:
        if len(parts) == 1:
            entries.append(entry)
        else:
            folders[parts[0]].append((parts[1:], entry))
    return entries + [
        Entry(name, stat.S_IFDIR, 0, io.BytesIO, partial(_tree, inner)) for name, inner in folders.items()
    ]
