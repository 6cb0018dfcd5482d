import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from axiom.database import open_database, path_of
from axiom.errors import AxiomError

FIRST = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('a; b');"
SECOND = "ALTER TABLE notes ADD COLUMN size DEFAULT 7"


def notes(*migrations):
    with closing(open_database("test", migrations)) as database:
        return database.execute("SELECT * FROM notes").fetchall()


def test_each_migration_runs_once():
    assert notes(FIRST) == [("a; b",)]
    assert notes(FIRST, SECOND) == notes(FIRST, SECOND) == [("a; b", 7)]


def test_a_newer_version_is_refused_and_left_alone():
    notes(FIRST, SECOND)
    with pytest.raises(AxiomError, match="newer Axiom"):
        notes(FIRST)
    assert notes(FIRST, SECOND) == [("a; b", 7)]


def test_a_failed_migration_changes_nothing():
    notes(FIRST)
    with pytest.raises(AxiomError):
        notes(FIRST, "DELETE FROM notes; nonsense")
    assert notes(FIRST) == [("a; b",)]


def test_a_damaged_file_is_named_with_the_way_out():
    notes(FIRST)
    with open(path_of("test"), "r+b") as file:
        file.write(b"damaged" * 20)
    with pytest.raises(AxiomError, match=r"test\.db.*Move the file away"):
        notes(FIRST)


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX modes")
def test_only_the_user_can_read_it():
    notes(FIRST)
    assert os.stat(path_of("test")).st_mode & 0o777 == 0o600
    assert os.stat(os.path.dirname(path_of("test"))).st_mode & 0o777 == 0o700


def test_another_thread_can_use_it():
    with closing(open_database("test", [FIRST])) as database, ThreadPoolExecutor() as pool:
        assert isinstance(pool.submit(database.execute, "SELECT 1").result(), sqlite3.Cursor)


def test_twenty_processes_open_it_first_at_once():
    code = f"""
from axiom.database import open_database
print(flush=True), input()
with open_database("test", [{FIRST!r}]) as database:
    database.execute("INSERT INTO notes VALUES ('mine')")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    children = [subprocess.Popen([sys.executable, "-c", code], **pipes) for _ in range(20)]
    for child in children:
        child.stdout.readline()
    for child in children:
        child.stdin.write(b"\n")
    for child in children:
        child.communicate()
    assert [child.returncode for child in children] == [0] * 20
    assert notes(FIRST) == [("a; b",)] + [("mine",)] * 20
