import json
import os
import subprocess
import sys
import unicodedata
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from axiom.agents import store, upkeep
from axiom.agents.load import load
from axiom.errors import AxiomError, UsageError
from tests.agents.bundles import adder, contents, put, store_as
from tests.helpers import AXIOM


def python(code, *args):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", code, *map(str, args)], **pipes)


def stored_mark(name):
    """What the stored agent's mark.txt holds, read without keeping its snapshot in use."""
    return Path(store.folder(name), store.read(name).snapshot, "mark.txt").read_text(encoding="utf-8")


def marked(folder, mark):
    return put(adder(folder), {"mark.txt": mark})


def test_an_agent_runs_from_its_snapshot_and_is_replaced_only_by_force(tmp_path, home):
    folder = marked(tmp_path / "a", "one")
    store_as("A", folder)
    marked(folder, "two")
    before = contents(home)
    with pytest.raises(AxiomError, match="--force"):
        store_as("A", folder)
    with pytest.raises(AxiomError, match="Syntax error"):
        store_as("A", put(adder(tmp_path / "b"), {"skills.py": "def"}), force=True)
    assert contents(home) == before and stored_mark("A") == "one"
    store_as("A", folder, force=True)
    assert stored_mark("A") == "two" and len(contents(home)) == len(before)


def test_case_tells_names_apart_and_unicode_form_does_not(tmp_path):
    names = ["Café", "café", "CAFÉ", "CAFé", "con.x", "+a", "A", "my agent"]
    for name in names:
        store_as(name, marked(tmp_path / "a", name))
    assert sorted(store.names()) == sorted(names)
    assert [stored_mark(unicodedata.normalize("NFD", name)) for name in names] == names
    assert load(unicodedata.normalize("NFD", "Café")).key == "Café"
    with pytest.raises(AxiomError, match="Did you mean 'my agent'"):
        load("My Agent")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sets(st.text("aA+-. éÉßİı漢\u0301", min_size=1, max_size=4)))
def test_no_file_system_can_confuse_two_names(names):
    names = {store.canonical(name) for name in names}
    folders = {os.path.basename(store.folder(name)) for name in names}
    assert len({folder.lower().rstrip(". ") for folder in folders}) == len(names)
    assert all(folder.isascii() for folder in folders)


@pytest.mark.parametrize(
    "name", ["", "../a", "a\\b", "..", "a.zip", "-a", " a", "a:b", "a\nb", "x" * 65, "\udcff"]
)
def test_bad_names_are_refused(tmp_path, name):
    with pytest.raises(UsageError, match="cannot be named"):
        store_as(name, adder(tmp_path / "a"))


def test_a_bare_name_is_never_a_folder(workspace):
    adder(workspace / "Local")
    with pytest.raises(AxiomError, match=r"No agent named 'Local'.*write \..Local"):
        load("Local")


def test_a_stored_agent_wins_over_the_built_in_one(tmp_path):
    builtin = load("Starter")
    store_as("Starter", adder(tmp_path / "a"))
    assert list(load("Starter").manifest.skills) == ["add"] and load("Starter").key != builtin.key


def test_a_newer_record_is_refused_and_a_damaged_one_can_be_replaced(tmp_path):
    folder = adder(tmp_path / "a")
    store_as("A", folder)
    record = Path(store.folder("A"), store.RECORD)
    record.write_text(json.dumps({"format": store.FORMAT + 1}), encoding="utf-8")
    for attempt in (lambda: load("A"), lambda: store_as("A", folder, force=True)):
        with pytest.raises(AxiomError, match="newer Axiom"):
            attempt()
    record.write_bytes(b'{"form')
    with pytest.raises(AxiomError, match="damaged"):
        load("A")
    store_as("A", folder, force=True)
    assert load("A").name == "A"


@pytest.mark.parametrize("change", ["recompile", "remove"])
def test_a_snapshot_stays_while_a_process_uses_it(tmp_path, change):
    store_as("A", marked(tmp_path / "a", "one"))
    with python("from axiom.agents.load import load; print(load('A').snapshot, flush=True); input()") as chat:
        snapshot = Path(chat.stdout.readline().strip())
        if change == "remove":
            upkeep.delete("A")
        else:
            store_as("A", marked(tmp_path / "a", "two"), force=True)
        assert (snapshot / "mark.txt").read_bytes() == b"one"
        chat.kill()
    store_as("B", tmp_path / "a")
    assert not snapshot.exists()


DIE_AT = """
import os, sys
from axiom.agents.compiler import Choices, compile_agent
from axiom.user import User

def die(event, args):
    if event == sys.argv[1] and str(args[0]).endswith(sys.argv[2]):
        os._exit(9)

sys.addaudithook(die)
compile_agent("A", sys.argv[3], Choices(force=True), User())
"""


@pytest.mark.parametrize(
    ("event", "path", "left"),
    [
        ("os.rename", "", "one"),
        ("open", "new.json", "one"),
        ("os.rename", "new.json", "one"),
        ("os.remove", "mark.txt", "two"),
    ],
)
def test_sudden_death_leaves_the_old_agent_or_the_new(tmp_path, home, event, path, left):
    store_as("A", marked(tmp_path / "a", "one"))
    files = len(contents(home))
    with python(DIE_AT, event, path, marked(tmp_path / "a", "two")) as compiler:
        assert compiler.wait() == 9
    assert stored_mark("A") == left
    store_as("A", tmp_path / "a", force=True)
    assert len(contents(home)) == files


def test_one_of_several_concurrent_compiles_takes_the_name(tmp_path):
    commands = [[AXIOM, "-c", "A", marked(tmp_path / mark, mark)] for mark in "0123"]
    running = [subprocess.Popen(c, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) for c in commands]
    codes = [process.wait() for process in running]
    assert sorted(codes) == [0, 1, 1, 1] and stored_mark("A") == str(codes.index(0))


def test_opening_a_stored_agent_imports_nothing_heavy(tmp_path, home):
    store_as("A", adder(tmp_path / "a"))
    before = contents(home)
    with python("import sys; from axiom.agents.load import load; load('A'); print(*sys.modules)") as process:
        imported = set(process.stdout.read().split())
    assert "axiom.agents.store" in imported and contents(home) == before
    assert not imported & {"hashlib", "zipfile", "filelock", "psutil", "packaging", "axiom.agents.draft"}
