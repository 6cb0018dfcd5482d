import json
import os
import zipfile
from pathlib import Path

from axiom.agents import store
from axiom.conversation.history import open_session
from tests.agents.bundles import adder, contents, examined, put, store_as
from tests.helpers import axiom, write_agent


def test_the_list_survives_a_damaged_agent(tmp_path):
    for name in ("b", "A"):
        store_as(name, adder(tmp_path / "a"))
    Path(store.folder("b"), store.RECORD).write_bytes(b"{")
    first, damaged, starter = json.loads(axiom("-ls", "--json").stdout)
    assert first == {"name": "A", "version": "v1", "model": "test-model", "skills": ["add"], "builtin": False}
    assert "damaged" in damaged["problem"] and starter["builtin"]
    assert axiom("--remove", "b").returncode == 0
    assert [line.split()[0] for line in axiom("--list").stdout.splitlines()] == ["NAME", "A", "Starter"]


def test_show_needs_no_trust_and_keeps_foreign_text_on_its_line(tmp_path, home):
    keys = {"permissions": {"network": ["a.example"]}, "limits": {"timeout": 60}, "desc": "x\x1b[2J\nforged"}
    shown = axiom("--show", adder(tmp_path / "a", safe=["add"], **keys)).stdout
    assert "add(a: int, b: int), runs without asking\n  Description: x\\x1b[2J\\nforged\n" in shown
    assert "add: network=a.example, timeout=60" in shown and contents(home) == {}


def test_show_does_not_say_that_an_adopted_tool_takes_nothing(tmp_path):
    folder = write_agent(tmp_path / "A", "", {"words": {"tool": "count"}})
    assert "words(the tool's own arguments)" in axiom("--show", folder).stdout


def test_show_as_json_gives_what_a_skill_really_gets(tmp_path):
    store_as("A", adder(tmp_path / "a"), grant=["env=X"])
    add = json.loads(axiom("--show", "A", "--json").stdout)["skills"]["add"]
    assert add["permissions"] == {
        "read": ["."],
        "write": ["."],
        "network": False,
        "env": ["X"],
        "subprocess": False,
    }
    assert (add["safe"], add["limits"]["timeout"]) == (False, 30)


def test_an_export_is_reproducible_and_compiles_to_the_same_agent(tmp_path, workspace):
    folder = put(adder(tmp_path / "a"), {".env": "KEY=1", "é/data.txt": "x"})
    store_as("A", folder, grant=["env=X"])
    assert "--grant env=X" in axiom("--export", "A").stdout
    os.utime(folder / "skills.py", (10**9, 10**9))
    axiom("--export", folder, "again.zip")
    assert Path("A.zip").read_bytes() == Path("again.zip").read_bytes()
    with zipfile.ZipFile("A.zip") as archive:
        assert archive.namelist() == [".agent.json", "skills.py", "é/data.txt"]
    assert examined("A.zip") == examined(folder)
    put(workspace, {"A.zip": "mine"})
    assert "--force" in axiom("--export", "A").stderr and Path("A.zip").read_bytes() == b"mine"


def test_recompiling_keeps_conversations_and_removing_erases_them(tmp_path):
    folder = adder(tmp_path / "a")
    turn = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
    for name in ("Adder", "adder"):
        store_as(name, folder)
        open_session(name, "chat").add(*turn)
    store_as("Adder", folder, force=True)
    assert open_session("Adder", "chat").messages == turn
    assert "Did you mean" in axiom("--remove", "Addr").stderr
    assert axiom("--remove", "Adder").returncode == 0
    assert not os.path.exists(store.folder("Adder")) and (folder / "skills.py").exists()
    assert open_session("Adder", "chat").messages == [] and open_session("adder", "chat").messages == turn


def test_the_built_in_agent_can_be_exported_but_not_removed(workspace):
    assert "built in" in axiom("--remove", "Starter").stderr
    axiom("--export", "Starter")
    assert examined("Starter.zip")[0].name == "Starter"
