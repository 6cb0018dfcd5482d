"""A record of each thing that is left on the machine, written first, so that it can be undone after a crash.

    python -m runner.windows.records FOLDER

takes back everything that is recorded in FOLDER, the lasting entries on Python and packages included.
"""

import os
import sys
from contextlib import suppress

import msgspec

from runner import cell
from runner.windows import api, security

assert sys.platform == "win32"

FORMAT = 1
LEASED, LASTING = ".leased", ".lasting"


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    version: int
    #: Entries for `sid` may be anywhere below `root`.
    root: str = ""
    sid: bytes = b""
    #: When `root` last changed before it was granted.
    stamp: int = 0
    container: str = ""
    scratch: str = ""


def folder(ledger: str) -> str:
    path = os.path.join(ledger, "records")
    os.makedirs(path, exist_ok=True)
    return path


def read(path: str) -> Record | None:
    with suppress(FileNotFoundError, msgspec.DecodeError), open(path, "rb") as file:
        return msgspec.json.decode(file.read(), type=Record)
    return None


class Lease:
    """Its file stays open. Windows refuses to rename an open file, which tells others that we are alive."""

    def __init__(self, ledger: str, record: Record) -> None:
        self._record = record
        path = os.path.join(folder(ledger), os.urandom(8).hex() + LEASED)
        self._file = open(path, "xb", buffering=0)  # noqa: SIM115
        self._file.write(msgspec.json.encode(record))

    def end(self) -> None:
        """What cannot be undone now stays on record for `sweep`."""
        with suppress(OSError):
            try:
                _undo(self._record)
            finally:
                self._file.close()
            os.unlink(self._file.name)


def sweep(records: str, lasting: bool = False) -> int:
    """Undo what dead owners left. Returns how many records remain."""
    for name in os.listdir(records):
        path = os.path.join(records, name)
        with suppress(OSError):
            if name.endswith(LEASED):
                os.rename(path, claimed := os.path.join(records, os.urandom(8).hex() + LEASED))
                path = claimed
            record = read(path) or Record(FORMAT)
            if record.version <= FORMAT and (
                lasting or name.endswith(LEASED) or not os.path.exists(record.root)
            ):
                _undo(record)
                os.unlink(path)
    return len(os.listdir(records))


def _undo(record: Record) -> None:
    if record.root:
        with security.turn():
            security.take_back(record.root, record.sid)
    if record.container:
        api.userenv("DeleteAppContainerProfile", record.container)
    if record.scratch:
        cell.remove_scratch(record.scratch)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not os.path.isdir(sys.argv[1]):
        sys.exit(__doc__)
    if left := sweep(sys.argv[1], lasting=True):
        sys.exit(f"{left} records are in use, or from a newer version. Close Axiom and run this again.")
