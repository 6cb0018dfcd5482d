"""The manual's examples run, and its links and commands exist."""

import json
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import msgspec
import pytest

from axiom.agents.manifest import Manifest
from axiom.cli.verbs import VERBS
from axiom.harness.cases import Cases
from axiom.harness.scripted import ScriptedModel, call, say
from tests.helpers import axiom, skill, write_agent

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
confined = pytest.mark.skipif(sys.platform != "linux", reason="the examples use --undo, --vet or the sandbox")


def blocks(page, *languages):
    found = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S)
    return [text for language, text in found if language in languages]


def commands(block):
    lines = (line.removeprefix("$ ") for line in block.splitlines())
    return [
        shlex.split(line, comments=True)[1:] for line in lines if line.startswith(("axiom ", "./install "))
    ]


def calling(name, /, **args):
    """A model that makes one call and then reports its result."""

    def reply(request):
        last = request["messages"][-1]
        if request.get("logprobs"):
            return say("yes")
        return say(f"It gave {last['content']}.") if last["role"] == "tool" else call(name, **args)

    return ScriptedModel(reply)


def python(*args):
    done = subprocess.run([sys.executable, *args], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_command_reference_is_current():
    python(ROOT / "scripts" / "reference", "--check")


@pages
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pages
def test_commands_use_only_real_verbs_and_options(page):
    helps = {text.split()[2]: text for text in blocks("docs/commands.md", "text")}
    verbs = {flag: verb.flags[0] for verb in VERBS for flag in verb.flags}
    for first, *rest in (words for block in blocks(page, "sh", "console") for words in commands(block)):
        # --test passes other options to pytest, and a tool has its own.
        if first.startswith("-") and verbs[first] != "--test":
            for option in (word for word in rest if word.startswith("--")):
                assert f" {option} " in helps[verbs[first]], (first, option)


@pages
def test_manifests_and_cases_are_valid(page):
    for text in blocks(page, "json"):
        value = json.loads(text if text.startswith(("{", "[")) else f"{{{text}}}")
        if "behaviour" in value:
            msgspec.convert(value, Manifest)
        elif {"cases", "skill", "ask"} & set(value) and "status" not in value:
            msgspec.convert(value if "cases" in value else {"cases": [value]}, Cases)


@confined
def test_the_readme_makes_an_agent(workspace):
    (workspace / "tools.py").write_text(blocks("README.md", "python")[0])
    with calling("count_words", path="notes.txt") as model:
        runs = [
            axiom(*words, env={"AXIOM_BASE_URL": model.url})
            for words in commands(blocks("README.md", "sh")[1])
        ]
    assert [run.returncode for run in runs] == [0] * 5, [run.stderr + run.stdout for run in runs]
    assert json.loads(runs[2].stdout)["content"] == "It gave 2."
    assert not (workspace / "notes.txt").exists()


@confined
def test_the_library_example(workspace, monkeypatch):
    code = (
        "import os\ndef read(name): return open(name).read()\ndef exists(name): return os.path.exists(name)"
    )
    skills = {
        "read-file": skill("read", {"name": "string"}),
        "exists-file": skill("exists", {"name": "string"}),
    }
    assert axiom("-c", "MyAgent", write_agent(workspace / "MyAgent", code, skills)).returncode == 0
    (workspace / "a.txt").write_text("blue")
    with calling("read_file", name="a.txt") as model:
        monkeypatch.setenv("AXIOM_BASE_URL", model.url)
        printed = python("-c", blocks("docs/ask.md", "python")[0])
    assert "blue" in printed and "True {'result': True}" in printed


@confined
def test_the_testing_examples(workspace):
    assert axiom("--export", "Starter").returncode == 0
    python("-m", "zipfile", "-e", "Starter.zip", ".")
    folder = next(workspace.rglob(".agent.json")).parent
    first, _, scripted, _ = map(json.loads, blocks("docs/testing.md", "json"))
    (folder / "cases.json").write_text(json.dumps({"cases": [*first["cases"][1:], scripted]}))
    (folder / "test_it.py").write_text(blocks("docs/testing.md", "python")[0])
    assert "5 passed" in python("-m", "pytest", "-q", folder)


@confined
def test_the_provider_example(workspace, tmp_path, monkeypatch):
    provider, node, graph, _, override = blocks("docs/tools.md", "python")
    # What installing it would write, without building a wheel.
    site = tmp_path / "site"
    (metadata := site / "word_tools-0.1.0.dist-info").mkdir(parents=True)
    (site / "word_tools.py").write_text(provider)
    entries = tomllib.loads(blocks("docs/tools.md", "toml")[0])["project"]["entry-points"]["axm.tools"]
    (metadata / "entry_points.txt").write_text(
        "[axm.tools]\n" + "".join(f"{k} = {v}\n" for k, v in entries.items())
    )
    (metadata / "METADATA").write_text("Name: word-tools\nVersion: 0.1.0\n")
    (metadata / "RECORD").write_text("word_tools.py,,\n")
    monkeypatch.setenv("PYTHONPATH", str(site))
    (workspace / "notes.txt").write_text("a few short words\n")
    (workspace / "Counter").mkdir()
    (workspace / "Counter/.agent.json").write_text(blocks("docs/tools.md", "json")[0])
    _, as_command, as_skill, *_ = map(commands, blocks("docs/tools.md", "sh"))
    with calling("count_words", file="notes.txt") as model:
        printed = [axiom(*words, env={"AXIOM_BASE_URL": model.url}).stdout for words in as_command + as_skill]
    assert (printed[0], json.loads(printed[1])) == ("4 words\n", {"count": 2})
    assert "4 words" in json.loads(printed[3])["content"]
    # An expression with a comment after it must give what the comment says.
    checked, count = re.subn(
        r"^( *)(\S.*\))  # (\{.*\})$", r"\1assert \2 == \3", node + graph + override, flags=re.M
    )
    assert count == 3
    python("-c", checked)
