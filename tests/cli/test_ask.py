"""`axiom --ask`: one JSON object on stdout, whatever goes wrong."""

import json
import os
import signal
import subprocess
import sys
import threading

import pytest

from axiom.cli import ask as verb
from axiom.harness.scripted import ScriptedModel, call, delta, say, stream
from tests.conversation.talk import rejection
from tests.helpers import AXIOM, axiom, skill, write_agent

CODE = """
    import os

    def exists(name, api):
        print("noise")
        api.log("looking")
        return {"status": "complete", "exists": os.path.exists(name)}

    def read(name):
        with open(name, encoding="utf-8") as file:
            return {"status": "complete", "content": file.read()}
"""
SKILLS = {"exists-file": skill("exists", {"name": "string"}), "read-file": skill("read", {"name": "string"})}
DONE = say("Done.")


@pytest.fixture
def agent(tmp_path, workspace):
    (workspace / "a.txt").write_text("alpha")
    model = {"name": "test-model", "check-calls": False}
    return str(write_agent(tmp_path / "Files", CODE, SKILLS, safe=["exists-file"], model=model))


def ask(agent, script, *args, **options):
    with ScriptedModel(script) as server:
        done = axiom("--ask", agent, *args, "--base-url", server.url, **options)
    assert done.stdout.isascii() and "Traceback" not in done.stderr
    return done.returncode, json.loads(done.stdout), server.requests


@pytest.mark.parametrize("prompt", ["-5 degrees is cold?", "- item\n- item", "--- a=b"])
def test_a_prompt_may_start_with_a_dash(prompt, agent):
    code, _, requests = ask(agent, [DONE], prompt)
    assert (code, requests[0]["messages"][-1]["content"]) == (0, prompt)


@pytest.mark.parametrize(("repeatable", "second"), [(False, "skipped"), (True, "complete")])
def test_identical_calls_both_run_only_where_the_skill_says_so(repeatable, second, tmp_path, workspace):
    folder = write_agent(
        tmp_path / "A", "def roll(): return 4", {"roll": skill("roll", repeatable=repeatable)}
    )
    output = ask(folder, [call("roll") + call("roll"), DONE], "Roll two dice", "--yes")[1]
    assert [made["status"] for made in output["calls"]] == ["complete", second]


def test_skills_may_be_named_in_any_script(tmp_path, workspace):
    skills = {"читать": SKILLS["read-file"], "искать": SKILLS["exists-file"]}
    folder = write_agent(tmp_path / "A", CODE, skills, model={"name": "test-model", "check-calls": False})
    script = [lambda request: call(request["tools"][1]["function"]["name"], name="a"), DONE]
    (made,) = ask(folder, script, "?", "--yes")[1]["calls"]
    assert (made["skill"], made["status"]) == ("искать", "complete")


def test_a_safe_skill_runs_unasked(agent):
    code, output, _ = ask(
        agent, [call("exists_file", name="a.txt"), say("Yes, it exists.")], "Is a.txt there?"
    )
    calls = [{"skill": "exists-file", "args": {"name": "a.txt"}, "status": "complete"}]
    assert (code, output) == (
        0,
        {"status": "complete", "content": "Yes, it exists.", "steps": 1, "calls": calls},
    )


@pytest.mark.parametrize(
    ("flags", "status"),
    [(["--allow", "exists-file"], "denied"), (["--allow", "read-file"], "complete"), (["--yes"], "complete")],
)
def test_another_skill_needs_allow_or_yes(agent, flags, status):
    code, output, requests = ask(agent, [call("read_file", name="a.txt"), DONE], "Read", *flags, input="y\n")
    assert (code, output["calls"][0]["status"]) == (0, status)
    assert ("alpha" in str(requests)) == (status == "complete")


def test_text_survives_a_windows_code_page(agent):
    crlf = "\n" if os.name == "nt" else "\r\n"  # A text pipe on Windows adds the rest.
    options = {"input": f"\ufeffsay \u201d{crlf}now", "env": {"PYTHONIOENCODING": "cp1252"}}
    code, output, requests = ask(agent, [say("done \u2705")], "-", **options)
    assert (code, output["content"]) == (0, "done \u2705")
    assert requests[0]["messages"][-1]["content"] == "say \u201d\nnow"


def test_only_a_session_is_remembered(agent):
    for prompt, flags in [("One", ["--session", "s"]), ("Aside", [])]:
        assert len(ask(agent, [DONE], prompt, *flags)[2][0]["messages"]) == 1
    requests = ask(agent, [DONE], "Two", "--session", "s")[2]
    assert [each["content"] for each in requests[0]["messages"]] == ["One", "Done.", "Two"]


def test_a_schema_adds_data(agent, workspace):
    (workspace / "s.json").write_text('{"type": "object", "required": ["found"]}', encoding="utf-16")
    script = [call("exists_file", name="a.txt"), DONE, say('{"found": true}')]
    _, output, _ = ask(agent, script, "Is it there?", "--schema", "s.json")
    assert (output["data"], output["content"], output["steps"]) == ({"found": True}, "Done.", 1)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "PROMPT"),
        (["Hi", "--nope"], "--nope"),
        (["-"], "empty"),
        (["Hi", "--allow", "read_file"], "Did you mean 'read-file'?"),
        (["Hi", "--schema", "a.txt"], "not valid JSON"),
        (["Hi", "--schema", "none.json"], "Cannot read"),
    ],
)
def test_bad_usage_is_a_failure_with_exit_code_2(agent, args, cause):
    code, output, requests = ask(agent, [], *args)
    assert (code, output.keys(), output["status"], requests) == (2, {"status", "reason"}, "failed", [])
    assert cause in output["reason"]


def test_an_unknown_agent_is_a_failure():
    code, output, _ = ask("Startr", [], "Hi")
    assert (code, output.keys()) == (1, {"status", "reason"})
    assert "Did you mean 'Starter'?" in output["reason"]


def test_a_stream_that_breaks_off_gives_no_content_but_reports_the_calls(agent):
    broken = stream(delta({"content": "The total is"}), {"error": {"message": "engine stopped"}}, finish=None)
    code, output, _ = ask(agent, [call("exists_file", name="a.txt"), broken], "Hi")
    assert (code, output["status"], len(output["calls"])) == (1, "failed", 1)
    assert "engine stopped" in output["reason"] and "content" not in output


def test_an_endless_loop_exits_with_1(agent):
    code, output, _ = ask(agent, lambda request: call("exists_file", name="a.txt"), "Hi")
    assert (code, "content" in output) == (1, False)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_session_goes_on_after_its_command_is_stopped(agent, name):
    waiting, over = threading.Event(), threading.Event()

    def stall(request):
        waiting.set()
        over.wait(60)
        return DONE

    with ScriptedModel([call("exists_file", name="a.txt"), stall]) as server:
        command = [AXIOM, "--ask", agent, "One", "--session", "s", "--base-url", server.url]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
            assert waiting.wait(60)
            process.send_signal(getattr(signal, name))
            printed = process.communicate(timeout=60)[0]
        over.set()
    if name != "SIGKILL":
        output = json.loads(printed)
        assert (process.returncode, output["status"], len(output["calls"])) == (130, "failed", 1)
    code, _, [request] = ask(agent, [DONE], "Two", "--session", "s")
    assert (code, rejection(request["messages"]), len(request["messages"])) == (0, None, 5)


def test_a_bug_in_axiom_still_gives_one_object(monkeypatch, capsys):
    monkeypatch.setattr(signal, "signal", lambda *args: None)
    monkeypatch.setattr("axiom.library.agent.load", lambda *args, **options: print("stray") or 1 / 0)
    assert verb.main(["Starter", "Hi"]) == 1
    assert "ZeroDivisionError" in json.loads(capsys.readouterr().out)["reason"]


def test_a_prompt_that_is_not_utf_8_is_refused():
    done = subprocess.run(
        [AXIOM, "--ask", "Starter", "-"], input=b"caf\xe9", capture_output=True, env=os.environ
    )
    assert (done.returncode, "not UTF-8" in json.loads(done.stdout)["reason"]) == (2, True)
