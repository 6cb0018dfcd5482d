import contextlib
import copy
import json
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axiom.agents.conform import conform
from axiom.agents.document import Document
from axiom.agents.problems import InvalidAgent
from tests.agents.bundles import ADD, Person, adder, examined, put, refusal, store_as
from tests.helpers import skill, write_agent

ROOT = Path(__file__).parents[2]


def rewrite(folder, change):
    changed = change((folder / ".agent.json").read_text(encoding="utf-8"))
    return put(folder, {".agent.json": changed})


def swap(old, new):
    def change(text):
        assert old in text
        return text.replace(old, new, 1)

    return change


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.encode("utf-16"),
        swap("behaviour", "behavior"),
        swap("<int>", "INT"),
        swap("<int>", " <Int> "),
        swap('"local"', '"Local"'),
        swap("skills.py", "skills"),
        swap("skills.py", ".\\\\Skills.py"),
        swap('"desc"', '"permissions": null, "desc"'),
    ],
)
def test_other_spellings_mean_the_same(tmp_path, change):
    folder = adder(tmp_path / "a")
    expected = examined(folder)[0]
    assert examined(rewrite(folder, change))[0] == expected


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"local"', '"local",', ":6: JSON allows no trailing comma"),
        ('"v1",', '"v1", // first', ":3: JSON allows no comments"),
        ('"v1"', "\u201cv1\u201d", ":3: JSON needs straight double quotes"),
        ('"v1",', '"v1"', ":4: A comma or a closing bracket is missing"),
        ('"v1"', "None", ":3: JSON spells None as null"),
        ('"v1"', '"C:\\dir"', ":3: A backslash"),
        ('"v1"', "NaN", ":3: 'NaN' is not a number"),
        ('"v1"', "9" * 5000, "is not a number"),
        ('"v1"', '"\\ud800"', ":3: A \\u escape"),
        ('"v1"', "[" * 40 + "]" * 40, "nested more than 32 deep"),
        ('"v1"', "[" * 200_000, "nested more than 32 deep"),
        ('"v1"', '"v\\u001b[2J"', ":3: version: Write one line"),
        ('"v1",', '"v1",\n"n\\u0061me": "b",', ":4: The key 'name' is also on line 2"),
        ('"v1",', '"v1", "behavior": {},', ":3: behavior: There is also a 'behaviour'"),
        ('"version": "v1",', "", ":1: version: This key is missing"),
        ('"local"', '"openai"', ":6: model.provider: Unknown value 'openai'"),
        ('"provider": "local"', '"temperature": 3', "model.temperature: 3 is out of range"),
        ("test-model", "http://localhost/m", "cannot name a URL or a file"),
        ("test-model", "models/m.gguf", "cannot name a URL or a file"),
        ("<int>", "<str>", "args[0].type: Unknown value '<str>'. Did you mean '<string>'?"),
        ('"<int>"', '"<int>", "choices": ["1"]', "Each choice must be a <int>"),
        ("skills.py", "../skills.py", "leaves the bundle"),
        ("skills.py", "C:\\\\skills.py", "leaves the bundle"),
        ('"module": "skills.py"', '"tool": "t"', "function-name: A skill that names a 'tool'"),
        ('"add": {', '"a/dd": {', "A skill's name"),
        ('"desc"', '"permissions": {"network": ["https://a.example/"]}, "desc"', "one host name alone"),
        ('"desc"', '"permissions": {"subprocess": "yes"}, "desc"', "Expected true or false, not 'yes'"),
        ('"desc"', '"limits": {"timeout": 0}, "desc"', "limits.timeout: 0 is out of range"),
    ],
    ids=lambda value: value[:30],
)
def test_one_mistake_gets_one_message(tmp_path, old, new, message):
    text = refusal(rewrite(adder(tmp_path / "a"), swap(old, new)))
    assert message in text and "\n" not in text


def test_every_mistake_is_reported_in_one_run_with_its_line(tmp_path):
    skills = {
        "key": {
            "module": "skills.py",
            "functon-name": "add",
            "args": skill("", {"a": "int", "b": "itn"})["args"],
        },
        "module": skill("add", module="skils.py"),
        "function": skill("ad"),
        "arguments": skill("add", {"a": "int", "c": "int", "api": "string"}),
        "short": skill("add", {"a": "int"}),
        "syntax": skill("f", module="other.py"),
    }
    folder = write_agent(tmp_path / "a", ADD, skills, safe=["shrt"], dependencies=["-e ."])
    put(folder, {"other.py": "import helper\n", "helper.py": "\n\nreturn 1\n", "unused.py": "print 'old'"})
    written = (folder / ".agent.json").read_text(encoding="utf-8").splitlines()
    with pytest.raises(InvalidAgent) as caught:
        examined(folder)
    *in_manifest, in_code = caught.value.problems
    expected = [
        ("functon-name", "Did you mean 'function-name'?"),
        ("<itn>", "Did you mean '<int>'?"),
        ("skils.py", "Did you mean 'skills.py'?"),
        ('"ad"', "Did you mean 'add'?"),
        ('"c"', "add() has no parameter 'c'"),
        ('"api"', "Axiom itself passes 'api'"),
        ('"args"', 'Add {"name": "b", "type": "<int>"}'),
        ('"function-name": "f"', "other.py has no function 'f'"),
        ("shrt", "Did you mean 'short'?"),
        ("-e .", "installer option"),
    ]
    for problem, (on_line, fix) in zip(in_manifest, expected, strict=True):
        assert on_line in written[problem.line - 1] and fix in problem.text
    assert str(in_code).startswith("helper.py:3: Syntax error: 'return' outside function")


@pytest.mark.parametrize(
    "code",
    [
        "async def add(a, b, api, scale=1): ...",
        "def add(**numbers): ...",
        "try:\n    def add(*, a, b): ...\nfinally: ...",
        "from lib.sums import plus as add",
        "from lib.sums import *",
        "import operator\nadd = lambda a, b: a + b",
        "def inject(f): return f\n@inject\ndef add(connection, a, b): ...",
        "\ufeffdef add(a, b):\r\n    return '\\d'\r\n",
    ],
)
def test_functions_as_people_define_them_are_accepted(tmp_path, code):
    folder = put(adder(tmp_path / "a", code), {"lib/sums.py": "def plus(a, b): ..."})
    assert examined(folder)[0].skills["add"].function_name == "add"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def add(a, /, b): ...", "delete the '/'"),
        ("from sums import add", "add() needs 'c'"),
        ("class Sums:\n    def add(self, a, b): ...", "has no function 'add'"),
        ("if __name__ == '__main__':\n    def add(a, b): ...", "has no function 'add'"),
        ("def add(a, b): ...".encode("utf-16"), "Save the file as UTF-8"),
        (b"def add(a, b):\n    return '\xe9'", "skills.py:2: Syntax error"),
        ("x = 1" + " + x" * 50_000, "nested too deeply"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_code_that_cannot_serve_is_refused(tmp_path, code, message):
    assert message in refusal(
        put(adder(tmp_path / "a"), {"skills.py": code, "sums.py": "def add(a, b, c): ..."})
    )


def test_a_type_that_differs_from_the_annotation_is_a_warning(tmp_path):
    user = Person()
    store_as("A", adder(tmp_path / "a", "def add(a: str, b: float): ..."), user)
    assert len(user.notices) == 1 and "expects <string> for 'a', but will get <int>" in user.notices[0]


def test_an_installed_tool_needs_no_code(tmp_path):
    assert examined(write_agent(tmp_path / "a", "", {"t": {"tool": "t"}}))[0].skills["t"].tool == "t"


def test_no_code_runs_while_compiling(tmp_path):
    canary = tmp_path / "canary"
    store_as("A", adder(tmp_path / "a", f"open({str(canary)!r}, 'w')\n{ADD}"))
    assert not canary.exists()


scalars = st.none() | st.booleans() | st.integers(-9, 10**7) | st.floats(-1, 1e9) | st.text(max_size=6)
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6
)
FULL = {
    "name": "a",
    "version": "1",
    "model": {"name": "m", "provider": "local", "temperature": 0, "max-steps": 3},
    "behaviour": {
        "skills": {
            "s": skill("f", {"a": "list"}, permissions={"network": ["a"], "read": ["."]}, limits={"cpu": 1})
        },
        "spec": ["x"],
    },
    "safe": ["s"],
}
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "schemas/agent.schema.json").read_bytes()))


def places(value, place=()):
    yield place
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*place, key))


@given(values, st.booleans())
def test_every_value_of_any_json_has_its_line(value, ascii_only):
    text = json.dumps(value, indent=1, ensure_ascii=ascii_only)
    document = Document(text, "f")
    assert list(document.lines) == list(places(value)) and not document.problems
    opening = [n for n, line in enumerate(text.split("\n"), 1) if line.lstrip(" ")[0] not in "]}"]
    assert list(document.lines.values()) == opening


@given(st.text('{}[]",:\\ \n\tantrue01-.', max_size=20))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(InvalidAgent):
        assert Document(text, "f").value == json.loads(text)


@given(st.sampled_from(list(places(FULL))[1:]), values)
def test_a_wrong_value_is_reported_where_it_is(place, value):
    manifest = holder = copy.deepcopy(FULL)
    for step in place[:-1]:
        holder = holder[step]
    holder[place[-1]] = value
    document = Document(json.dumps(manifest), "f")
    conform(document)
    assert all(problem.text.startswith((place[0], "safe")) for problem in document.problems)
    is_lenient = value is None or place in (("version",), ("behaviour", "spec"))
    assert document.problems or is_lenient or SCHEMA.is_valid(manifest)


def test_the_schemas_match_the_types():
    SCHEMA.validate(FULL)
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/schemas", "--check"], capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
