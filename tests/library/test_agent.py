"""`axiom.open_agent`, as a program uses it."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import axiom
from axiom.harness.scripted import ScriptedModel, call, say
from tests.helpers import skill, write_agent

CODE = """
    calls = 0

    def read(name):
        with open(name, encoding="utf-8") as file:
            return {"status": "complete", "content": file.read()}

    def count():
        global calls
        calls += 1
        return calls
"""
SKILLS = {"read": skill("read", {"name": "string"}), "count": skill("count")}


@pytest.fixture
def folder(tmp_path, workspace):
    (workspace / "a.txt").write_text("alpha")
    return write_agent(tmp_path / "Reader", CODE, SKILLS, model={"name": "test-model", "check-calls": False})


def reads_then_repeats(request):
    last = request["messages"][-1]
    return call("read", name=last["content"]) if last["role"] == "user" else say(f"Got {last['content']}")


def test_call_gives_a_tool_result_from_a_warm_or_a_fresh_worker(folder):
    with axiom.open_agent(folder) as agent:
        assert agent.call("read", {"name": "a.txt"}).text == "alpha"
        assert [agent.call("count", fresh=fresh).data["result"] for fresh in (False, False, True)] == [
            1,
            2,
            1,
        ]
        assert "'name' is required" in agent.call("read").error
    with pytest.raises(axiom.AxiomError, match="closed"):
        agent.call("count")


def test_call_never_loads_the_model_layer(folder):
    program = (
        "import axiom, sys\n"
        "with axiom.open_agent(sys.argv[1]) as agent: assert agent.call('count').success\n"
        "print([name for name in sys.modules if name.startswith(('httpx', 'axiom.models'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", program, folder], text=True).strip() == "[]"


def test_ask_denies_a_call_unless_it_is_approved_and_remembers_nothing(folder):
    with ScriptedModel(reads_then_repeats) as server, axiom.open_agent(folder, base_url=server.url) as agent:
        assert agent.ask("a.txt").calls[0]["status"] == "denied"
        answer = agent.ask("a.txt", approve=lambda call: call.args == {"name": "a.txt"})
    assert (answer.status, answer.steps) == ("complete", 1)
    assert "alpha" in answer.content and answer["content"] == answer.content
    assert len(server.requests[2]["messages"]) == 1


def test_a_session_is_remembered_across_openings(folder):
    with ScriptedModel([say("One."), say("Two.")]) as server:
        for prompt in ("First", "Second"):
            with axiom.open_agent(folder, base_url=server.url, session="notes") as agent:
                agent.ask(prompt)
    assert [each["content"] for each in server.requests[1]["messages"]] == ["First", "One.", "Second"]


@pytest.mark.parametrize("session", [None, "shared"])
def test_threads_get_their_own_answers(folder, workspace, session):
    for n in range(8):
        (workspace / f"{n}.txt").write_text(f"text {n}")
    with (
        ScriptedModel(reads_then_repeats) as server,
        axiom.open_agent(folder, base_url=server.url, session=session) as agent,
        ThreadPoolExecutor(4) as pool,
    ):
        answers = list(pool.map(lambda n: agent.ask(f"{n}.txt", approve=bool), range(8)))
    assert all(f"text {n}" in answer.content for n, answer in enumerate(answers))


def test_it_raises_where_the_command_line_would_ask(tmp_path, workspace):
    folder = write_agent(tmp_path / "Wide", CODE, {"count": skill("count", permissions={"env": ["TERM"]})})
    with pytest.raises(axiom.AxiomError, match="trust"):
        axiom.open_agent(folder)
    with axiom.open_agent(folder, trust=True) as agent:
        assert agent.call("count").success
