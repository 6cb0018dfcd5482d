"""The plugin in somebody's own pytest."""

import os
import subprocess
import sys
import textwrap

from tests.harness.playing import agent_with, running
from tests.platforms import confinement


def run_pytest(folder, *args):
    command = [sys.executable, "-m", "pytest", "-p", "axiom", *args]
    env = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, encoding="utf-8", timeout=120)


def test_an_unrelated_project_loads_nothing_else_of_axiom(tmp_path):
    (tmp_path / "cases.json").write_text("not ours")
    code = """
        import sys

        def test_modules():
            ours = {name for name in sys.modules if name.split(".")[0] in ("axiom", "runner", "msgspec")}
            assert ours == {"axiom", "axiom.harness", "axiom.harness.plugin"}
    """
    (tmp_path / "test_it.py").write_text(textwrap.dedent(code))
    done = run_pytest(tmp_path)
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout


@confinement
def test_cases_and_fixtures(tmp_path):
    permissions = {"env": ["KEY"], "network": ["example.test"]}
    folder = agent_with(tmp_path / "A", [running("result = 1", {"result": 1})], permissions=permissions)
    code = """
        import pytest
        from axiom.harness.scripted import call, say

        def test_workspace(axiom_agent, axiom_workspace):
            (axiom_workspace / "a").write_text("blue")
            (axiom_workspace.parent / "canary").write_text("")
            assert axiom_agent.call("run", {"code": "result = open('a').read()"}).text == "blue"
            assert "PermissionError" in axiom_agent.call("run", {"code": "open('../canary')"}).error

        @pytest.mark.axiom(env={"KEY": "k"}, api={"http": [{"url": "*", "body": "page"}]})
        def test_answers(axiom_agent):
            code = "result = api.fetch('https://example.test/' + os.environ['KEY']).text"
            assert axiom_agent.call("run", {"code": code}).text == "page"
            assert axiom_agent.services.requests[0][1].url == "https://example.test/k"

        def test_model(axiom_agent, axiom_model):
            axiom_model.script(call("add", a=1, b=2), say("Three."))
            assert axiom_agent.ask("Add 1 and 2.").content == "Three."
            assert axiom_model.requests[1]["messages"][-1]["content"] == "3"
            assert "run out" in axiom_agent.ask("Again.").reason

        @pytest.mark.axiom("Starter")
        def test_named(axiom_agent):
            assert axiom_agent.call("list-files").success

        def test_fails(axiom_agent):
            assert axiom_agent.call("run", {"code": "print(6 * 7); add(1, '')"}).success
    """
    (folder / "tests").mkdir()
    (folder / "tests/test_it.py").write_text(textwrap.dedent(code))
    out = run_pytest(tmp_path, "A", "--basetemp", tmp_path / "temp").stdout
    assert "1 failed, 5 passed" in out and "FAILED A/tests/test_it.py::test_fails" in out, out
    assert "return a + b" in out and "Output:\n  | 42" in out
    assert "Skills of A with no case: add" in out
