import json
import sys
import zipfile

import pytest

from axiom.agents.load import load
from axiom.harness.scripted import ScriptedModel
from tests.agents.bundles import contents, put
from tests.helpers import AXIOM, axiom

CODE = '''
import os

def shout(text: str) -> str:
    """Say it loudly."""
    return text.upper()

def who_am_i() -> str:
    """The user's name."""
    return os.environ["WHO"]
'''


def test_with_no_file_it_writes_an_example_whose_case_passes(workspace):
    assert axiom("--create", "Demo").returncode == 0
    (case,) = json.loads((workspace / "Demo/cases.json").read_bytes())["cases"]
    assert case == {"name": "add works", "skill": "add", "args": {"a": 1, "b": 2}, "expect": {"result": 3}}
    assert list(load("Demo").manifest.skills) == ["add", "count-words", "save-note"]


def test_from_a_file_with_no_terminal(workspace):
    put(workspace, {"my tools.py": CODE})
    done = axiom("--create", "Loud", "--from", "my tools.py", "--safe", "who_am_i")
    assert done.returncode == 0 and "--grant env=WHO" in done.stdout
    assert load("Loud").manifest.safe == ["who-am-i"]
    before = contents(workspace)
    for args in (["Loud"], ["Other", "--safe", "shuot"], ["Loud", "--name", "Other"]):
        assert axiom("--create", *args, "--from", "my tools.py").returncode != 0
    assert contents(workspace) == before


def test_a_function_gets_the_types_that_it_is_annotated_with(workspace):
    code = """
from collections.abc import Callable
from datetime import date
from pathlib import Path

def kinds(names: set[str], path: Path, day: "date | None", either: str | int, plain: list[str]):
    return [type(each).__name__[-4:] for each in (names, path, day, either, plain)]

def apply(function: Callable[[str], str]): ...
"""
    put(workspace, {"tools.py": code})
    assert "apply() is left out" in axiom("--create", "Typed", "--from", "tools.py").stderr
    done = axiom("Typed/kinds", '["a"]', "a.txt", "2020-01-02", "x", '["b"]')
    assert json.loads(done.stdout) == {"result": ["set", "Path", "date", "str", "list"]}
    assert "Bad argument 'day'" in axiom("Typed/kinds", "[]", "a", "soon", "x", "[]").stderr


def test_an_agent_made_in_the_workspace_leaves_its_documents_out(workspace):
    put(
        workspace,
        {"skills.py": "def one(): return 1", "customers.csv": "private", "old/notes.txt": "private"},
    )
    assert axiom("--create", ".", "--from", "skills.py", "--name", "Here").returncode == 0
    assert axiom("--export", "Here").returncode == 0
    with zipfile.ZipFile("Here.zip") as archive:
        assert archive.namelist() == [".agent.json", ".axiomignore", "cases.json", "skills.py"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_the_wizard(workspace):
    import pexpect

    put(workspace, {"tools.py": CODE})
    dialogue = [
        ("Name of the agent", "a/b"),
        ("read as a path.*Name of the agent", "Loud"),
        ("Python file", "'tools.py'"),
        (r"shout\(text: string\): Say it loudly.*without asking", "shuot"),
        ("Did you mean 'shout'.*without asking", "shout"),
        (r"2\. test-model.*Model", "2"),
        (r"--grant env=WHO.*\[y/N\]", "y"),
    ]
    with ScriptedModel([]) as server:
        wizard = pexpect.spawn(AXIOM, ["--create", "--base-url", server.url], encoding="utf-8", timeout=60)
        for question, answer in dialogue:
            wizard.expect(question)
            wizard.sendline(answer)
        wizard.expect("axiom --run Loud")
        assert wizard.wait() == 0
    agent = load("Loud")
    assert (agent.manifest.model.name, agent.manifest.safe, agent.grants.env) == (
        "test-model",
        ["shout"],
        ["WHO"],
    )
