"""Approval, each key of `permissions`, and refusals that teach."""

import json
import os
import re
import shlex
import sys

import pytest

from axiom.agents.permissions import parse_grants
from axiom.calls.sandbox import check_sandbox
from axiom.calls.skills import approver
from axiom.user import User

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="refusals are explained by the Linux broker")


@pytest.fixture
def user_home(tmp_path, monkeypatch):
    path = tmp_path / "user"
    for name in ("note", "Documents/letter", ".bashrc", ".config/token", ".ssh/key"):
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(name)
    monkeypatch.setenv("HOME", str(path))
    return path


def test_no_code_runs_until_a_call_is_approved(box, workspace):
    skills = box(code="open('imported', 'w').close()\ndef run(code, names): return 1").skills
    args = {"code": "", "names": {}}
    skills.warm()
    denied = skills.call("run", args, approve=approver(User(), allow=["other"]))
    assert denied.status == "denied" and "--allow run" in denied.hint
    assert skills.call("run", {}, approve=approver(User(), yes=True)).status == "failed"
    assert "Did you mean 'run'" in skills.call("rum", args, approve=approver(User(), yes=True)).reason
    assert not (workspace / "imported").exists()
    assert skills.call("run", args, approve=approver(User(), allow=["run"])).value == 1
    assert (workspace / "imported").exists()


@pytest.mark.filterwarnings("ignore:coroutine")
def test_an_answer_that_only_looks_true_approves_nothing(box, workspace):
    async def later(call):
        return False

    for approve in (later, lambda call: "no"):
        with pytest.raises(TypeError, match="True or False"):
            box().skills.call("run", {"code": "open('ran', 'w')", "names": {}}, approve=approve)
    assert not (workspace / "ran").exists()


def test_a_skill_tells_the_time_in_the_user_s_zone(box, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert box().value("import time; result = time.localtime(0).tm_hour") == 9


def test_writing_beside_the_code_says_where_to_write(box):
    assert "api.cwd" in box().refusal("open(os.path.dirname(__file__) + '/todo.json', 'w')").hint


def test_a_safe_skill_runs_unasked_and_writes_only_its_scratch(box):
    skill = box(safe=True)
    args = {"code": "open(api.scratch + '/a', 'w').close(); result = os.listdir()", "names": {}}
    assert skill.skills.call("run", args, approve=approver(User())).value == []
    assert '{"write": ["."]}' in skill.refusal("open('a', 'w')").reason


@pytest.mark.parametrize(
    "code",
    [
        "open(home + '/Documents/letter').read()",
        "open(home + '/Documents/new file', 'w').close()",
        "open(home + '/.ssh/key').read()",
        "open('.env').read()",
        "os.environ['AXIOM_HOME']",
        "open('.gitignore', 'w').close()",
        "import socket; socket.create_connection(('localhost', port)).close()",
        "api.fetch(f'http://localhost:{port}/')",
        "import subprocess; subprocess.run(['true'], check=True)",
    ],
)
def test_the_line_and_the_option_that_a_refusal_gives_both_allow_it(code, box, workspace, user_home, web):
    (workspace / ".env").write_text("x")
    names = {"home": user_home, "port": web.server_port}
    refused = box().run(code, **names)
    assert refused.status == "failed" and refused.hint in refused.reason
    line, option = re.search(
        r'"permissions": (\{.*?\}) in .agent.json, or pass --grant (.*?)\.$', refused.hint
    ).groups()
    box(permissions=json.loads(line)).value(code, **names)
    box(agent={"grants": parse_grants(shlex.split(option))}).value(code, **names)


def test_what_libraries_probe_does_not_cloud_another_failure(box):
    outcome = box().run("import pwd\ntry: pwd.getpwuid(54321)\nexcept KeyError: 1 / 0")
    assert outcome.attempts and outcome.reason == "ZeroDivisionError: division by zero"


def test_a_refusal_can_be_caught(box):
    outcome = box().run("try: open('.env', 'w')\nexcept PermissionError: result = 'caught'")
    assert outcome.value == "caught" and [attempt.action for attempt in outcome.attempts] == ["write"]


def test_only_granted_variables_arrive(box, monkeypatch):
    monkeypatch.setenv("WANTED", "1")
    monkeypatch.setenv("OTHER", "2")
    seen = box(permissions={"env": ["WANTED", "UNSET"]}).value("result = dict(os.environ)")
    assert seen["WANTED"] == "1" and not {"OTHER", "UNSET", "AXIOM_HOME"} & set(seen)


def test_started_in_the_home_folder_a_skill_gets_only_the_files_directly_in_it(box, user_home, monkeypatch):
    monkeypatch.chdir(user_home)
    skill = box()
    assert skill.value("open('new', 'w').close(); result = open('note').read(), 'new' in os.listdir()") == [
        "note",
        True,
    ]
    for code in (
        "open('Documents/letter')",
        "os.listdir('Documents')",
        "os.rename('Documents', 'x')",
        "open('.bashrc')",
    ):
        skill.refusal(code)
    named = box(cwd=str(user_home))
    named.value("open('Documents/letter').close()")
    named.refusal("open('.config/token')")


def test_starting_inside_a_secret_folder_does_not_open_it(box, user_home, monkeypatch):
    monkeypatch.chdir(user_home / ".ssh")
    box().refusal("open('key')")


def test_a_link_in_the_workspace_does_not_carry_a_grant_elsewhere(box, workspace, user_home):
    (workspace / "data").symlink_to(user_home / "Documents")
    box(permissions={"read": ["data"]}).refusal("open('data/letter')")


def test_a_skill_cannot_change_its_source_or_the_running_python(box, workspace):
    (workspace / "agent").mkdir()
    (workspace / "agent/skills.py").write_text("")
    skill = box(
        agent={"source": str(workspace / "agent")}, permissions={"write": [".", os.path.dirname(sys.prefix)]}
    )
    skill.value("open('agent/notes.txt', 'w').close(), open('other.py', 'w').close()")
    for code in ("open('agent/skills.py', 'a')", "open('agent/new.py', 'w')", "os.rename('agent', 'x')"):
        skill.refusal(code)
    skill.refusal("open(ctypes.__file__, 'a')")
    skill.refusal("open(path, 'a')", path=pytest.__file__)


def test_code_cannot_be_planted_where_axiom_would_import_it(box, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", ".")
    box().refusal("open('sitecustomize.py', 'w')")


def test_a_named_pipe_is_refused_and_blocks_nothing(box, workspace):
    os.mkfifo(workspace / "pipe")
    assert "not a file or a folder" in box().refusal("open('pipe')").reason


def test_the_doctor_s_checks_hold():
    results = check_sandbox()
    assert len(results) > 7 and all(holds for holds, _ in results), results
