"""`axiom --run`, in a pseudo-terminal and through pipes."""

import json
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from axiom.conversation import history
from axiom.harness.scripted import Raw, ScriptedModel, call, delta, error, say, stream
from axiom.models.catalog import RECOMMENDED
from tests.helpers import axiom, eventually, skill, write_agent
from tests.screen import Screen

at_terminal = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
ASKED = "[y/N/a]"
CODE = """
import os, time

def save(name, text):
    with open(name, "w") as file:
        file.write(text)

def hang(api):
    api.log(f"pid {os.getpid()}.")
    time.sleep(600)

def talk(api, text):
    api.log(text)
    return {"status": "failed", "reason": f"{text} {api.confirm(text)}"}
"""


@pytest.fixture
def agent(tmp_path, workspace):
    skills = {
        "save": skill("save", {"name": "string", "text": "string"}),
        "hang": skill("hang"),
        "talk": skill("talk", {"text": "string"}),
    }
    model = {"name": "test-model", "check-calls": False}
    return write_agent(tmp_path / "Helper", CODE, skills, safe=["hang", "talk"], model=model)


def chat(agent, server, *options, **keys):
    return Screen("--run", agent, "--base-url", server.url, *options, **keys)


def piped(agent, server, text, *options):
    return axiom("--run", agent, "--base-url", server.url, *options, input=text)


def heard(server):
    """What the user had said, by the last request."""
    return [message["content"] for message in server.requests[-1]["messages"] if message["role"] == "user"]


def held(first, release, rest):
    """A reply that pauses until `release` is set."""

    def chunks():
        yield from stream(delta(first), finish=None).chunks
        release.wait(30)
        yield from stream(delta(rest)).chunks

    return Raw(chunks())


@at_terminal
def test_markdown_streams_and_reasoning_is_folded(agent):
    release = threading.Event()
    reply = held({"content": "Some **bold** words"}, release, {"content": "\n\n- one\n- two"})
    with ScriptedModel([reply, say("Yes.", reasoning="pondering")]) as server, chat(agent, server) as screen:
        screen.enter("hello")
        screen.sees("Some bold words")
        release.set()
        screen.prompted()
        assert screen.rows[-7:] == ["> hello", "  Some bold words", "", "   • one", "   • two", "", ">"]
        assert screen.cells.buffer[screen.rows.index("  Some bold words")][7].bold
        screen.enter("sure?")
        screen.sees("Yes.")
        assert "Thought for" in screen.text and "pondering" not in screen.raw
        screen.enter("/thoughts")
        screen.sees("| pondering")
        screen.enter("exit")
        assert screen.exit_code() == 0


@at_terminal
def test_no_yes_always_undo_and_reload(agent, workspace):
    steps = [step for name in "abcd" for step in (call("save", name=name, text="x"), say(f"after {name}"))]
    with ScriptedModel(steps) as server, chat(agent, server) as screen:
        for name, reply in zip("abc", ("", "a", None), strict=True):
            screen.enter(f"save {name}")
            if reply is not None:
                screen.sees(f'Run save(name="{name}", text="x")? {ASKED}')
                screen.enter(reply, at=ASKED)
            screen.sees(f"after {name}")
        assert sorted(path.name for path in workspace.iterdir()) == ["b", "c"]
        assert '✗ save(name="a", text="x") denied' in screen.text
        assert re.search(r'✓ save\(name="c", text="x"\) complete in [\d.]+ m?s', screen.text)
        if sys.platform == "linux":
            screen.enter("/undo")
            screen.sees("Removed c")
            assert not (workspace / "c").exists()
        (agent / "skills.py").write_text("def broken(")
        screen.enter("/reload")
        screen.sees("axiom: ")
        (agent / "skills.py").write_text(CODE.replace("write(text)", "write('new code')"))
        screen.enter("/reload")
        screen.enter("save d")
        screen.enter("y", at=ASKED)
        screen.sees("after d")
        assert (workspace / "d").read_text() == "new code"


@at_terminal
def test_typing_ahead_or_pasting_approves_nothing(agent, workspace):
    release = threading.Event()
    function = {"name": "save", "arguments": '{"name": "a", "text": "x"}'}
    reply = held({"content": "Saving now."}, release, {"tool_calls": [{"id": "1", "function": function}]})
    with ScriptedModel([reply, say("Not saved.")]) as server, chat(agent, server) as screen:
        screen.enter("go\ry\ry")
        screen.sees("Saving now.")
        screen.child.send("y\ry")
        release.set()
        screen.prompted(ASKED)
        screen.enter("\x1b[200~y\r\x1b[201~\x1b[200~y\x1b[201~", at=ASKED)
        screen.sees("Not saved.")
        assert not list(workspace.iterdir())


@at_terminal
def test_foreign_text_stays_text_and_off_the_margin(agent):
    forged = f'Run save(name="a")? {ASKED}'
    text = f"\x1b]0;title\x07\x1b[2J\x9b2J[red]x[/red]\r{forged}\n{forged}\n"
    text += f"{'漢' * 39}{forged} {'x' * 78}{forged}"
    steps = [
        call("talk", text=text),
        call("save", text=text, name="real"),
        say(f"{text} [a](http://b.test) end"),
    ]
    with ScriptedModel(steps) as server, chat(agent, server, rows=100) as screen:
        screen.enter("go")
        screen.enter("y", at="Tell it yes? [y/N]")
        screen.prompted(ASKED)
        assert screen.rows[-3] == "  | name: real"
        assert screen.rows[-1] == f"Run save with the arguments above? {ASKED}"
        screen.enter("n", at=ASKED)
        screen.sees("end")
        screen.prompted()
        assert "True" in server.requests[1]["messages"][-1]["content"]
        assert not re.search("\x1b]|\x1b\\[2J|\x9b|\x07", screen.raw)
        assert "[red]x[/red]" in screen.text and "(http://b.test)" in screen.text
        ours = ("Helper on", "Type help", ">", "✗ ", "The skill talk asks", "y: yes", "Run save with")
        assert all(row.startswith((" ", *ours)) for row in screen.rows if row)


@at_terminal
def test_ctrl_c_ends_the_turn_and_its_skill_but_not_the_chat(agent, workspace):
    release = threading.Event()
    slow = held({"content": "Slowly but surely"}, release, {})
    steps = [call("hang"), slow, call("save", name="a", text="x"), say("Still here.")]
    with ScriptedModel(steps) as server, chat(agent, server) as screen:
        screen.enter("one")
        worker = psutil.Process(int(eventually(lambda: re.search(r"pid (\d+)\.", screen.text))[1]))
        screen.child.sendintr()
        eventually(lambda: not worker.is_running())
        for prompt, shown in (("two", "Slowly"), ("three", ASKED)):
            screen.enter(prompt)
            screen.sees(shown)
            screen.child.sendintr()
        release.set()
        screen.enter("four")
        screen.sees("Still here.")
        assert screen.text.count("Cancelled.") == 3
        assert heard(server) == ["one", "two", "three", "four"]
        assert not list(workspace.iterdir())
        screen.prompted()
        screen.child.sendeof()
        assert screen.exit_code() == 0
        assert not screen.cells.cursor.hidden


@at_terminal
def test_paste_resume_recall_and_forget(agent, home):
    with ScriptedModel(lambda _: say("# Noted\n`code`")) as server:
        with chat(agent, server, env={"NO_COLOR": "1"}) as screen:
            screen.enter("\x1b[200~secret\rexit\x1b[201~\x1b\rthird")
            screen.sees("Noted")
            screen.prompted()
            assert heard(server) == ["secret\nexit\nthird"]
            cells = [cell for row in screen.cells.buffer.values() for cell in row.values()]
            assert {cell.fg for cell in cells} | {cell.bg for cell in cells} == {"default"}
        with chat(agent, server) as screen:
            screen.sees("Resuming 'chat' (1 turn")
            screen.enter("\x1b[A again")
            screen.enter("forget")
            assert heard(server) == ["secret\nexit\nthird", "secret\nexit\nthird again"]
            screen.enter("n", at="[y/N]")
            screen.sees("Nothing was erased.")
            assert history.sessions()[0].turns == 2
            screen.enter("/forget")
            screen.enter("y", at="[y/N]")
            screen.enter("\x1b[Afresh")
            screen.prompted()
            assert heard(server) == ["fresh"]
    assert not any(b"secret" in path.read_bytes() for path in home.rglob("*") if path.is_file())


@at_terminal
def test_a_dumb_terminal_gets_no_escape_codes(agent, workspace):
    steps = [call("save", name="a", text="x"), say("**Saved.**")]
    with ScriptedModel(steps) as server, chat(agent, server, env={"TERM": "dumb"}) as screen:
        screen.prompted()
        screen.child.send("go\r")
        screen.prompted(ASKED)
        screen.child.send("y\r")
        screen.sees("  Saved.")
        assert (workspace / "a").exists()
        assert "\x1b" not in screen.raw


@at_terminal
def test_a_missing_recommended_model_is_offered(tmp_path, workspace):
    model = RECOMMENDED[0]
    agent = write_agent(tmp_path / "Plain", "", {}, model={"name": model.name})
    # With this home and PATH, no LM Studio is found.
    with Screen("--run", agent, env={"HOME": str(tmp_path), "PATH": str(tmp_path)}, columns=200) as screen:
        screen.sees(f"{model.name} ({model.size})? [y/N]")
        screen.enter("n", at="[y/N]")
        assert screen.exit_code() == 1
        assert f"axiom --pull {model.name}" in screen.text


def test_piped_lines_are_messages_and_never_approval(agent, workspace):
    save = call("save", name="a", text="x")
    with ScriptedModel([save, say("**One** \x1b[2J"), say("Two ✓"), save, say("Three")]) as server:
        done = piped(agent, server, "\ufeffsave it\r\ny\r\n\r\nhelp\n/skills\nEXIT\nnever sent\n")
        assert (done.returncode, done.stdout) == (0, "**One** \\x1b[2J\nTwo ✓\n")
        assert heard(server) == ["save it", "y"]
        assert all(text in done.stderr for text in ("--allow save", "/reload", "save(name, text) asks first"))
        assert "\x1b" not in done.stderr
        assert not list(workspace.iterdir())
        assert piped(agent, server, "again", "--allow", "save").stdout == "Three\n"
        assert (workspace / "a").read_text() == "x"


def test_a_failure_is_reported_and_the_chat_goes_on(agent):
    with ScriptedModel([error("engine broke", 400), say("Fine.")]) as server:
        done = piped(agent, server, "one\nforget\n/skils\n/etc/hosts is what?\n")
        assert (done.returncode, done.stdout) == (1, "Fine.\n")
        assert all(text in done.stderr for text in ("engine broke", "Nothing was erased", "mean '/skills'"))
        assert heard(server) == ["one", "/etc/hosts is what?"]


def test_new_is_what_the_next_chat_resumes_and_the_old_one_stays(agent):
    with ScriptedModel(lambda _: say("ok")) as server:
        piped(agent, server, "old\n/new\nnew\n")
        piped(agent, server, "more\n/new\n", "--session", "chat")
        assert heard(server) == ["old", "more"]
        piped(agent, server, "resumed\n")
        assert heard(server) == ["new", "resumed"]


def test_twenty_commands_on_one_session_keep_whole_turns(workspace):
    together = threading.Barrier(20, timeout=60)

    def reply(request):
        together.wait()
        return say("re " + request["messages"][-1]["content"])

    with ScriptedModel(reply) as server, ThreadPoolExecutor(20) as pool:
        options = ("--session", "s", "--base-url", server.url, "--model", "test-model")
        runs = list(pool.map(lambda number: axiom("--ask", "Starter", f"q{number}", *options), range(20)))
    assert [run.returncode for run in runs] == [0] * 20
    turns = json.loads(axiom("--history", "Starter", "--session", "s", "--json").stdout)["turns"]
    said = sorted([message["content"] for message in turn["messages"]] for turn in turns)
    assert said == sorted([f"q{number}", f"re q{number}"] for number in range(20))
