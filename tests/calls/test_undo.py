"""A call lists what it changed, and `--undo` puts it back."""

import errno
import os
import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from axiom.calls.spec import journals
from axiom.calls.undo import undo
from axiom.errors import AxiomError
from runner import journal
from tests.helpers import axiom

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the Linux file broker")


def tree(folder):
    def entry(path):
        found = path.lstat()
        if path.is_symlink():
            return os.readlink(path)
        return (found.st_mode, found.st_mtime_ns, path.read_bytes()) if path.is_file() else found.st_mode

    return {str(path.relative_to(folder)): entry(path) for path in folder.rglob("*")}


@pytest.fixture
def files(workspace):
    (workspace / "d/e").mkdir(parents=True)
    for name in ("a", "b", "d/a", "d/e/b"):
        (workspace / name).write_text(f"original {name}")
    return workspace


def test_changes_are_listed_and_the_command_undoes_them(files, box):
    before = tree(files)
    outcome = box().run("""
        import shutil
        open("a", "w").write("new"), open("c", "w").close(), open("b", "r+").close()
        open("passing", "w").close(), os.unlink("passing"), open(api.scratch + "/x", "w").close()
        shutil.rmtree("d/e")
        ctypes.string_at(0)
    """)
    changed = {change.path: change.kind for change in outcome.changed}
    assert changed == {"a": "modified", "c": "created", "d/e/b": "deleted", "d/e": "deleted"}
    done = axiom("--undo")
    assert (done.returncode, "Restored d/e/b" in done.stdout, "Removed c" in done.stdout) == (0, True, True)
    assert tree(files) == before
    again = axiom("--undo")
    assert again.returncode == 1 and "nothing to undo" in again.stderr


@pytest.mark.parametrize("seed", range(25))
def test_any_sequence_of_changes_is_undone_call_by_call(seed, files, box):
    chance = random.Random(seed)
    names = ["a", "b", "c", "d", "f", "d/a", "d/e", "d/e/b", "f/a", "f/e/b"]
    actions = [
        "open({0!r}, 'w').write('w')",
        "open({0!r}, 'a').write('more')",
        "os.unlink({0!r})",
        "os.mkdir({0!r})",
        "shutil.rmtree({0!r})",
        "os.replace({0!r}, {1!r})",
        "os.replace({0!r}, {1!r})",
        "shutil.move({0!r}, api.scratch + '/x')",
        "shutil.move(api.scratch + '/x', {0!r})",
        "os.chmod({0!r}, 0o700)",
        "os.symlink('a', {0!r})",
    ]
    skill, states = box(), []
    for _ in range(3):
        steps = [chance.choice(actions).format(*chance.sample(names, 2)) for _ in range(25)]
        before = tree(files)
        code = "import shutil\n" + "".join(f"try: {step}\nexcept OSError: pass\n" for step in steps)
        if skill.run(code).changed:
            states.append(before)
        else:
            assert tree(files) == before
    for state in reversed(states):
        undo(str(files))
        assert tree(files) == state


def test_what_has_changed_since_is_left_alone_and_its_copy_is_kept(files, box):
    box().value("[open(name, 'w').write('skill') for name in ('a', 'b', 'c', 'd/a')], os.rename('d', 'f')")
    for name in ("a", "c", "f/a"):
        (files / name).write_text("the user's later work")
    lines = undo(str(files))
    assert [(files / name).read_text() for name in ("a", "c", "d/a")] == ["the user's later work"] * 3
    assert (files / "b").read_text() == "original b"
    with open(next(line for line in lines if line.startswith("Left a ")).split(" in ")[-1]) as copy:
        assert copy.read() == "original a"


def test_undo_follows_no_link(files, box, tmp_path):
    box().value("os.unlink('d/e/b')")
    (files / "d/e").rmdir()
    (tmp_path / "elsewhere").mkdir()
    (files / "d/e").symlink_to(tmp_path / "elsewhere")
    assert undo(str(files))[0].startswith("Left d/e/b")
    assert list((tmp_path / "elsewhere").iterdir()) == []


def test_a_file_that_stays_open_is_kept_before_each_call(files, box):
    skill = box()
    assert skill.run("state['file'] = open('a', 'ab', buffering=0)").changed == ()
    assert skill.run("").changed == ()
    assert [change.path for change in skill.run("state['file'].truncate(0)").changed] == ["a"]
    undo(str(files))
    assert (files / "a").read_text() == "original a"


@pytest.mark.parametrize("how", ["undo", "replace"])
def test_a_worker_never_writes_on_into_a_file_that_has_lost_its_name(how, files, box):
    skill = box()
    code = "state['log'] = state.get('log') or open('log', 'ab', buffering=0)\nstate['log'].write({})"
    skill.run(code.format(b"first"))
    if how == "undo":
        assert undo(str(files)) == ["Removed log"]
    else:  # As an editor saves.
        (files / "new").touch()
        (files / "new").replace(files / "log")
    assert [change.path for change in skill.run(code.format(b"second")).changed] == ["log"]
    assert (files / "log").read_text() == "second"


def test_a_change_that_restores_the_size_and_time_is_still_seen(files, box):
    code = "old = os.stat('a')\nopen('a', 'r+').write('ORIG')\nos.utime('a', ns=(0, old.st_mtime_ns))"
    assert [change.path for change in box().run(code).changed] == ["a"]


def test_a_name_that_is_not_utf8(files, box):
    (files / "\udcff").write_text("x")
    assert box().run("os.unlink(b'\\xff')").changed[0].path == "\\xff"
    assert axiom("--undo").returncode == 0 and (files / "\udcff").read_text() == "x"


@pytest.mark.parametrize(
    "code", ["os.unlink('a')", "open('a', 'w')", "os.replace('b', 'a')", "os.truncate('a', 0)"]
)
def test_a_loss_too_large_to_keep_is_refused(code, files, box):
    os.truncate(files / "a", 2**30 + 1)
    assert '"disk-mb"' in box().refusal(code).reason
    assert (files / "a").stat().st_size == 2**30 + 1


def test_old_journals_are_pruned(files, box, home):
    box().value("os.unlink('a')")
    folder = journals(str(files))
    journal.prune(str(home / "undo"))
    (name,) = os.listdir(folder)
    os.rename(f"{folder}/{name}", f"{folder}/{time.time_ns() - 8 * 86_400 * 10**9}-10")
    journal.prune(str(home / "undo"))
    with pytest.raises(AxiomError, match="nothing to undo"):
        undo(str(files))


def test_a_program_that_has_a_file_open_keeps_it_through_an_undo(files, box):
    with closing(sqlite3.connect("app.db", isolation_level=None)) as mine, open("a", "a") as log:
        mine.executescript("pragma journal_mode=wal; create table t(a)")
        code = "import sqlite3\nsqlite3.connect('app.db').execute('select * from t'), open('a', 'w')"
        assert [change.path for change in box().run(code).changed] == ["a"]
        assert axiom("--undo").stdout == "Restored a\n"
        mine.execute("insert into t values (1)")
        log.write(", and more")
    assert (files / "a").read_text() == "original a, and more"
    with closing(sqlite3.connect("app.db")) as again:
        assert again.execute("select * from t").fetchall() == [(1,)]


def test_a_descriptor_that_is_hidden_between_calls_is_still_known(files, box):
    skill = box()
    skill.value("""
        import socket
        state["pair"] = socket.socketpair()
        with open("a", "ab") as file:
            socket.send_fds(state["pair"][0], [b"."], [file.fileno()])
    """)
    assert skill.run("import socket; os.ftruncate(socket.recv_fds(state['pair'][1], 1, 1)[1][0], 0)").changed
    undo(str(files))
    assert (files / "a").read_text() == "original a"


def test_a_later_file_in_a_moved_folder_is_not_overwritten(files, box):
    box().value("open('d/a', 'w').close(), os.unlink('d/a'), os.rename('d', 'f')")
    (files / "f/a").write_text("later")
    undo(str(files))
    assert (files / "d/a").read_text() == "later"


def test_children_that_are_killed_in_mid_call_spoil_no_record(files, box):
    outcome = box(permissions={"subprocess": True}).run("""
        import subprocess
        open("a", "w").close()
        for _ in range(40):
            try:
                subprocess.run(["sh", "-c", "while :; do : > $TMPDIR/$((n += 1)).$$; done"], timeout=0.01)
            except subprocess.TimeoutExpired:
                pass
    """)
    assert (outcome.status, [change.path for change in outcome.changed]) == ("complete", ["a"])


def test_nested_moves_keep_the_record_small(files, box, home):
    patient = box(limits={"timeout": 200})  # An emulated processor comes close to the default.
    patient.value("for n in range(40): os.rename('d', 't'), os.mkdir('d'), os.rename('t', f'd/{n}')")
    assert next((home / "undo").rglob("steps")).stat().st_size < 1_000_000
    undo(str(files))
    assert (files / "d/e/b").read_text() == "original d/e/b"


def test_a_folder_cannot_be_closed_to_hide_its_changes(files, box):
    outcome = box().refusal("open('d/a', 'w').close(), os.chmod('d', 0o644)")
    assert [(change.path, change.kind) for change in outcome.changed] == [("d/a", "modified")]


def test_an_abandoned_record_is_reported_and_not_passed_over(files, box):
    box().value("open('earlier', 'w').close()")
    program = f"""
from runner.journal import Journal
with Journal({journals(str(files))!r}, 99).losing({str(files / "a")!r}, "a", stays=True, copy=True):
    open("a", "w").close()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    (line,) = undo(str(files))
    assert Path(line.split(" in ")[-1]).read_text() == "original a" and (files / "earlier").exists()


def test_with_no_room_for_the_record_the_change_is_not_made(files, monkeypatch):
    record = journal.Journal(journals(str(files)), 99)

    def full(*args):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(os, "posix_fallocate", full)
    with (
        pytest.raises(journal.CannotKeep, match="too full"),
        record.losing("a", "a", stays=False, copy=False),
    ):
        os.unlink("a")
    assert record.seal() == () and (files / "a").exists()
