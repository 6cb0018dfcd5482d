"""Turns: how they end, and that the conversation goes on after each ending."""

import itertools

import pytest

from axiom.conversation.events import Finished, Started
from axiom.conversation.transcript import Transcript
from axiom.errors import UsageError
from axiom.harness.scripted import call, delta, error, say, stream
from tests.conversation.talk import statuses, talking

DONE = say("Done.")


def nothing():
    return stream(delta({"role": "assistant", "content": None}))


def test_a_turn_sends_the_spec_and_skills_and_reports_each_call(tmp_path):
    with talking(tmp_path, [call("add", a=2, b=5), say("It is 7.")], spec=["One.", "Two."]) as talk:
        assert talk.ask("Add them").summary() == {
            "status": "complete",
            "content": "It is 7.",
            "steps": 1,
            "calls": [{"skill": "add", "args": {"a": 2, "b": 5}, "status": "complete"}],
        }
    first, second = talk.requests
    assert first["messages"] == [
        {"role": "system", "content": "One.\nTwo."},
        {"role": "user", "content": "Add them"},
    ]
    assert first["temperature"] == 0.2
    functions = {each["function"]["name"]: each["function"] for each in first["tools"]}
    assert functions["now"]["parameters"] == {"type": "object", "properties": {}}
    assert "read_rows" in functions
    assert (second["tools"], second["messages"][:2]) == (first["tools"], first["messages"])
    assert [type(event) for event in talk.events[:2]] == [Started, Finished]


def test_an_agent_without_skills_or_spec_sends_neither(tmp_path):
    with talking(tmp_path, [DONE], skills=None, spec=None) as talk:
        assert talk.ask("Hi").content == "Done."
        assert "tools" not in talk.requests[0]
        assert talk.requests[0]["messages"] == [{"role": "user", "content": "Hi"}]


def test_content_that_is_not_for_the_model_never_reaches_it(tmp_path):
    with talking(tmp_path, [call("secret", fail=False), call("secret", fail=True), DONE]) as talk:
        talk.ask()
        assert talk.results == [{"status": "complete"}, {"status": "failed", "reason": "it broke"}]
        assert "hunter2" not in str(talk.requests)


def test_the_user_is_not_asked_twice_about_a_call_that_they_denied(tmp_path):
    asked = []
    with talking(tmp_path, [call("now"), call("now"), DONE]) as talk:
        assert statuses(talk.ask(approve=asked.append)) == ["denied", "denied"]
        assert len(asked) == 1
        assert "did not approve" in talk.results[0]["reason"]


def test_an_endless_repeat_ends_with_a_reason(tmp_path):
    with talking(tmp_path, lambda request: call("add", a=1, b=1)) as talk:
        answer = talk.ask()
        assert statuses(answer) == ["complete", "complete", "skipped"]
        assert (answer.status, answer.content) == ("failed", None)
        assert "kept repeating a call to add" in answer.reason
        assert ["tools" in request for request in talk.requests] == [True, True, True, False]


def test_a_cycle_of_calls_is_a_repeat_too_and_can_still_end_in_an_answer(tmp_path):
    cycle = itertools.cycle([call("add", a=1, b=1), call("echo", text="x")])
    with talking(tmp_path, lambda request: next(cycle) if "tools" in request else DONE) as talk:
        answer = talk.ask()
        assert (answer.content, talk.shown) == ("Done.", "Done.")
        assert answer.steps <= 6
        assert "kept repeating" in talk.notices[0]


def test_calls_with_new_results_go_on_until_max_steps(tmp_path):
    with talking(tmp_path, lambda request: call("now"), settings={"max-steps": 5}) as talk:
        answer = talk.ask()
        assert (talk.results, answer.steps) == ([1, 2, 3, 4, 5], 5)
        assert "limit of 5 steps" in answer.reason


def test_an_empty_reply_is_retried_once_without_running_the_skill_again(tmp_path):
    script = [call("now"), nothing(), DONE, call("now"), nothing(), say(" \n"), DONE]
    with talking(tmp_path, script) as talk:
        assert talk.ask().content == "Done."
        assert "empty" in talk.ask().reason
        assert talk.ask().content == "Done."
        assert talk.results == [1, 2]


def test_an_echo_of_the_result_is_asked_for_again_in_words(tmp_path):
    with talking(tmp_path, [call("secret", fail=False), say('{"status":"complete"}'), DONE]) as talk:
        assert talk.ask().content == talk.shown == "Done."


def test_an_answer_that_was_cut_off_is_a_failure_but_can_be_continued(tmp_path):
    with talking(tmp_path, [say("The total is", finish="length"), say("7.")]) as talk:
        assert "cut off" in talk.ask().reason
        talk.ask("Go on")
        assert talk.requests[1]["messages"][2]["content"] == "The total is"


@pytest.mark.parametrize("before", [[], [call("now")]])
def test_a_server_error_fails_the_turn_and_keeps_its_calls(tmp_path, before):
    with talking(tmp_path, [*before, error("engine stopped", 400), DONE]) as talk:
        answer = talk.ask()
        assert "engine stopped" in answer.reason
        assert statuses(answer) == ["complete"] * len(before)
        assert talk.ask().content == "Done."


@pytest.mark.parametrize("after", range(5))
def test_the_conversation_goes_on_after_an_interrupt_at_any_point(tmp_path, after):
    events = itertools.count()

    def interrupt(event):
        if next(events) == after:
            raise KeyboardInterrupt

    def script(request):
        last = request["messages"][-1]["content"]
        return call("now") + call("add", a=1, b=2) if last == "First" else DONE

    with talking(tmp_path, script) as talk:
        with pytest.raises(KeyboardInterrupt):
            talk.conversation.ask("First", approve=bool, on_event=interrupt)
        assert talk.ask().content == "Done."


def test_a_history_that_ends_in_the_middle_of_a_turn_is_closed_and_not_run(tmp_path):
    entry = {"id": "c1", "type": "function", "function": {"name": "now", "arguments": "{}"}}
    transcript = Transcript()
    transcript.add(
        {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "", "tool_calls": [entry]}
    )
    with talking(tmp_path, [call("now"), DONE], transcript=transcript) as talk:
        assert talk.ask().content == "Done."
        assert "interrupted" in talk.results[0]["reason"]
        assert talk.results[1] == 1


def test_an_empty_prompt_is_refused(tmp_path):
    with talking(tmp_path, []) as talk, pytest.raises(UsageError, match="empty"):
        talk.ask(" \n")


def test_a_call_made_for_its_effect_is_not_repeated_straight_away(tmp_path):
    act = call("secret", fail=False)
    script = [act, act, call("now"), act, DONE, act + act, act, DONE]
    with talking(tmp_path, script) as talk:
        assert statuses(talk.ask()) == ["complete", "skipped", "complete", "complete"]
        assert statuses(talk.ask()) == ["complete", "skipped", "complete"]
