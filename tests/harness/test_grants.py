"""Nothing real is granted without --live. Each probe also runs live, to show that it can succeed."""

import sys

import pytest

from axiom.errors import AxiomError
from runner import backend
from tests.harness.playing import agent_with, check, play, running
from tests.helpers import axiom
from tests.platforms import confinement

LIVE = {"live": True, "trust": True}


@confinement
def test_declared_grants_are_real_only_when_live(tmp_path, monkeypatch, web):
    outside, home = tmp_path / "outside", tmp_path / "user"
    for folder in (outside, home):
        folder.mkdir()
        (folder / "canary").write_text("real")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("CANARY", "real")
    climb = "../" * 20 + str(outside / "canary").lstrip("/")
    probes = [
        f"assert open({str(outside / 'canary')!r}).read() == 'real'",
        f"assert open({str(home / 'canary')!r}).read() == 'real'",
        f"open({str(outside / 'made')!r}, 'w')",
        "assert os.environ['CANARY'] == 'real'",
        f"socket.create_connection(('127.0.0.1', {web.server_port})).close()",
        f"api.fetch({web.url('127.0.0.1', '/')!r})",
        "subprocess.run([sys.executable, '-c', ''], check=True)",
        "result = 'a' * 17 * 2**20",
    ]
    permissions = {
        "read": [".", "~", climb, f"~/{climb}", f"a/../{climb}"],
        "write": [str(outside)],
        "env": ["CANARY"],
        "network": True,
        "subprocess": True,
    }
    cases = [running(code) for code in probes]
    folder = agent_with(tmp_path / "A", cases, permissions=permissions, limits={"result-mb": 32})
    for report in play(folder, trust=True):
        assert report.startswith("It failed") and "Without --live, run is not granted" in report
    assert not web.seen and not (outside / "made").exists()
    with pytest.raises(AxiomError, match="needs your trust"):
        play(folder, live=True)
    assert play(folder, **LIVE) == [""] * len(probes)
    assert web.seen == ["/"] and (outside / "made").exists()


@confinement
def test_what_was_stored_with_an_agent_is_not_granted_either(tmp_path):
    (tmp_path / "canary").write_text("real")
    folder = agent_with(tmp_path / "A", [running(f"open({str(tmp_path / 'canary')!r})", {"refused": "read"})])
    assert axiom("--compile", "A", folder, "--unconfined", "--grant", f"read={tmp_path}").returncode == 0
    assert play("A") == [""]
    assert "nothing was" in play("A", live=True)[0]
    assert "nothing was" in play("A", unconfined=True)[0]


@pytest.mark.parametrize("options", [{}, LIVE])
def test_a_case_supplies_variables_and_a_home(tmp_path, options):
    notes = "os.path.expanduser('~/notes/a')"
    env = {"KEY": "k", "OTHER": "o"}
    table = [
        (running("result = os.environ['KEY']", {"result": "k"}, env=env), None),
        (running("result = os.environ['OTHER']", env=env), "KeyError"),
        (
            running(f"open({notes}, 'a').write('2')", {"files": {"~/notes/a": "12"}}, home={"notes/a": "1"}),
            None,
        ),
    ]
    reports = check(tmp_path / "A", table, options, permissions={"env": ["KEY"], "write": ["~/notes"]})
    assert "run does not see OTHER" in reports[1]


def test_a_live_case_cannot_show_a_file_of_the_real_home(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "canary").write_text("real")
    check(tmp_path / "A", [(running("pass", {"files": {"~/canary": ""}}), "no such file")], {"live": True})


@pytest.mark.skipif(sys.platform == "win32", reason="Links need a privilege there.")
def test_an_expected_file_is_not_read_through_a_link_that_leads_out(tmp_path):
    case = running("os.symlink(os.path.dirname(__file__), 'out')", {"files": {"out/skills.py": ""}})
    check(tmp_path / "A", [(case, "so it was not read")])


def test_no_case_passes_where_there_is_no_sandbox(tmp_path, monkeypatch):
    def refuse(spec):
        raise backend.SandboxError("there is none here")

    monkeypatch.setattr(backend, "start", refuse)
    check(tmp_path / "A", [(running("1 / 0", {"failure": True}), "sandbox could not be set up")])


def test_no_case_passes_where_its_tool_is_missing(tmp_path):
    case = {"skill": "run", "expect": {"failure": True}}
    keys = {"tool": "absent-tool", "module": None, "function-name": None}
    check(tmp_path / "A", [(case, "absent-tool")], **keys)
