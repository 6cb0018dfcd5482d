"""The Windows backend's bookkeeping. Wine forgets access lists, so there a table keeps them."""

import ctypes
import os
import subprocess
import sys

import pytest

from runner.spec import Policy, Tree
from tests.platforms import WINE, confinement

if sys.platform != "win32":
    pytest.skip("the Windows sandbox", allow_module_level=True)

from runner import cell
from runner.rules import Rules
from runner.windows import acl, api, grants, plan, process, records, security


@pytest.fixture
def lists(monkeypatch):
    if not WINE:
        return
    kept, read, write = {}, security._read, api.SetKernelObjectSecurity

    def name(handle):
        buffer = ctypes.create_unicode_buffer(1000)
        api.GetFinalPathNameByHandleW(handle, buffer, 1000, 0)
        return buffer.value

    def keep(handle, kind, descriptor):
        write(handle, kind, descriptor)
        kept[name(handle)] = descriptor

    monkeypatch.setattr(api, "SetKernelObjectSecurity", keep)
    monkeypatch.setattr(security, "_read", lambda handle: kept.get(name(handle)) or read(handle))


@pytest.fixture
def hold(lists, workspace, home):
    for name in ("a.txt", ".env"):
        (workspace / name).touch()

    def make(path=workspace, write=True):
        policy = Policy(str(workspace), "C:\\none", [Tree(str(path), write)])
        grant = grants.Grant.hold(str(home), policy)
        grant.refresh()
        return grant

    return make


def holders(folder, sid):
    return {path.name for path in [folder, *folder.rglob("*")] if security.entries_of(str(path), sid)}


def test_entries_follow_the_files_and_go_with_the_last_holder(hold, workspace, home):
    grant = hold()
    assert hold() is grant and holders(workspace, grant.sid) == {"workspace", "a.txt"}
    (workspace / "b.txt").touch()
    (workspace / ".env.new").touch()
    security.allow(str(workspace / ".env.new"), grant.sid, plan.RUNTIME_FILE)  # As if inherited.
    grant.refresh()
    grant.release()
    assert holders(workspace, grant.sid) == {"workspace", "a.txt", "b.txt"}
    grant.release()
    assert holders(workspace, grant.sid) == set() and os.listdir(home / "records") == []


def test_a_sweep_takes_back_only_what_dead_owners_left(hold, workspace, home):
    grant = hold()
    assert records.sweep(str(home / "records")) == 1 and holders(workspace, grant.sid)
    grant._lease._file.close()
    assert records.sweep(str(home / "records")) == 0 and not holders(workspace, grant.sid)
    grant.release()


def test_a_grant_is_withheld_until_its_path_exists(hold, workspace):
    grant = hold(workspace / "out")
    assert "needs a path that exists" in grant.withheld.why
    (workspace / "out").mkdir()
    grant.refresh()
    assert grant.withheld is None and holders(workspace, grant.sid) == {"out"}
    grant.release()


def test_the_runtime_stays_open_until_it_is_taken_back(lists, workspace, home):
    (workspace / "module.py").touch()
    sid = grants.open_runtime(str(home), str(workspace), "owner")
    assert records.sweep(str(home / "records")) == 1
    assert holders(workspace, sid) == {"workspace", "module.py"}
    assert records.sweep(str(home / "records"), lasting=True) == 0 and not holders(workspace, sid)


@pytest.mark.skipif(not WINE, reason="it stands in for the AppContainer that Wine lacks")
def test_a_container_that_does_not_hold_is_caught_and_cleared_up(lists, box, workspace, home, monkeypatch):
    calls = []

    def userenv(name, *args):
        calls.append(name)
        if name == "CreateAppContainerProfile":
            ctypes.windll.advapi32.ConvertStringSidToSidW("S-1-15-2-1-2-3-4-5-6-7", args[-1])

    monkeypatch.delenv("WINE_TESTS_UNCONFINED", raising=False)
    monkeypatch.setattr(api, "userenv", userenv)
    monkeypatch.setattr(process, "Container", lambda sid, capabilities: None)
    monkeypatch.setattr(process, "open_runtime", lambda *args: acl.capability(bytes(32)))
    assert "could read a file outside" in box(permissions={"network": True}).run("").reason
    assert calls == ["CreateAppContainerProfile", "DeleteAppContainerProfile"]
    assert not holders(workspace, acl.package_sid(2, *range(1, 8)))
    assert os.listdir(home / "scratch" / "records") == []


@confinement
def test_a_worker_leaves_the_workspace_as_it_was(box, workspace):
    def listing():
        return subprocess.run(["icacls", workspace, "/t"], capture_output=True, check=True).stdout

    (workspace / "a.txt").touch()
    before = listing()
    with (skill := box()).skills:
        skill.value("open('a.txt', 'w').close()")
        assert listing() != before
    assert listing() == before


@pytest.mark.skipif(WINE, reason="Wine cannot make junctions")
def test_removing_scratch_does_not_follow_a_junction(tmp_path, workspace):
    import _winapi

    (workspace / "kept").touch()
    (tmp_path / "scratch").mkdir()
    _winapi.CreateJunction(str(workspace), str(tmp_path / "scratch" / "link"))
    cell.remove_scratch(str(tmp_path / "scratch"))
    assert (workspace / "kept").exists() and not (tmp_path / "scratch").exists()


@pytest.mark.parametrize("name", [".env::$DATA", ".ENV:x", ".env. ", r"sub\.SSH\key"])
def test_other_spellings_of_a_secret_are_refused(name):
    rules = Rules(Policy(r"C:\Work", r"C:\none", [Tree(r"C:\Work")]), r"C:\scratch")
    assert rules.refusal(r"c:\work\plain.txt", False) is None
    assert "secrets" in rules.refusal(rf"c:\work\{name}", False)


def test_asyncio_works_without_sockets():
    program = """if True:
        import asyncio, socket, tempfile, time
        from runner.windows import shims
        shims.install()
        del socket.socketpair
        for _ in range(2):
            print(asyncio.run(asyncio.to_thread(lambda: time.sleep(0.05) or 7)))
        tempfile.TemporaryDirectory().cleanup()
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60, text=True)
    assert (done.stdout.split(), done.stderr) == (["7", "7"], "")


def test_our_sids_are_the_ones_that_windows_names():
    for sid, text in [(acl.ALL_APPLICATION_PACKAGES, "S-1-15-2-1"), (acl.NETWORK[0], "S-1-15-3-1")]:
        named = ctypes.c_wchar_p()
        ctypes.windll.advapi32.ConvertSidToStringSidW(sid, ctypes.byref(named))
        assert named.value == text
