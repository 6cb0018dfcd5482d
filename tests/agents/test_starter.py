"""Starter's skills, in the real sandbox."""

import json
import os
import sys
from pathlib import Path

import pytest

from axiom import open_agent
from axiom.agents.store import BUILTIN
from axiom.agents.trust import needs_trust

CASES = json.loads(Path(BUILTIN["Starter"], "cases.json").read_text(encoding="utf-8"))["cases"]


@pytest.fixture
def starter(workspace):
    with open_agent("Starter") as agent:
        yield agent


def put(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_its_own_cases(case, starter):
    put(case["files"])
    assert starter.call(case["skill"], case["args"]).text == case["expect"]["result"]


def test_it_needs_no_trust_and_asks_before_writing(starter):
    manifest = starter.skills.agent.manifest
    assert not needs_trust(manifest)
    assert manifest.skills.keys() - manifest.safe == {"write-file"}


def test_reading_forgives_but_never_guesses_between_files(starter):
    put({"a.txt": b"\xef\xbb\xbfone\r\ntwo", "x/b.txt": "x", "y/b.txt": "y", "empty": "", "old": b"caf\xe9"})

    def read(path):
        return starter.call("read-file", {"path": path})

    assert read(' "a.txt" ').text == "one\ntwo"
    assert read("/path/to/a.txt").text == "[There is no /path/to/a.txt. This is a.txt.]\none\ntwo"
    assert "x/b.txt, y/b.txt" in read("b.txt").error
    assert "holds: a.txt, empty" in read("nothing.txt").error
    assert read("x").text.endswith("\nb.txt")
    assert read("empty").text == "[The file is empty.]"
    assert "not all UTF-8" in read("old").text


def test_a_long_file_comes_in_parts_that_add_up(starter):
    text = "é0123456789" * 2000
    put({"long.txt": text})
    parts = [starter.call("read-file", {"path": "long.txt", "part": part}) for part in (1, 2, 3, 4)]
    assert parts[0].text.endswith("read part 2.]")
    assert "".join(part.text.split("\n")[0] for part in parts[:3]) == text
    assert "last part is 3" in parts[3].error


def test_big_folders_and_files_give_short_results(starter):
    put({f"many/{number}.txt": "common" for number in range(250)})
    put({"one-line": "x" * (2 * 2**20 - 3) + "needle" + "x" * 1000, "lines": "row\n" * 600_000 + "needle"})
    assert "[50 more." in starter.call("list-files", {"folder": "many"}).text
    assert "more matches" in starter.call("search-files", {"text": "common"}).text
    first, second = starter.call("search-files", {"text": "needle"}).text.split("\n")
    assert first == "Found in lines, line 600001: needle"
    assert second.startswith("Found in one-line, line 1: xx") and "needle" in second and len(second) < 200


@pytest.mark.skipif(sys.platform != "linux", reason="needs named pipes and the file broker")
def test_protected_and_binary_files_are_skipped_and_counted(starter):
    put({".env": "token=canary", "photo.png": b"\x89PNG\0token", "a.txt": "token here"})
    os.mkfifo("pipe")
    assert starter.call("search-files", {"text": "token"}).text.split("\n") == [
        "[Skipped as protected or not UTF-8 text: 3.]",
        "Found in a.txt, line 1: token here",
    ]
    assert "binary" in starter.call("read-file", {"path": "photo.png"}).error
    refused = starter.call("read-file", {"path": ".env"})
    assert not refused.success and "canary" not in repr(refused)
