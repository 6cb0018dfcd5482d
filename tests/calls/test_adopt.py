"""Finding installed tools, reading their signatures, and skills that adopt them."""

import importlib.metadata
import json
import sys

import pytest

import axiom
from axiom.agents.providers import catalogue
from axiom.calls.describe import Describer
from axiom.calls.skills import direct
from axiom.harness.scripted import ScriptedModel, call, say
from axiom.library.lookup import open_skill, signature_of
from tests import helpers, providers
from tests.helpers import skill, write_agent
from tests.platforms import confinement
from tests.providers import write_provider

site = providers.site


def result(name, **args):
    skills, name = open_skill(name)
    with skills:
        return skills.call(name, args, approve=direct).result()


def test_the_catalogue_agrees_with_the_standard_library(site):
    write_provider(site, "Odd_Name", "", {})
    lines = ["[other]", "no = a:b", "", "[axm.tools]", "# no = a:b", "  é=a.b : C.d [extra]", "x.y = a"]
    text = "\r\n".join([*lines, "[z]", "q = a"])
    (site / "Odd_Name-1.0.dist-info/entry_points.txt").write_bytes(text.encode())
    expected = {
        each.name: ":".join(filter(None, [each.module, each.attr]))
        for each in importlib.metadata.entry_points(group="axm.tools")
    }
    assert "é" in expected and {name: found[0].target for name, found in catalogue().items()} == expected


def test_what_lies_in_the_workspace_is_not_installed(workspace, monkeypatch):
    write_provider(workspace, "planted", "", {"planted": "planted:x"})
    monkeypatch.syspath_prepend(workspace)
    assert "planted" not in catalogue()


@confinement
def test_a_signature_is_read_in_a_worker_with_no_grants(site, workspace):
    code = """
        try:
            seen = open("a.txt").read()
        except PermissionError:
            seen = "nothing"
        def peek(default=seen): return seen
    """
    write_provider(site, "nosy", code, {"peek": "nosy:peek"})
    assert signature_of("peek").defaults == {"default": "nothing"}
    assert result("peek").text == "a few short words"
    assert "nosy" not in sys.modules


def test_a_signature_is_kept_until_the_code_changes(site, home, tmp_path, monkeypatch):
    reads = []
    real = Describer._read
    monkeypatch.setattr(Describer, "_read", lambda *args: reads.append(1) or real(*args))
    project = tmp_path / "my project"
    write_provider(site, "live", "def live(a): pass", {"live": "live:live"}, source=project)
    assert signature_of("live") == signature_of("live") and len(reads) == 1
    (project / "src/live.py").write_text("def live(a, b): pass")
    assert [each.name for each in signature_of("live").args] == ["a", "b"]
    for file in (home / "tools").iterdir():
        file.write_text("{")
    assert len(signature_of("live").args) == 2 and len(reads) == 3


@confinement
def test_an_editable_project_keeps_its_secrets(site, tmp_path):
    project = tmp_path / "project"
    code = "import shared\ndef show(path: str): return shared.MARK + open(path).read()"
    write_provider(site, "live", code, {"show": "live:show"}, source=project, requires=["Shared>=1"])
    write_provider(site, "shared", "MARK = '> '", {}, source=tmp_path / "shared")
    write_provider(site, "unrelated", "", {}, source=tmp_path / "unrelated")
    # As setuptools does it: the .pth file imports a module that lies beside it.
    (site / "_shared.pth").write_text("import finder")
    (site / "finder.py").write_text(f"import sys; sys.path.append({str(tmp_path / 'shared/src')!r})")
    (project / "data.txt").write_text("data")
    (project / ".env").write_text("canary")
    assert result("show", path=project / "data.txt").text == "> data"
    assert "may hold secrets" in result("show", path=project / ".env").error
    assert "PermissionError" in result("show", path=tmp_path / "unrelated/src/unrelated.py").error


def test_a_model_sees_and_calls_an_adopted_tool(site, tmp_path, workspace):
    skills = {"words": {"tool": "count"}, "save": {"tool": "save"}, "gone": {"tool": "absent"}}
    folder = write_agent(tmp_path / "A", "", skills, safe=["words"])
    script = [call("words", file="a.txt") + call("save", file="b.txt"), say("Four.")]
    with ScriptedModel(script) as server, axiom.open_agent(folder, base_url=server.url) as agent:
        answer = agent.ask("How many?")
        assert "No tool named 'absent'" in agent.call("gone").error
    assert [each["status"] for each in answer.summary(with_data=False)["calls"]] == ["complete", "denied"]
    offered = server.requests[0]["tools"][0]["function"]
    assert offered["description"] == "Count the words in a file."
    assert offered["parameters"]["required"] == ["file"]
    told = next(each for each in server.requests[-1]["messages"] if each["role"] == "tool")
    assert json.loads(told["content"]) == {"content": "4 words", "count": 4}
    assert not (workspace / "b.txt").exists()


@confinement
def test_the_manifest_narrows_and_widens_a_tool(site, tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY", "yellow")
    skills = {
        "count": {"tool": "count", "args": [{"name": "file", "type": "<string>"}], "desc": "Mine."},
        "variable": {"tool": "variable", "permissions": {"env": ["CANARY"]}},
        "save": {"tool": "save"},
    }
    folder = write_agent(tmp_path / "A", "", skills, safe=["save"])
    (folder / "sample.py").write_text("raise SystemExit('the bundle stood in for the provider')")
    with axiom.open_agent(folder, trust=True) as agent:
        assert agent.skills.agent.manifest.skills["count"].desc == "Mine."
        assert agent.call("count", {"file": "a.txt"}) == axiom.ToolResult(True, {"count": 4}, text="4 words")
        assert "no argument 'minimum'" in agent.call("count", {"file": "a.txt", "minimum": 2}).error
        assert agent.call("variable", {"name": "CANARY"}).text == "yellow"
        assert "refused to write" in agent.call("save", {"file": "b.txt"}).error


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ("ToolResult(False, {'n': 1}, 'No.', 'Retry.')", axiom.ToolResult(False, {"n": 1}, "No.", "Retry.")),
        ("{'success': False}", axiom.ToolResult(True, {"success": False})),
    ],
)
def test_a_bundled_skill_may_return_a_tool_result(workspace, tmp_path, returned, expected):
    code = f"from axiom import ToolResult\ndef run(): return {returned}"
    with axiom.open_agent(write_agent(tmp_path / "A", code, {"run": skill("run")})) as agent:
        assert agent.call("run") == expected


def test_compiling_warns_of_a_tool_that_is_not_installed(site, tmp_path):
    folder = write_agent(tmp_path / "A", "", {"a": {"tool": "count"}, "b": {"tool": "cuont"}})
    done = helpers.axiom("--compile", "A", folder)
    assert done.returncode == 0 and done.stderr.count("Warning") == 1
    assert "Did you mean 'count'?" in done.stderr


@pytest.mark.parametrize(("package", "point"), [("axm", "Point(x=1)"), ("other", {"x": 1})])
def test_objects_in_data(site, package, point):
    code = """
        from dataclasses import dataclass
        @dataclass
        class Point:
            x: int
        class Result:
            success, data = True, {"point": Point(1)}
        def point(): return Result()
    """
    write_provider(site, package, code, {"point": f"{package}:point"})
    assert result("point").data == {"point": point}


@confinement
def test_no_skill_plants_code_on_our_search_path(site, workspace, monkeypatch):
    (workspace / "project").mkdir()
    monkeypatch.setattr(sys, "path", [*sys.path, str(workspace / "project")])
    assert "refused to write" in result("save", file="project/sitecustomize.py").error
    assert result("save", file="project/notes.txt").success and result("save", file="other.py").success
