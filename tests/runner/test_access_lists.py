"""From a policy to Windows' access-list entries, and from entries to bytes. These run on every system."""

import os
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.spec import Policy, Tree
from runner.windows import acl, plan
from runner.windows.acl import Entry
from tests.platforms import symlinks

FILES = ["a.txt", "clean/b.txt", "app/c.txt", "app/.env", ".git/config", ".git/HEAD", "venv/pyvenv.cfg"]
OURS, OTHER = acl.capability(bytes(32)), acl.capability(bytes(31) + b"\1")
SYSTEM = bytes.fromhex("010100000000000512000000")
entries = st.lists(st.builds(Entry, st.integers(1, 2**21), st.integers(0, 15)), max_size=3).map(tuple)
foreign = st.lists(
    st.tuples(st.integers(0, 1), st.sampled_from([0, 3, 0x10]), st.sampled_from([SYSTEM, OTHER]))
)


def descriptor(found, control=0x8004):
    body = b"".join(
        struct.pack("<BBHI", kind, flags, 8 + len(sid), 0x1F01FF) + sid for kind, flags, sid in found
    )
    head = struct.pack("<BBHIIII", 1, 0, control, 0, 0, 0, 20)
    return head + struct.pack("<BBHHH", 2, 0, 8 + len(body), len(found), 0) + body


@given(foreign, entries, entries)
def test_taking_entries_back_restores_every_byte(found, first, second):
    before = descriptor(found)
    changed = acl.with_entries(acl.with_entries(before, OURS, first), OURS, second)
    assert acl.entries_of(changed, OURS) == second
    assert acl.with_entries(changed, OURS, ()) == before


def test_an_entry_goes_after_denials_and_before_what_is_inherited():
    denied, inherited = (1, 0, SYSTEM), (0, 0x10, SYSTEM)
    changed = acl.with_entries(
        descriptor([denied, inherited, (0, 0x10, OURS)], 0x9404), OURS, (Entry(0x1F01FF),)
    )
    assert changed == descriptor([denied, (0, 0, OURS), inherited], 0x9504)


def test_a_missing_list_is_not_replaced_by_one_that_locks_the_user_out():
    with pytest.raises(OSError, match="no access list"):
        acl.with_entries(struct.pack("<BBHIIII", 1, 0, 0x8004, 0, 0, 0, 0), OURS, (Entry(1),))


@pytest.fixture
def planned(workspace):
    """The entries of one grant, by path from the workspace."""
    for name in FILES:
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).touch()

    def make(write, path=workspace, **tree):
        policy = Policy(str(workspace), os.path.abspath("/none"), [Tree(str(path), write, **tree)])
        steps = plan.plan(plan.split(policy)[-1])
        return {os.path.relpath(key).replace(os.sep, "/"): step.entries for key, step in steps.items()}

    return make


def test_reading_gives_secrets_nothing_and_passes_nothing_on(planned):
    found = planned(False, named=False)
    assert {path for path, held in found.items() if not held} == {"app/.env", ".git/config"}
    assert set(found.values()) == {(), (Entry(plan.READ),)} and ".git/HEAD" in found


def test_writing_leaves_protected_entries_and_their_folders_in_place(planned):
    found = planned(True, named=False)
    assert {path for path, held in found.items() if not held} == {"app/.env", ".git", "venv"}
    deletable = {path for path, held in found.items() if held and held[0].rights & acl.DELETE}
    assert deletable == {"a.txt", "clean", "clean/b.txt", "app/c.txt"}
    assert found["."][0].rights & acl.FILE_ADD_FILE and found["."][1].flags & acl.OBJECT_INHERIT_ACE
    assert not any(entry.rights & acl.FILE_DELETE_CHILD for held in found.values() for entry in held)


def test_a_shallow_grant_has_no_folders(planned):
    found = planned(True, shallow=True, named=False)
    assert {path for path, held in found.items() if held} == {".", "a.txt"}
    own, passed_on = found["."]
    assert not own.rights & acl.FILE_ADD_SUBDIRECTORY and not passed_on.flags & acl.CONTAINER_INHERIT_ACE


def test_a_grant_that_names_a_secret_opens_it(planned, workspace):
    assert planned(True, workspace / "app" / ".env") == {"app/.env": (Entry(plan.MODIFY),)}


@symlinks
def test_links_carry_no_grant_outside(planned, workspace, tmp_path):
    (tmp_path / "outside").touch()
    os.link(tmp_path / "outside", workspace / "hard")
    (workspace / "soft").symlink_to(tmp_path, target_is_directory=True)
    found = planned(True, named=False)
    assert found["hard"] == () and not any(path.startswith("soft") for path in found)


def test_a_tree_past_the_limit_is_refused(planned, monkeypatch):
    monkeypatch.setattr(plan, "MAX_ENTRIES", 5)
    with pytest.raises(plan.TooLarge):
        planned(False)


def test_skills_that_read_one_tree_share_its_entries():
    reader = Policy("w", "h", [Tree("w")], runtime=["one"], env={"A": "1"})
    writer = Policy("w", "h", [Tree("w"), Tree("w", True)], runtime=["two"], network=True)
    assert plan.split(reader) == plan.split(writer)[:1] and len(plan.split(writer)) == 2
