"""`axiom TOOL`, `axiom AGENT/SKILL`, `--help` and `create_app`."""

import json

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from axiom import create_app
from axiom.agents.manifest import Argument
from axiom.agents.tools import Signature
from axiom.cli import run_words
from axiom.cli.words import parse
from axiom.errors import UsageError
from tests import providers
from tests.helpers import axiom, skill, write_agent
from tests.platforms import confinement
from tests.providers import write_provider

site = providers.site


@pytest.fixture
def run(site, capsys):
    """The command line in this process, where the sandbox has already started."""

    def run(*words):
        return run_words(list(map(str, words))), *capsys.readouterr()

    return run


def test_the_command_prints_text_or_data(site):
    assert axiom("count", "a.txt").stdout == "4 words\n"
    assert json.loads(axiom("count", "--minimum=5", "a.txt", "--json-output").stdout) == {"count": 2}


def test_a_failure_goes_to_stderr(run):
    assert run("lint", "teh end") == (1, "", "It has mistakes.\nWrite 'the'.\n")
    code, out, _ = run("lint", "teh end", "--json-output")
    assert (code, json.loads(out)) == (1, {"wrong": ["teh"]})


def test_values_arrive_as_annotated(run):
    words = ["-3", "2", "--loud", "--names", '["x"]', "--extra", '{"k": 1}', "--mode", "b", "--colour=blue"]
    words += ["--where", "p", "--either", '["y"]', "--depth", "null", "--pair", "[1, 2]", "--later", "7"]
    got = json.loads(run("kinds", *words, "--cwd", "mine")[1])
    assert got.pop("where").endswith("Path('p')")
    assert got == {
        "first": "-3",
        "ratio": "2.0",
        "loud": "True",
        "names": "['x']",
        "extra": "{'k': 1}",
        "mode": "'b'",
        "colour": "<Colour.BLUE: 'blue'>",
        "either": "['y']",
        "depth": "None",
        "pair": "(1, 2)",
        "later": "7",
        "cwd": "'mine'",
    }
    got = json.loads(run("kinds", "1", "--either", "12", "--loud", "false", "--later", "1.10")[1])
    assert [got[name] for name in ("either", "loud", "later", "depth")] == ["'12'", "False", "'1.10'", "1"]
    assert "Bad argument 'extra'" in run("kinds", "1", "--extra", '{"k": "x"}')[2]


def test_keyword_arguments(run):
    assert json.loads(run("anything", "--a-b", "1", "--c=x")[1]) == {"a_b": 1, "c": "x"}
    assert json.loads(run("documented", '{"a": 1}')[1]) == {"token": '{"a": 1}'}
    assert run("documented", "--other", "x")[0] == 2


def test_bad_usage_names_the_cause(run):
    for line, said in {
        "count": "'file' is required",
        "count a.txt many": "must be a whole number",
        "count a.txt --minimun 2": "Did you mean '--minimum'?",
        "count a.txt 1 2": "No argument is left for '2'",
        "count --file": "--file needs a value",
        "count --file a --file b": "given twice",
        "count a.txt --grant all": "is not a grant",
        "cuont": "Did you mean 'count'?",
        "run": "'axiom --run'",
        "Starter": "'axiom Starter/SKILL'",
        "Starter/": "names no skill",
        "Starter/read-fil": "Did you mean 'read-file'?",
    }.items():
        code, out, error = run(*line.split())
        assert (code, out) == (2, "") and said in error, line


def test_help_comes_from_the_signature(run):
    shown = " ".join(run("count", "--help")[1].split())
    assert "axiom count [OPTIONS] FILE [MINIMUM] Count the words in a file." in shown
    assert "--minimum INTEGER The shortest word that counts. [default: 1]" in shown
    shown = run("kinds", "-h")[1]
    assert all(part in shown for part in ("[red|blue]", "--no-loud", "Not the workspace.", "--axiom-cwd"))


@confinement
def test_a_tool_has_the_policy_of_a_confirmed_skill(run, workspace, tmp_path, monkeypatch):
    outside = tmp_path / "outside"
    outside.mkdir()
    monkeypatch.setenv("CANARY", "yellow")
    assert run("save", "b.txt")[0] == 0 and (workspace / "b.txt").exists()
    code, _, error = run("save", outside / "b.txt")
    assert code == 1 and "--grant" in error and not (outside / "b.txt").exists()
    assert run("save", outside / "b.txt", "--grant", f"write={outside}")[0] == 0
    assert run("save", "c.txt", "--cwd", outside)[0] == 0 and (outside / "c.txt").exists()
    assert run("variable", "CANARY")[1] == "unset\n"
    assert run("variable", "CANARY", "--grant", "env=CANARY")[1] == "yellow\n"


def test_a_provider_that_needs_a_variable_to_load(run, site, home, monkeypatch):
    code = "import os\ndef token(value=os.environ['CANARY']): return value"
    write_provider(site, "needy", code, {"token": "needy:token"})
    monkeypatch.setenv("CANARY", "yellow")
    assert "KeyError: 'CANARY'" in run("token")[2]
    assert run("token", "--grant", "env=CANARY") == (0, "yellow\n", "")
    assert not any(b"yellow" in file.read_bytes() for file in home.rglob("*.json"))


def test_a_skill_of_an_agent(run, tmp_path):
    code = "def add(a, b):\n    print('adding')\n    return a + b"
    entry = skill("add", {"a": "int", "b": "int"}, permissions={"env": ["X"]})
    folder = write_agent(tmp_path / "Sums", code, {"add": entry})
    assert "--b INTEGER" in run(f"{folder}/add", "--help")[1]
    assert "--trust" in run(f"{folder}/add", 1, 2)[2]
    code, out, error = run(f"{folder}/add", "--a", 1, 2, "--trust")
    assert (code, json.loads(out)) == (0, {"result": 3}) and "adding" in error


def test_no_provider_hurts_another_or_shadows_a_verb(site):
    entries = {"boom": "bad:boom", "who": "bad:who", "--version": "bad:x", "Starter/read-file": "bad:x"}
    write_provider(site, "bad", "open('imported', 'w')", entries)
    listed = axiom("--help").stdout
    assert "Tools from bad:\n  boom  who (published twice)\n" in listed and "count" in listed
    assert axiom("--version").returncode == 0
    assert axiom("count", "a.txt").returncode == 0
    assert "published by bad and sample" in axiom("who").stderr
    done = axiom("boom")
    assert done.returncode == 1 and "could not be loaded" in done.stderr and "Traceback" not in done.stderr


def test_create_app_describes_every_tool(site):
    write_provider(site, "bad", "import os; os._exit(3)", {"boom": "bad:boom"})
    app = create_app()
    assert [(each.name, each.required) for each in app.commands["count"].params[:2]] == [
        ("file", True),
        ("minimum", False),
    ]
    assert "--compile" in app.commands and "exited with code 3" in app.problems["boom"]
    assert CliRunner().invoke(app, ["count", "a.txt"]).output == "4 words\n"
    assert CliRunner().invoke(app.commands["lint"], ["teh"]).exit_code == 1


TWO = Signature(args=[Argument("text", "<string>"), Argument("unconfined", "<bool>", required=False)])


@given(st.text() | st.sampled_from(["--", "--help", "--grant", "-h", "null", "--axiom-unconfined"]))
def test_any_text_can_be_given_and_is_never_an_option(text):
    for words in (["--text", text], [f"--text={text}"], ["--", text]):
        assert parse(TWO, words) == ({"text": text}, {"grant": []})


@given(
    st.lists(st.sampled_from(["--text", "--unconfined", "--no-unconfined", "--", "-", "true", "--x=", ""]))
)
def test_a_tools_own_option_never_reaches_axiom(words):
    try:
        _, own = parse(TWO, words)
    except UsageError:
        return
    assert own == {"grant": []}
