"""Calls that do not serve the request."""

import math

import pytest

from axiom.conversation.events import Started
from axiom.harness.scripted import body, call, error, say
from tests.conversation.talk import statuses, talking

ON = {"check-calls": True}
DONE = say("Done.")


def odds(likeliest, other, probability):
    return say(likeliest, logprobs={likeliest: math.log(probability), other: math.log(1 - probability)})


SURE, USUAL, HESITANT = (odds("<", "The", probability) for probability in (0.999, 0.885, 0.6))


@pytest.mark.parametrize(
    "check",
    [
        [USUAL, odds("No", "yes", 0.9)],
        [HESITANT, odds("yes", "no", 0.55)],
        [say("<"), say(" No")],
        [error("logprobs is not supported", 400), say("no")],
        [odds("I", "<", 0.9), odds("yes", "no", 0.6)],
    ],
)
def test_a_needless_call_is_skipped_before_the_user_is_asked(tmp_path, check):
    asked = []
    with talking(tmp_path, [call("now"), *check, say("Hello!")], settings=ON) as talk:
        answer = talk.ask("Hi", approve=asked.append)
    assert (answer.content, statuses(answer), asked) == ("Hello!", ["skipped"], [])
    assert "does not serve the request" in answer.calls[0]["reason"]
    assert talk.shown == "Hello!"
    assert not any(isinstance(event, Started) for event in talk.events)


@pytest.mark.parametrize(
    "check",
    [
        [SURE],
        [USUAL, odds("Yes", "no", 0.7)],
        [say("<"), say("yes")],
        [say("<"), say("Now")],
        [say("<"), call("now")],
        [say("", reasoning="Hm"), say("", reasoning="Hm")],
        [error("refused", 400), error("refused", 400)],
    ],
)
def test_a_call_runs_unless_the_signs_are_against_it(tmp_path, check):
    with talking(tmp_path, [call("now"), *check, DONE], settings=ON) as talk:
        answer = talk.ask()
    assert (answer.content, statuses(answer)) == ("Done.", ["complete"])


def test_later_steps_are_not_questioned_and_one_useful_call_carries_its_round(tmp_path):
    first = call("now") + call("add", a=1, b=2)
    script = [first, USUAL, say("no"), say("yes"), call("echo", text="x"), DONE]
    with talking(tmp_path, script, settings=ON) as talk:
        assert statuses(talk.ask()) == ["complete"] * 3


def test_the_check_extends_the_prompt_and_is_forgotten(tmp_path):
    with talking(tmp_path, [call("now"), USUAL, say("yes"), DONE], settings=ON) as talk:
        talk.ask()
    first, *later = talk.requests
    for request in later:
        assert (request["tools"], request["messages"][:2]) == (first["tools"], first["messages"])
    assert [each["role"] for each in later[-1]["messages"]] == ["system", "user", "assistant", "tool"]


def test_guided_calls_are_checked_too(tmp_path):
    script = [say('{"skill": "now"}'), say("no"), say("Hello!")]
    with talking(tmp_path, script, settings=ON, tools=False) as talk:
        assert statuses(talk.ask("Hi")) == ["skipped"]


@pytest.mark.parametrize(
    ("prompt", "step", "verdict", "status"),
    [
        ("Add 1,200 and three", call("add", a=1200, b=3), odds("yes", "no", 0.6), "complete"),
        ("Is adding hard?", call("add", a=12, b=3), odds("yes", "no", 0.6), "skipped"),
        ("What is in Notes.txt?", call("echo", text="notes.txt"), odds("no", "yes", 0.6), "complete"),
        ("What is in France?", call("echo", text="France"), odds("no", "yes", 0.6), "skipped"),
    ],
)
def test_where_the_arguments_come_from_tips_a_close_verdict(tmp_path, prompt, step, verdict, status):
    def script(request):
        if request.get("max_tokens") == 1:
            return USUAL if len(request["messages"]) == 2 else verdict
        return step if len(request["messages"]) == 2 else DONE

    with talking(tmp_path, script, settings=ON) as talk:
        assert statuses(talk.ask(prompt)) == [status]


def test_a_model_that_insists_is_asked_for_words_without_its_tools(tmp_path):
    script = [call("now"), HESITANT, say("no"), call("now"), say("Hello!")]
    with talking(tmp_path, script, settings=ON) as talk:
        answer = talk.ask("Hi")
    assert (answer.content, statuses(answer)) == ("Hello!", ["skipped", "skipped"])
    assert ["tools" in request for request in talk.requests] == [True] * 4 + [False]


def test_the_question_stands_apart_on_a_server_that_caches_several_prompts(tmp_path):
    message = {"content": "<"}
    usage = {"prompt_tokens": 90, "prompt_tokens_details": {"cached_tokens": 89}}
    counted = body({"choices": [{"message": message, "finish_reason": "length"}], "usage": usage})
    with talking(tmp_path, [call("now"), counted, say("no"), DONE], settings=ON) as talk:
        assert statuses(talk.ask("Hi")) == ["skipped"]
    assert "tools" not in talk.requests[2] and "Be brief." not in str(talk.requests[2])


def test_a_guess_at_what_another_call_will_find_waits_for_its_result(tmp_path):
    both = call("now") + call("echo", text="guess.txt") + call("echo", text="given.txt")
    with talking(tmp_path, [both, SURE, call("echo", text="guess.txt"), DONE], settings=ON) as talk:
        assert statuses(talk.ask("Find it, and read given.txt")) == [
            "complete",
            "complete",
            "skipped",
            "complete",
        ]
    assert "guess.txt" not in str(talk.requests[2])
