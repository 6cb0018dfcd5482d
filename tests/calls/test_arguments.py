import json
from pathlib import PurePosixPath

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axiom.agents.manifest import Argument, Skill
from axiom.calls.arguments import BadArguments, check_arguments, parameters

TYPES = ["string", "int", "float", "bool", "struct", "list"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


def taking(kind, **keys):
    return Skill(args=[Argument("x", f"<{kind}>", **keys)])


@pytest.mark.parametrize(
    ("skill", "given_value", "wanted"),
    [
        (taking("string"), "1200", "1200"),
        (taking("string"), "", ""),
        (taking("string"), 1200, "1200"),
        (taking("string"), PurePosixPath("a/b"), "a/b"),
        (taking("int"), " -2 ", -2),
        (taking("int"), 2.0, 2),
        (taking("int"), "9007199254740993", 9007199254740993),
        (taking("float"), 2, 2.0),
        (taking("float"), "2.5e1", 25.0),
        (taking("bool"), "False", False),
        (taking("struct"), '{"a": "1"}', {"a": "1"}),
        (taking("list"), (1, "2"), [1, "2"]),
        (taking("list", items="<int>"), '["1", 2]', [1, 2]),
        (taking("int", choices=[1, 2]), "2", 2),
        (taking("list", items="<string>", choices=["a", "b"]), ["b", "a"], ["b", "a"]),
    ],
)
def test_a_value_is_converted_by_its_declared_type(skill, given_value, wanted):
    assert repr(check_arguments("f", skill, {"x": given_value})) == repr({"x": wanted})


@pytest.mark.parametrize(
    ("skill", "value", "problem"),
    [
        *(
            (taking("int"), bad, "must be a whole number")
            for bad in ("2.5", 2.5, True, "1_000", "1,000", "", 1e30)
        ),
        *(
            (taking("float"), bad, "must be a number")
            for bad in ("nan", "1e999", float("inf"), False, 10**400)
        ),
        *((taking("string"), bad, "must be a string") for bad in (1.10, True, ["a"], b"a")),
        *((taking("bool"), bad, "must be true or false") for bad in (1, "no", "")),
        *((taking("struct"), bad, "must be a JSON object") for bad in ([], "text", {"a": float("nan")})),
        (taking("list"), "a, b", "must be a JSON list"),
        (taking("list", items="<int>"), [1, "x"], 'item 2 must be a whole number, not "x"'),
        (taking("string", choices=["red", "green"]), "Red", 'must be one of "red", "green", not "Red"'),
        (taking("list", choices=["a"]), ["a", "c"], 'must be one of "a", not "c"'),
        (taking("int"), None, "is required"),
    ],
)
def test_a_value_that_would_need_a_guess_is_refused(skill, value, problem):
    with pytest.raises(BadArguments, match=f"Bad arguments for f: 'x' {problem}"):
        check_arguments("f", skill, {"x": value})


def test_an_optional_argument_may_be_missing_or_null():
    skill = taking("int", required=False)
    assert check_arguments("f", skill, {}) == check_arguments("f", skill, {"x": None}) == {}


def test_every_problem_is_named_at_once_and_briefly():
    skill = Skill(args=[Argument("path", "<string>"), Argument("part", "<int>", required=False)])
    with pytest.raises(BadArguments) as raised:
        check_arguments("read", skill, {"pth": "a", "part": "x" * 10**6})
    assert str(raised.value) == (
        f"Bad arguments for read: 'path' is required. 'part' must be a whole number, not \"{'x' * 59}.... "
        "There is no argument 'pth'. Did you mean 'path'? It takes path (string), part (integer, optional)."
    )


@pytest.mark.parametrize("skill", [Skill(), Skill(args=[Argument("api", "<string>")])])
def test_api_can_never_be_supplied(skill):
    with pytest.raises(BadArguments, match="'api' is passed by Axiom alone"):
        check_arguments("f", skill, {"api": "mine"})


def test_arguments_must_be_an_object():
    with pytest.raises(BadArguments, match="must be an object"):
        check_arguments("f", Skill(), [1])


@given(st.sampled_from(TYPES), st.sampled_from(TYPES), JSON)
def test_whatever_passes_fits_the_schema_and_passes_again_unchanged(kind, items, value):
    skill = taking(kind, items=f"<{items}>" if kind == "list" else None)
    try:
        checked = check_arguments("f", skill, {"x": value})
    except BadArguments:
        return
    jsonschema.validate(checked, parameters(skill))
    assert check_arguments("f", skill, json.loads(json.dumps(checked, allow_nan=False))) == checked
