import json

import pytest

from axiom.errors import UsageError
from axiom.harness.scripted import ScriptedModel, call, error, say
from tests.harness.playing import agent_with, check, play
from tests.helpers import axiom

ADD = {"call": "add", "args": {"a": 1, "b": 2}}
WRITE = {"call": "run", "args": {"code": "open('a', 'w').write('x')"}}
SAY = {"say": "It is 3."}


def talk(script, expect=None, **keys):
    return {"ask": "Add 1 and 2.", "script": script, "expect": expect, **keys}


def test_scripts(tmp_path):
    denied = {"calls": [{"skill": "run", "status": "denied"}], "files": {"a": None}}
    table = [
        (talk([ADD, SAY], {"calls": [{"skill": "add", "args": {"a": 1}}], "pattern": "3"}), None),
        (talk([ADD, SAY], {"calls": [{"skill": "add", "args": {"a": 5}}]}), "calls[0].args.a: expected 5"),
        (talk([ADD, SAY], {"calls": []}), "calls: expected 0, got 1"),
        (talk([ADD, SAY], {"result": "It is 4."}), 'got "It is 3."'),
        (talk([{"call": "add"}, SAY], {"calls": ["add"]}), 'expected "complete", got "failed"'),
        (talk([{"call": "run", "args": {"code": "1 / 0"}}, SAY]), "ZeroDivisionError"),
        (talk([WRITE, SAY], {"calls": ["run"], "files": {"a": "x"}}), None),
        (talk([WRITE, SAY], denied, deny=["run"]), None),
        (talk([ADD, SAY, WRITE, {"say": "Saved."}], {"calls": ["add", "run"]}, ask=["Add.", "Save."]), None),
        (talk([ADD]), "The script has no step 2"),
        (talk([SAY, SAY]), "ended after 1 of the script's 2 steps"),
        (talk(None), "no 'script' and no recording"),
    ]
    check(tmp_path / "A", table)


def model(request):
    """It uses the path that one skill returns in its next call, as a real model would."""
    results = [json.loads(each["content"]) for each in request["messages"] if each["role"] == "tool"]
    if request["messages"][-1]["role"] == "user" and len(request["messages"]) > 1:
        return say("yes")
    if not results:
        return call("run", code="result = [os.path.abspath('a.txt'), api.scratch, __file__]")
    if len(results) == 1:
        return call("run", code=f"result = open({results[0][0]!r}).read()")
    return say(f"It says {results[1]}.")


def test_a_recording_replays_offline_until_the_request_changes(tmp_path):
    expect = {"calls": ["run", "run"], "result": "It says blue."}
    case = {"name": "reads", "ask": "What is in a.txt?", "files": {"a.txt": "blue"}, "expect": expect}
    folder = agent_with(tmp_path / "A", [case])
    with ScriptedModel(model) as server:
        done = axiom("--test", folder, "--record", "--base-url", server.url)
    assert done.returncode == 0, done.stdout + done.stderr
    (recording,) = (folder / "recordings").iterdir()
    recorded = recording.read_text(encoding="utf-8")
    assert str(tmp_path.parent) not in recorded
    assert play(folder) == [""]

    with ScriptedModel(lambda request: error("Out of memory", 400)) as server:
        assert "Nothing was recorded" in play(folder, record=True, base_url=server.url)[0]
    assert recording.read_text(encoding="utf-8") == recorded

    for changed, keys, words in [
        ({"files": {"a.txt": "red"}}, {}, 'content: expected "\\"blue\\"", got "\\"red\\""'),
        ({"ask": "And b.txt?"}, {}, 'got "And b.txt?"'),
        ({}, {"desc": "New words"}, 'description: expected "run", got "New words"'),
        ({"ask": [case["ask"], "Thanks"]}, {}, "The recording ends before it"),
    ]:
        (report,) = play(agent_with(folder, [case | changed], **keys))
        assert "no longer matches the recording" in report and words in report

    agent_with(folder, [case])
    recording.write_text(recorded.replace('"format": 1', '"format": 2'), encoding="utf-8")
    assert "newer Axiom" in play(folder)[0]
    recording.write_text(recorded[:100], encoding="utf-8")
    assert "is not a recording" in play(folder)[0]


def test_recording_needs_a_folder():
    with pytest.raises(UsageError, match="agent's folder"):
        play("Starter", record=True)
