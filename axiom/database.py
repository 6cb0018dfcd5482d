"""SQLite files under Axiom's home."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from axiom import settings
from axiom.errors import AxiomError

BUSY_SECONDS = 60


def open_database(name: str, migrations: Sequence[str]) -> sqlite3.Connection:
    """Open a private database, and run those of its SQL scripts that it has not had yet.

    Write inside `with connection:`, which commits. Any thread may use it, under the caller's lock.
    """
    settings.folder("data")
    with explained(name):
        # The default rollback journal, because a write-ahead log would keep deleted text in a second file.
        connection = sqlite3.connect(
            path_of(name), timeout=BUSY_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False
        )
        try:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA foreign_keys = ON")
            if _version(connection) != len(migrations):
                _migrate(connection, name, migrations)
        except BaseException:
            connection.close()
            raise
    return connection


def path_of(name: str) -> str:
    return os.path.join(settings.home(), "data", f"{name}.db")


@contextmanager
def explained(name: str) -> Iterator[None]:
    """Turn a failure of the database `name` into a message with the next step."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            advice = "Move the file away, and Axiom will start a new one."
        elif code == sqlite3.SQLITE_BUSY:
            advice = "Close the program that holds it, and try again."
        else:
            advice = "Check that the disk has room and that you may write there."
        raise AxiomError(f"Cannot use {path_of(name)}: {error}. {advice}") from None


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _migrate(connection: sqlite3.Connection, name: str, migrations: Sequence[str]) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        # Read again under the lock: another process may have just done the work.
        version = _version(connection)
        if version > len(migrations):
            raise AxiomError(f"{path_of(name)} was written by a newer Axiom. Upgrade Axiom to use it.")
        os.chmod(path_of(name), 0o600)
        for script in migrations[version:]:
            # One statement at a time, since `executescript` would commit first and so give up the lock.
            statement = ""
            for piece in script.split(";"):
                statement += piece + ";"
                if sqlite3.complete_statement(statement):
                    connection.execute(statement)
                    statement = ""
        connection.execute(f"PRAGMA user_version = {len(migrations)}")
