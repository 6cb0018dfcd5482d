import json
import os
from pathlib import Path

import jsonschema
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from axiom.agents.load import inspect
from axiom.errors import AxiomError
from axiom.harness.cases import parts, read_cases
from axiom.harness.differ import differences
from axiom.harness.report import inert
from tests.harness.playing import agent_with

ADD = {"skill": "add", "args": {"a": 1, "b": 2}}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.text("ab\n", max_size=120),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab", max_size=1), inner),
    max_leaves=6,
)


def read(folder):
    with inspect(str(folder)) as agent:
        return read_cases(agent)


def test_every_mistake_is_named_with_its_line(tmp_path):
    mistakes = [
        ({"skill": "ad"}, "Did you mean 'add'?"),
        ({**ADD, "expected": {}}, "Did you mean 'expect'?"),
        ({**ADD, "files": {"../a": ""}}, "'../a' leaves its folder"),
        ({**ADD, "files": {"a\\..\\..\\b": ""}}, "leaves its folder"),
        ({**ADD, "home": {"/a": ""}}, "'/a' leaves its folder"),
        ({**ADD, "files": {"C:a": ""}}, "'C:a' leaves its folder"),
        ({**ADD, "files": {"nul.txt": ""}}, "on every system"),
        ({**ADD, "files": {"a": {"from": "../outside"}}}, "leaves its folder"),
        ({**ADD, "files": {"a": {"from": "none.png"}}}, "has no file 'none.png'"),
        ({**ADD, "files": {"a": 1}}, "Expected text"),
        ({**ADD, "expect": {"files": {"~/../a": ""}}}, "leaves its folder"),
        ({**ADD, "env": {"LD_PRELOAD": "a.so"}}, "how Python starts"),
        ({**ADD, "expect": {"refused": "reading"}}, "Write one of read"),
        ({**ADD, "expect": {"calls": []}}, "Only a conversation"),
        ({**ADD, "api": {"http": [{"url": "example.com"}]}}, "whole address"),
        ({**ADD, "ask": "Hi"}, "has no 'skill'"),
        ({"ask": "Hi", "script": [{}]}, "either 'call' or 'say'"),
        ({"ask": "Hi", "deny": ["add"]}, "safe list"),
        ({"ask": []}, "It is empty"),
        ({}, "Name the 'skill'"),
        ({**ADD, "name": "case 1"}, "Another case is named"),
        ({**ADD, "name": "a" * 201}, "Shorten it"),
    ]
    folder = agent_with(tmp_path / "A", [])
    (folder / "cases.json").write_text(
        '{"cases": [\n' + ",\n".join(json.dumps(c) for c, _ in mistakes) + "]}"
    )
    with pytest.raises(AxiomError) as caught:
        read(folder)
    for problem, (line, (_, words)) in zip(caught.value.problems, enumerate(mistakes, 2), strict=True):
        assert problem.line == line and words in problem.text


@pytest.mark.parametrize(
    "text, words",
    [
        ('{"format": 2, "cases": 1}', "newer than this Axiom"),
        ("[]", "Put the list in an object"),
        ('{"cases": [],}', "trailing comma"),
        ("null", "Expected an object"),
        ('{"cases": [null]}', "Expected an object"),
        ("[" * 100_000, "nested"),
    ],
    ids=lambda text: text[:20],
)
def test_a_file_that_is_not_cases(tmp_path, text, words):
    folder = agent_with(tmp_path / "A", [])
    (folder / "cases.json").write_text(text)
    with pytest.raises(AxiomError, match=words):
        read(folder)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_saves_it(tmp_path, encoding):
    folder = agent_with(tmp_path / "A", [])
    text = json.dumps({"cases": [{**ADD, "name": "café\xa0au\nlait"}]}, indent=1, ensure_ascii=False)
    (folder / "cases.json").write_text(text, encoding=encoding, newline="\r\n")
    assert [case.name for case in read(folder)] == ["café au lait"]


def test_the_schema_accepts_starters_cases_and_no_unknown_key():
    schema = json.loads((Path(__file__).parents[2] / "schemas/cases.schema.json").read_bytes())
    with inspect("Starter") as agent:
        jsonschema.validate(json.loads(Path(agent.snapshot, "cases.json").read_bytes()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"cases": [{**ADD, "expected": {}}]}, schema)


@given(st.text("a./\\~: C", max_size=8))
def test_no_accepted_path_leaves_its_folder(path):
    try:
        names = parts(path)
    except ValueError:
        return
    root = os.path.abspath("root")
    assert os.path.abspath(os.path.join(root, *names)).startswith(root + os.sep)


@given(VALUES, VALUES)
def test_values_differ_just_when_their_json_does(one, other):
    same = json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
    assert same == (not differences("result", one, other))
    assert not differences("result", {"a": [one]}, {"a": [other, one], "b": other}, subset=True)


@given(st.lists(st.sampled_from([*": :: # ## #[ vso [".split(), *" \n\r\x1b\x85\xa0\u200b"])))
@example(["#\u200b#[\n\u200b:\u200b:"])
def test_inert_text_holds_no_command(pieces):
    text = inert("".join(pieces)).replace("\u200b", "")
    assert not any(line.strip().startswith("::") for line in text.splitlines())
    assert not any(command in text for command in ("##[", "##vso[", "\x1b", "\r"))
