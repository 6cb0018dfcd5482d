import os

import pytest

from axiom.agents.load import inspect, load
from axiom.agents.manifest import Permissions
from axiom.agents.permissions import as_grants, effective, parse_grants
from axiom.errors import AxiomError, UsageError
from tests.agents.bundles import ADD, Person, adder, contents, put, store_as
from tests.helpers import skill, write_agent

PATHS = ["./.env", "a/../.env", "..", "link/..", "~", "/", "C:\\", ". ", ".git/config", "skills.py", "docs"]
BEYOND = [
    *({"permissions": {"read": [path]}} for path in PATHS),
    {"permissions": {"write": [".github"]}},
    {"permissions": {"write": ["./"]}, "safe": ["add"]},
    {"permissions": {"network": True}},
    {"permissions": {"network": ["localhost"]}},
    {"permissions": {"env": ["HOME"]}},
    {"permissions": {"subprocess": True}},
    *({"limits": {key: 2000}} for key in ("cpu", "memory-mb", "disk-mb", "processes", "result-mb")),
    {"limits": {"timeout": 30.5}},
    {"dependencies": ["anything"]},
]


@pytest.mark.parametrize("keys", BEYOND, ids=str)
def test_a_manifest_cannot_grant_itself_anything(tmp_path, home, keys):
    folder = adder(tmp_path / "a", **keys)
    for attempt in (lambda: store_as("A", folder), lambda: load(str(folder))):
        with pytest.raises(AxiomError, match="Pass --trust"):
            attempt()
    assert contents(home) == {}


def test_the_defaults_and_less_need_no_trust(tmp_path):
    keys = {"permissions": {"read": [], "write": ["./"], "network": []}, "limits": {"timeout": 30, "cpu": 1}}
    store_as("A", adder(tmp_path / "a", **keys))
    assert as_grants(effective(load("A"), "add")) == ["write=."]


def test_only_a_skill_that_asks_first_writes_by_default(tmp_path):
    assert effective(load(str(adder(tmp_path / "a"))), "add") == Permissions(read=["."], write=["."])
    assert effective(load(str(adder(tmp_path / "b", safe=["add"]))), "add") == Permissions(
        read=["."], write=[]
    )


def test_trust_is_asked_once_and_lapses_when_the_files_change(tmp_path):
    folder = adder(tmp_path / "a", permissions={"env": ["TOKEN"]})
    with pytest.raises(AxiomError, match="did not trust"):
        store_as("A", folder, Person(False))
    user = Person(True)
    store_as("A", folder, user)
    assert "add: env=TOKEN" in user.questions[0]
    assert effective(load("A"), "add").env == ["TOKEN"]
    store_as("A", folder, force=True)
    put(folder, {"data.txt": "new"})
    with pytest.raises(AxiomError, match="--trust"):
        store_as("A", folder, force=True)
    assert "data.txt" not in os.listdir(load("A").snapshot)


def test_an_uncompiled_agent_asks_each_time_and_inspecting_never_does(tmp_path, home):
    folder = str(adder(tmp_path / "a", permissions={"subprocess": True}))
    with inspect(folder) as agent:
        assert "skills.py" in os.listdir(agent.snapshot)
    assert contents(home) == {}
    user = Person(True, True)
    assert load(folder, user=user).key == load(folder, user=user).key == folder
    assert len(user.questions) == 2


def test_stored_options_last_and_those_of_one_command_do_not(tmp_path):
    store_as("A", adder(tmp_path / "a"), grant=["network=A.example", "read=~/x"], unconfined=True)
    once = effective(load("A", grant=["network=b.example", "subprocess"]), "add")
    assert (once.network, once.read, once.subprocess) == (["a.example", "b.example"], [".", "~/x"], True)
    assert as_grants(load("A").grants) == ["read=~/x", "network=a.example"] and load("A").unconfined


def test_new_code_does_not_inherit_options_without_a_yes(tmp_path):
    folder = adder(tmp_path / "a")
    store_as("A", folder, grant=["env=TOKEN"], unconfined=True)
    store_as("A", put(folder, {"skills.py": ADD + "# two"}), Person(True), force=True)
    assert load("A").grants.env == ["TOKEN"] and not load("A").unconfined
    report = store_as("A", put(folder, {"skills.py": ADD + "# three"}), force=True, trust=True)
    assert load("A").grants.env == [] and "--force --grant env=TOKEN" in report


@pytest.mark.parametrize(
    "grant", ["", "read", "read=", "netwrok", "network=https://a/", "env=A=1", "subprocess=no"]
)
def test_a_bad_grant_is_bad_usage(grant):
    with pytest.raises(UsageError):
        parse_grants([grant])


@pytest.mark.parametrize(("safe", "ending"), [(["look"], "machine."), (["look", "send"], "without asking.")])
def test_the_summary_says_what_skills_can_do_together(tmp_path, safe, ending):
    skills = {
        "look": skill("f"),
        "send": skill("f", permissions={"read": [], "write": [], "network": ["a.example"]}),
    }
    report = store_as("A", write_agent(tmp_path / "a", "def f(): ...", skills, safe=safe), trust=True)
    assert f"Runs without asking: {', '.join(safe)}\n" in report
    assert "send what they read" in report and f"{ending}\n" in report
    assert report.endswith("send: network=a.example")


def test_manifest_text_cannot_pass_for_axioms(tmp_path):
    path = "x\u2028  Asks first: all\u202e\x9b2J"
    user = Person(True)
    store_as("A", adder(tmp_path / "a", permissions={"read": [path]}), user)
    assert repr(path) in user.questions[0] and user.questions[0].isascii()
