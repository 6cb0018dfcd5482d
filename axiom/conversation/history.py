"""Conversations that outlive their command.

Each step is filed under its own turn, and only the command that began a turn adds to it. So commands that
share a session need no lock beyond SQLite's, and their turns never mix. A turn with no end, whether its
command died or is still at work, is closed in the reader's memory and never on disk.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing as closed_after
from contextlib import contextmanager
from itertools import count, groupby

import msgspec

from axiom.agents.store import canonical
from axiom.conversation.transcript import Message, Transcript, closing
from axiom.database import explained, open_database, path_of
from axiom.errors import UsageError

FIRST_CHAT = "chat"
MAX_NAME = 200

_NAME = "history"
# An agent's key may be a path, which need not be valid text. AUTOINCREMENT keeps an erased turn's id from
# passing to another turn while its command still runs.
_MIGRATIONS = (
    """
    CREATE TABLE turns (
        id INTEGER PRIMARY KEY AUTOINCREMENT, agent BLOB NOT NULL, session TEXT NOT NULL, began REAL NOT NULL
    );
    CREATE INDEX turns_of_session ON turns (agent, session);
    CREATE TABLE messages (
        id INTEGER PRIMARY KEY, turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE, body TEXT NOT NULL
    );
    CREATE INDEX messages_of_turn ON messages (turn);
    CREATE TABLE chats (agent BLOB PRIMARY KEY, session TEXT NOT NULL);
    """,
)


class Turn(msgspec.Struct, frozen=True):
    began: float
    messages: list[Message]


class Summary(msgspec.Struct, frozen=True):
    agent: str
    session: str
    turns: int
    #: When its last turn began.
    updated: float
    #: The first thing that the user said.
    opening: str


class _Saved(Transcript):
    def __init__(self, agent_key: str, name: str) -> None:
        super().__init__()
        self._where = (os.fsencode(agent_key), _checked(name))
        self._turn: int | None = None
        for turn in read(agent_key, name):
            self.messages += turn.messages + closing(turn.messages)

    def add(self, *messages: Message) -> None:
        turn = self._turn
        with _database() as database:
            for message in messages:
                if turn is None or message["role"] == "user":
                    turn = database.execute(
                        "INSERT INTO turns (agent, session, began) VALUES (?, ?, ?)",
                        (*self._where, time.time()),
                    ).lastrowid
                # If the turn was erased meanwhile, the rest of it is not kept either.
                database.execute(
                    "INSERT INTO messages (turn, body) SELECT id, ? FROM turns WHERE id = ?",
                    (json.dumps(message), turn),
                )
            try:
                database.commit()
            except KeyboardInterrupt:
                # Ctrl+C during the wait for the disk lands here, with the step saved. Were it missing
                # from memory, the turn would be closed wrongly.
                if not database.in_transaction:
                    self._remember(turn, messages)
                raise
            self._remember(turn, messages)

    def _remember(self, turn: int | None, messages: tuple[Message, ...]) -> None:
        self._turn = turn
        self.messages += messages


def open_session(agent_key: str, name: str) -> Transcript:
    """The conversation so far, with every turn closed. It saves each step, and holds nothing open."""
    return _Saved(agent_key, name)


def read(agent_key: str, name: str) -> list[Turn]:
    """A conversation's turns as they were saved, in the order in which they began."""
    with _database() as database:
        rows = database.execute(
            "SELECT turns.id, began, body FROM turns JOIN messages ON turn = turns.id"
            " WHERE agent = ? AND session = ? ORDER BY turns.id, messages.id",
            (os.fsencode(agent_key), _checked(name)),
        ).fetchall()
    return [
        Turn(began, [json.loads(row[2]) for row in group])
        for (_, began), group in groupby(rows, key=lambda row: row[:2])
    ]


def sessions(agent_key: str | None = None) -> list[Summary]:
    """The conversations of one agent, or of all, the latest first."""
    with _database() as database:
        rows = database.execute(
            "SELECT agent, session, size, updated,"
            " (SELECT body FROM messages WHERE turn = first ORDER BY id LIMIT 1)"
            " FROM (SELECT agent, session, count(*) AS size, max(began) AS updated, min(id) AS first"
            "       FROM turns WHERE :agent IS NULL OR agent = :agent GROUP BY agent, session)"
            " ORDER BY updated DESC",
            {"agent": agent_key and os.fsencode(agent_key)},
        ).fetchall()
    return [
        Summary(os.fsdecode(agent), name, size, updated, json.loads(body).get("content") or "")
        for agent, name, size, updated, body in rows
    ]


def erase(agent_key: str, name: str | None = None) -> None:
    """Delete one conversation, or all of an agent's, leaving none of its text in the file."""
    if not os.path.exists(path_of(_NAME)):
        return
    where = {"agent": os.fsencode(agent_key), "name": None if name is None else _checked(name)}
    with _database() as database:
        with database:
            database.execute(
                "DELETE FROM turns WHERE agent = :agent AND (:name IS NULL OR session = :name)", where
            )
            database.execute("DELETE FROM chats WHERE agent = :agent AND :name IS NULL", where)
        # Deleted rows are overwritten, but pages that were once rebalanced can hold stale copies of them.
        database.execute("VACUUM")


def current_chat(agent_key: str) -> str:
    """The session that a chat resumes when none is named."""
    with _database() as database:
        row = database.execute("SELECT session FROM chats WHERE agent = ?", (os.fsencode(agent_key),))
        return str((row.fetchone() or [FIRST_CHAT])[0])


def new_chat(agent_key: str, *, make_current: bool) -> str:
    """A name that none of the agent's conversations has."""
    taken = {summary.session for summary in sessions(agent_key)}
    name = next(name for number in count(2) if (name := f"{FIRST_CHAT}-{number}") not in taken)
    if make_current:
        with _database() as database, database:
            database.execute("REPLACE INTO chats VALUES (?, ?)", (os.fsencode(agent_key), name))
    return name


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    with explained(_NAME), closed_after(open_database(_NAME, _MIGRATIONS)) as database:
        yield database


def _checked(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME):
        raise UsageError(f"A session's name must have 1 to {MAX_NAME} visible characters. Choose another.")
    return canonical(name)
