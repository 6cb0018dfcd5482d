"""What skills keep with `api.set`, for each agent."""

import os
from contextlib import closing
from typing import Any

import msgspec

from axiom.database import explained, open_database, path_of

MAX_KEY = 256
MAX_KEYS = 100_000
MAX_BYTES = 16 * 1024 * 1024

_NAME = "state"
# The triggers keep each agent's totals, so that a `set` costs the same however much is stored.
_MIGRATIONS = [
    """
    CREATE TABLE state (agent TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (agent, key));
    CREATE TABLE totals (agent TEXT PRIMARY KEY, keys INTEGER NOT NULL, bytes INTEGER NOT NULL);
    CREATE TRIGGER added AFTER INSERT ON state BEGIN
        INSERT INTO totals VALUES (new.agent, 1, length(new.key) + length(new.value))
        ON CONFLICT (agent) DO UPDATE SET keys = keys + 1, bytes = bytes + excluded.bytes;
    END;
    CREATE TRIGGER removed AFTER DELETE ON state BEGIN
        UPDATE totals SET keys = keys - 1, bytes = bytes - length(old.key) - length(old.value)
        WHERE agent = old.agent;
    END;
    """
]


class State:
    def __init__(self, agent_key: str) -> None:
        self._agent = agent_key
        self._database = open_database(_NAME, _MIGRATIONS)

    def get(self, key: str) -> list[Any]:
        with explained(_NAME):
            rows = self._database.execute(
                "SELECT value FROM state WHERE agent = ? AND key = ?", (self._agent, key)
            )
            return [msgspec.json.decode(value) for (value,) in rows]

    def set(self, key: str, value: Any) -> None:
        if len(key) > MAX_KEY:
            raise ValueError(f"a key may have at most {MAX_KEY} characters")
        with explained(_NAME), self._database as database:
            database.execute("BEGIN IMMEDIATE")
            database.execute("DELETE FROM state WHERE agent = ? AND key = ?", (self._agent, key))
            database.execute(
                "INSERT INTO state VALUES (?, ?, ?)", (self._agent, key, msgspec.json.encode(value))
            )
            keys, size = database.execute(
                "SELECT keys, bytes FROM totals WHERE agent = ?", (self._agent,)
            ).fetchone()
            if keys > MAX_KEYS or size > MAX_BYTES:
                raise ValueError(
                    f"an agent may keep {MAX_KEYS:,} keys and {MAX_BYTES >> 20} MB. Put more in a file."
                )

    def close(self) -> None:
        self._database.close()


def erase(agent_key: str) -> None:
    if os.path.exists(path_of(_NAME)):
        with explained(_NAME), closing(open_database(_NAME, _MIGRATIONS)) as database, database:
            database.execute("DELETE FROM state WHERE agent = ?", (agent_key,))
            database.execute("DELETE FROM totals WHERE agent = ?", (agent_key,))
