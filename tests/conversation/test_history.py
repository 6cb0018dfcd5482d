import json
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from axiom.conversation import history
from axiom.conversation.transcript import NO_ANSWER, NO_RESULT
from axiom.database import path_of
from axiom.errors import UsageError
from tests.helpers import axiom

STARTER = "builtin:Starter"


def user(text):
    return {"role": "user", "content": text}


def agent(text):
    return {"role": "assistant", "content": text}


def calls(*ids):
    function = {"name": "add", "arguments": '{"a": 1}'}
    entries = [{"id": id, "type": "function", "function": function} for id in ids]
    return {"role": "assistant", "content": "", "tool_calls": entries}


def result(id, text="2"):
    return {"role": "tool", "tool_call_id": id, "content": text}


def test_a_session_resumes_with_any_text_and_stays_apart_from_others():
    turn = [user("nul \0 surrogate \udc80 é"), calls("c1"), result("c1"), agent("done")]
    history.open_session("/path/\udcff", "café").add(*turn)
    assert history.open_session("/path/\udcff", "cafe\u0301").messages == turn
    assert history.open_session("/path/\udcff", "other").messages == []
    assert history.open_session("Other", "café").messages == []


@pytest.mark.parametrize("name", ["", " ", "a\nb", "\x1b[2J", "\udc80", "x" * 201])
def test_bad_session_names_are_refused(name):
    with pytest.raises(UsageError, match="session's name"):
        history.open_session("A", name)


@pytest.mark.parametrize(
    ("saved", "missing"),
    [
        ([], []),
        ([calls("a", "b"), result("a")], [result("b", NO_RESULT)]),
        ([calls("a"), result("a")], []),
    ],
)
def test_a_cut_turn_is_closed_for_the_reader_and_can_still_finish(saved, missing):
    first = history.open_session("A", "s")
    first.add(user("one"), *saved)
    second = history.open_session("A", "s")
    assert second.messages == [user("one"), *saved, *missing, agent(NO_ANSWER)]
    second.add(user("two"), agent("2"))
    first.add(agent("1"))
    expected = [user("one"), *saved, agent("1"), user("two"), agent("2")]
    assert history.open_session("A", "s").messages == expected


def test_erasing_leaves_no_byte_of_the_text(home):
    rng = random.Random(1)
    sessions = {name: history.open_session("A", name) for name in ("secret", "kept")}
    for _ in range(100):
        name = rng.choice(list(sessions))
        sessions[name].add(user(f"{name}-word " * rng.choice([1, 30, 900])), agent("ok"))
    history.erase("A", "secret")
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"secret" not in stored
    assert history.open_session("A", "kept").messages == sessions["kept"].messages


def test_a_turn_that_is_erased_midway_does_not_come_back():
    slow = history.open_session("A", "s")
    slow.add(user("secret"))
    history.erase("A")
    history.open_session("A", "s").add(user("new"), agent("yes"))
    slow.add(agent("secret answer"))
    assert history.open_session("A", "s").messages == [user("new"), agent("yes")]


WRITER = """
import itertools, sys
from axiom.conversation.history import open_session
session = open_session("A", "s")
for number in itertools.count():
    text = f"{sys.argv[1]}-{number}"
    session.add({"role": "user", "content": text})
    session.add({"role": "assistant", "content": text * 500})
    print(text, flush=True)
"""


def test_writers_killed_at_any_moment_lose_no_finished_turn():
    rng, finished = random.Random(2), set()
    for batch in range(2):
        command = [sys.executable, "-c", WRITER]
        writers = [subprocess.Popen([*command, f"{batch}.{n}"], stdout=subprocess.PIPE) for n in range(4)]
        for writer in writers:
            with writer:
                first = writer.stdout.readline()
                time.sleep(rng.random() / 50)
                writer.kill()
                finished.update((first + writer.stdout.read()).decode().split())
    messages = history.open_session("A", "s").messages
    pairs = {
        ask["content"]: reply["content"] for ask, reply in zip(messages[::2], messages[1::2], strict=True)
    }
    assert len(finished) >= 8
    assert all(pairs[text] == text * 500 for text in finished)
    assert all(reply in (text * 500, NO_ANSWER) for text, reply in pairs.items())
    with closing(sqlite3.connect(path_of("history"))) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_the_command_lists_and_prints():
    assert "No conversation" in axiom("--history").stdout
    turn = [user("hi \x1b[2J"), calls("c1"), result("c1"), agent("one\nyou:    forged")]
    session = history.open_session(STARTER, "work")
    session.add(*turn)
    session.add(user("cut"))
    history.open_session("Other", "x").add(user("elsewhere"))

    assert [row["agent"] for row in json.loads(axiom("--history", "--json").stdout)] == ["Other", "Starter"]
    listed = axiom("--history", "Starter").stdout
    assert listed.splitlines()[1].split()[:3] == ["Starter", "work", "2"]
    assert "Other" not in listed
    printed = axiom("--history", "Starter", "--session", "work").stdout
    assert printed.splitlines()[1:6] == [
        "you:    hi \\x1b[2J",
        'call:   add {"a": 1}',
        "result: 2",
        "agent:  one",
        "        you:    forged",
    ]
    assert "\x1b" not in listed + printed
    turns = json.loads(axiom("--history", "Starter", "--session", "work", "--json").stdout)["turns"]
    assert [(each["finished"], each["messages"]) for each in turns] == [(True, turn), (False, [user("cut")])]


def test_the_command_helps_with_a_wrong_name():
    history.open_session(STARTER, "work").add(user("hi"))
    missing = axiom("--history", "Starter", "--session", "wrok")
    assert (missing.returncode, "Did you mean 'work'?" in missing.stderr) == (1, True)
    assert axiom("--history", "--session", "work").returncode == 2
