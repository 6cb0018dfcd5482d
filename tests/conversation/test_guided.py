"""Models whose template has no tools."""

from axiom.harness.scripted import say
from tests.conversation.talk import statuses, talking

NONE = say('{"skill": "none"}')


def schema_of(request):
    return request["response_format"]["json_schema"]["schema"]


def test_the_model_picks_a_skill_fills_it_in_and_answers_from_the_result(tmp_path):
    script = [
        say('{"skill": "add"}'),
        say('{"a": 2, "b": 5}'),
        say('{"skill": "now"}'),
        NONE,
        say("It is 7."),
    ]
    with talking(tmp_path, script, tools=False) as talk:
        answer = talk.ask()
    assert (answer.content, talk.shown, answer.steps, talk.results) == ("It is 7.", "It is 7.", 2, [7, 1])
    choice, arguments, *_, last = talk.requests
    assert schema_of(choice)["properties"]["skill"]["enum"] == [
        "add",
        "echo",
        "now",
        "read_rows",
        "secret",
        "none",
    ]
    assert schema_of(arguments)["required"] == ["a", "b"]
    assert "response_format" not in last and "Result: 7" in str(last["messages"])
    for request in talk.requests:
        assert "tools" not in request and "read_rows" in request["messages"][0]["content"]
        assert all(
            each.keys() == {"role", "content"} and each["role"] != "tool" for each in request["messages"]
        )


def test_choosing_no_skill_gives_an_answer_in_words(tmp_path):
    with talking(tmp_path, [NONE, say("Hello!")], tools=False) as talk:
        answer = talk.ask("Hi")
        assert (answer.content, answer.calls) == ("Hello!", [])
        assert talk.requests[1]["messages"][-1]["content"] == "Hi"


def test_guided_calls_are_checked_and_approved_like_any_other(tmp_path):
    pick = say('{"skill": "add"}')
    script = [pick, say('{"a": 2', finish="length"), pick, say('{"a": 2, "b": 5}'), NONE, say("No.")]
    with talking(tmp_path, script, tools=False) as talk:
        assert statuses(talk.ask(approve=lambda call: False)) == ["failed", "denied"]


def test_a_server_that_ignores_the_schema_gives_a_failure_and_no_invented_answer(tmp_path):
    with talking(tmp_path, lambda request: say("The file says 42."), tools=False) as talk:
        assert "cannot use skills" in talk.ask().reason
        assert talk.shown == ""
