"""Answers that must fit a JSON Schema."""

import pytest

from axiom.errors import UsageError
from axiom.harness.scripted import ScriptedModel, call, error, say
from tests.conversation.talk import talking

TOTAL = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}
SEVEN = say('{"total": 7}')


def test_skills_run_first_and_the_data_is_asked_for_after(tmp_path):
    with talking(tmp_path, [call("add", a=2, b=5), say("It is 7."), SEVEN]) as talk:
        answer = talk.ask(schema=TOTAL)
    assert (answer.content, answer.data, answer.steps, talk.shown) == (
        "It is 7.",
        {"total": 7},
        1,
        "It is 7.",
    )
    assert [("tools" in each, "response_format" in each) for each in talk.requests] == [
        (1, 0),
        (1, 0),
        (0, 1),
    ]
    assert talk.requests[2]["response_format"]["json_schema"]["schema"] == TOTAL


@pytest.mark.parametrize("options", [{}, {"skills": None}])
def test_an_answer_that_already_fits_takes_one_request(tmp_path, options):
    with talking(tmp_path, [say('```json\n{"total": 7}\n```')], **options) as talk:
        assert talk.ask(schema=TOTAL).data == {"total": 7}


def test_data_that_does_not_fit_is_sent_back_with_the_reason(tmp_path):
    with talking(tmp_path, [say('{"total": "seven"}'), SEVEN], skills=None) as talk:
        assert talk.ask(schema=TOTAL).data == {"total": 7}
        assert "$.total" in talk.requests[1]["messages"][-1]["content"]


def test_data_that_never_fits_is_a_failure(tmp_path):
    with talking(tmp_path, lambda request: say("{}")) as talk:
        answer = talk.ask(schema=TOTAL)
        assert (answer.status, answer.content, answer.data) == ("failed", None, None)
        assert "'total' is a required property" in answer.reason


def test_a_schema_that_the_server_cannot_enforce_is_still_checked(tmp_path):
    with talking(tmp_path, [error("failed to parse grammar", 400), say("7"), SEVEN], skills=None) as talk:
        assert talk.ask(schema=TOTAL).data == {"total": 7}
        assert "response_format" not in talk.requests[1]


@pytest.mark.parametrize(
    "schema", [{"type": "objekt"}, {"$schema": 1}, {"pattern": "("}, ["type"], {"const": {1}}]
)
def test_a_broken_schema_is_refused_before_any_request(tmp_path, schema):
    with talking(tmp_path, []) as talk:
        with pytest.raises(UsageError, match="schema"):
            talk.ask(schema=schema)
        assert not talk.requests


def test_a_reference_to_another_document_is_never_fetched(tmp_path):
    with ScriptedModel() as elsewhere, talking(tmp_path, [SEVEN], skills=None) as talk:
        with pytest.raises(UsageError, match="refers to"):
            talk.ask(schema={"$ref": f"{elsewhere.url}/models"})
        assert not elsewhere.log
