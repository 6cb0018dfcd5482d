import json
import os
import re
import signal
import subprocess
import sys
from xml.etree import ElementTree

import psutil
import pytest

from tests.agents.bundles import contents, pack, put
from tests.harness.playing import agent_with, running
from tests.helpers import AXIOM, axiom, eventually
from tests.platforms import confinement

PASSES = running("result = 1", {"result": 1}, name="good")
FAILS = running("result = 1", {"result": 2}, name="bad")


def test_starter_and_a_new_agent_pass(workspace):
    assert axiom("--create", "Demo").returncode == 0
    for agent in ("Starter", "Demo"):
        done = axiom("--test", agent)
        assert done.returncode == 0 and " passed" in done.stdout, done.stdout + done.stderr
    assert "Skills of Demo with no case: count-words, save-note" in done.stdout


def test_selection_and_exit_codes(workspace):
    agent_with(workspace, [PASSES, FAILS])
    assert axiom("--test", ".", "-k", "good").returncode == 0
    assert axiom("--test", ".", "-k", "nothing").returncode == 1
    assert axiom("--test", ".", "--no-such-option").returncode == 2
    assert "before pytest's options" in axiom("--test", "-k", "good", ".").stderr
    agent_with(workspace, [])
    done = axiom("--test", ".")
    assert done.returncode == 1 and "has no test cases" in done.stderr


def test_an_ascii_locale(workspace):
    agent_with(workspace, [running("result = os.listdir()", {"result": ["é"]}, name="café", files={"é": ""})])
    done = axiom("--test", ".", "-v", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert "café PASSED" in done.stdout


@confinement
def test_nothing_of_the_bundle_runs_outside_the_sandbox_even_under_xdist(tmp_path, workspace):
    canary = f"open({str(tmp_path / 'canary')!r}, 'w').close()\n"
    modules = "conftest test_it __init__ pytest plug sitecustomize execnet msgspec inspect tests/conftest"
    agent_with(workspace, [PASSES, FAILS])
    put(workspace, {f"{name}.py": canary for name in modules.split()})
    put(workspace, {"pytest.ini": "[pytest]\npythonpath = .\naddopts = -p plug\n"})
    put(workspace, {"plug.egg-info/entry_points.txt": "[pytest11]\nplug = plug\n"})
    with open(workspace / "skills.py", "a") as file:
        file.write(f"try: {canary}except OSError: pass\n")
    # pytest looks for configuration above its own folder too.
    put(tmp_path, {"temp/conftest.py": canary, "temp/pytest.ini": "[pytest]\naddopts = --broken\n"})
    before = contents(tmp_path / "temp")
    env = {"PYTEST_PLUGINS": "plug", "TMPDIR": str(tmp_path / "temp")}

    done = axiom("--test", ".", "-n", "2", "--junitxml", "out/report.xml", env=env)
    assert done.returncode == 1 and "1 failed, 1 passed" in done.stdout, done.stdout + done.stderr
    assert done.stdout.count("with no case: add") == 1
    (failure,) = ElementTree.parse(workspace / "out/report.xml").iterfind(".//testcase[@name='bad']/failure")
    assert "expected 2, got 1" in failure.text
    done = axiom("--test", ".", workspace / "test_it.py", env=env)
    assert done.returncode == 2 and "is not an option" in done.stderr
    assert not (tmp_path / "canary").exists()
    assert contents(tmp_path / "temp") == before


def test_foreign_text_is_no_command(workspace):
    text = "\x1b]0;x\x07\n::error::x\r::stop-commands::x\n  ::warning::x ##[error]x ##vso[task.complete]"
    code = f"print({text!r}); api.log({text!r}); raise ValueError({text!r})"
    cases = [
        running(code, name="::error::x ##[error]x"),
        running(f"result = {text!r}", {"result": text * 2, "subset": {text: 1}}),
        running(f"result = {{{text!r}: 1}}", {"result": {}}),
    ]
    agent_with(workspace, cases)
    done = axiom("--test", ".", "-v", env={"CI": "true"})
    assert "3 failed" in done.stdout and "stop-commands" in done.stdout
    agent_with(workspace, [{text: 1}])
    refused = axiom("--test", ".")
    assert "stop-commands" in refused.stderr
    for output in (done.stdout, refused.stderr):
        assert not re.search(r"(?m)^\s*::|##\w*\[|\x1b|\x07", output)


@confinement
def test_dependencies_need_no_trust_and_run_only_in_the_sandbox(tmp_path):
    escape = f"import os; os.mkdir({str(tmp_path / 'canary')!r})\n"
    (tmp_path / "index").mkdir()
    wheel = {
        "tiny.py": "VALUE = 7\n",
        "tiny.pth": escape,
        "tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
        "tiny-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "tiny-1.dist-info/RECORD": "",
    }
    pack(tmp_path / "index/tiny-1-py3-none-any.whl", wheel)
    folder = agent_with(tmp_path / "A", [running("import tiny; result = tiny.VALUE", {"result": 7})])
    manifest = json.loads((folder / ".agent.json").read_bytes())
    (folder / ".agent.json").write_text(json.dumps({**manifest, "dependencies": ["tiny"]}))
    done = axiom("--test", folder, env={"UV_FIND_LINKS": str(tmp_path / "index"), "UV_OFFLINE": "1"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert not (tmp_path / "canary").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="It has no such signal.")
def test_being_stopped_leaves_nothing(tmp_path):
    folder = agent_with(tmp_path / "A", [running("open('started', 'w'); time.sleep(100)")])
    (temp := tmp_path / "temp").mkdir()
    env = {**os.environ, "TMPDIR": str(temp)}
    with subprocess.Popen([AXIOM, "--test", folder], env=env, stdout=subprocess.DEVNULL) as process:
        eventually(lambda: list(temp.glob("*/workspace/started")))
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 130 and not list(temp.iterdir())

    def alive(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    eventually(lambda: not any(map(alive, children)))
