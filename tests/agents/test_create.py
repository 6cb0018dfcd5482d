import json
import runpy

import msgspec
import pytest

from axiom.agents import create
from axiom.agents.derive import propose
from axiom.agents.first_case import first_case
from axiom.errors import AxiomError
from axiom.user import User
from tests.agents.bundles import Person, contents, examined, put


def proposed(tmp_path, code, **others):
    return propose(str(put(tmp_path / "source", {"tools.py": code, **others}) / "tools.py"))


def write(folder, proposal, user=None, force=False):
    create.write_folder(
        str(folder), proposal, name="A", model="auto", safe=[], force=force, user=user or User()
    )


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ("x: int", {"type": "<int>"}),
        ("x: 'dict[str, int]'", {"type": "<struct>"}),
        ("x: typing.List[str]", {"type": "<list>", "items": "<string>"}),
        ("*, x: Optional[float] = None", {"type": "<float>", "required": False}),
        ("x: int | float | None", {"type": "<float>"}),
        ("x: Literal['a', 'b']", {"type": "<string>", "choices": ["a", "b"]}),
        ("x: Annotated[bool, 'Whether']", {"type": "<bool>", "desc": "Whether"}),
        ("api, x=-1, *rest, **more", {"type": "<int>", "required": False}),
        ("x, when: Callable = None", {"type": "<string>"}),
    ],
)
def test_arguments_come_from_the_signature(tmp_path, parameter, expected):
    skill = proposed(tmp_path, f"def f({parameter}): ...").skills["f"]
    assert msgspec.to_builtins(skill.args) == [{"name": "x", **expected}]


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    city (str): The city's\n        name.\n    days: How many.\n\nReturns:\n    city: no.",
        ":param str city: The city's\n    name.\n:param days: How many.\n:returns: no.",
        "Parameters\n----------\ncity : str\n    The city's name.\n"
        "days : int\n    How many.\n\nReturns\n-------\nstr",
    ],
    ids=["google", "sphinx", "numpy"],
)
def test_descriptions_come_from_the_docstring(tmp_path, section):
    docstring = f"Get the\nforecast.\n\nDetails.\n\n{section}"
    skill = proposed(tmp_path, f"def f(city: str, days: int):\n    {docstring!r}").skills["f"]
    assert [skill.desc, *(arg.desc for arg in skill.args)] == [
        "Get the forecast.",
        "The city's name.",
        "How many.",
    ]


def test_only_public_functions_that_a_model_can_call_are_proposed(tmp_path):
    code = "from os import getcwd\ndef a_b(): ...\nasync def c(): ...\ndef _d(): ...\ndef main(): ...\n"
    proposal = proposed(tmp_path, code + "def e(db: Connection): ...\ndef g(x, /): ...\n")
    assert list(proposal.skills) == ["a-b", "c"]
    assert sum("is left out" in note for note in proposal.notes) == 2
    assert list(proposed(tmp_path, code + "__all__ = ['main']").skills) == ["main"]


def test_imported_neighbours_come_along_and_nothing_else(tmp_path):
    others = {"util.py": "from lib.deep import x", "lib/deep.py": "x = 1", "other.py": "", ".env": "A=1"}
    write(tmp_path / "A", proposed(tmp_path, "def f():\n    import util", **others))
    assert sorted(examined(tmp_path / "A")[2]) == [
        ".agent.json",
        "cases.json",
        "lib/deep.py",
        "tools.py",
        "util.py",
    ]
    assert ".env" not in contents(tmp_path / "A")


def test_no_file_is_overwritten_unasked(tmp_path):
    folder = put(tmp_path / "A", {"skills.py": "mine", "cases.json": "my cases"})
    before = contents(folder)
    for user in (User(), Person(False)):
        with pytest.raises(AxiomError, match=r"would overwrite.*skills\.py"):
            write(folder, create.example(), user)
        assert contents(folder) == before
    write(folder, create.example(), Person(True))
    assert "add" in examined(folder)[0].skills and contents(folder)["cases.json"] == b"my cases"


@pytest.mark.parametrize(
    "code",
    [
        "def f(a: int, b: float): return a / b",
        "def f(path: str): return open(path).read()",
        "import json\ndef f(file_name: str): return json.load(open(file_name))",
        "import os\ndef f(path: str): return os.listdir(path)",
        "import datetime\ndef f(start_date: str): return datetime.date.fromisoformat(start_date).year",
        "def f(numbers: list[float], unit: str = 'm'): return sum(numbers) / len(numbers)",
        "def g(code: str): return {'a': 1}[code]\ndef h(n: str): return int(n)\n"
        "def f(text: str): return text.upper()",
        "import os\ndef g(): return os.environ['NOT_SET']\ndef f(n: int): return n",
        "def f(r: str, base: int):\n    '''>>> f('II', base=1)\n    [2]'''\n    return [{'II': 2}[r]]",
    ],
)
def test_the_first_case_passes(tmp_path, workspace, code):
    write(tmp_path / "A", proposed(tmp_path, code))
    (case,) = json.loads(contents(tmp_path / "A")["cases.json"])["cases"]
    put(workspace, case.get("files", {}))
    result = runpy.run_path(str(tmp_path / "A/tools.py"))[case["skill"]](**case["args"])
    assert case.get("expect") == ({"result": result} if ">>>" in code else None)


def test_no_case_is_made_up_for_a_skill_that_needs_the_network(tmp_path):
    assert first_case(proposed(tmp_path, "def f(api): return api.fetch('https://a.example').text")) is None
