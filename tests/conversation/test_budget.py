"""Conversations and results that are larger than the model's context."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axiom.conversation.budget import Window, clip, cost, tokens
from axiom.harness.scripted import call, error, say, stream
from tests.conversation.talk import rejection, talking

DONE = say("Done.")


def size(request, characters_per_token=4):
    return len(json.dumps([request["messages"], request.get("tools")])) // characters_per_token


def rows_then_done(n):
    return lambda request: call("read_rows", n=n) if request["messages"][-1]["content"] == "Go" else DONE


def test_a_large_result_is_clipped_visibly_and_stored_whole(tmp_path):
    def script(request):
        return stream() if size(request) > 4096 else rows_then_done(20_000)

    with talking(tmp_path, script, context=4096) as talk:
        assert talk.ask().content == "Done."
    sent = talk.requests[1]["messages"][-1]["content"]
    assert sent.startswith('"first row') and sent.endswith('row last"') and "characters clipped" in sent
    assert len(talk.results[0]) > 80_000
    assert len(talk.requests) == 2
    [notice] = talk.notices
    assert "4,096" in notice and "--context-length" in notice


def test_many_large_results_in_one_turn_fit_together(tmp_path):
    script = [call("read_rows", n=5000 + n) + call("echo", text=f"{n} word " * 2000) for n in range(11)]
    with talking(tmp_path, [*script, DONE], context=4096) as talk:
        assert talk.ask("The request").content == "Done."
    assert max(map(size, talk.requests)) < 4096
    assert all(request["messages"][1]["content"] == "The request" for request in talk.requests)


def test_500_turns_fit_in_4096_tokens_and_rarely_change_the_start_of_the_prompt(tmp_path):
    def script(request):
        last = request["messages"][-1]
        return call("read_rows", n=30) if last["content"].endswith("0?") else say("Here is an answer. " * 4)

    with talking(tmp_path, script, context=4096) as talk:
        assert all(talk.ask(f"What of number {n}?").status == "complete" for n in range(500))
    assert max(map(size, talk.requests)) < 4096
    sent = [request["messages"] for request in talk.requests]
    assert 0 < sum(after[: len(before)] != before for before, after in pairwise(sent)) < 40
    assert sent[-1][-3]["content"] == "What of number 498?"
    assert len(talk.conversation.transcript.messages) == 1100


@pytest.mark.parametrize(
    "overflow",
    [
        lambda n: error("too long", 400, type="exceed_context_size_error", n_ctx=2048, n_prompt_tokens=n),
        lambda n: error("Context size has been exceeded.", 400),
        lambda n: stream(),
    ],
)
def test_an_overflow_is_recovered_from_without_running_the_skill_again(tmp_path, overflow):
    def script(request):
        return overflow(size(request)) if size(request) > 2048 else rows_then_done(20_000)

    with talking(tmp_path, script, context=4500) as talk:
        assert talk.ask().content == "Done."
        assert len(talk.results) == 1
        before = len(talk.requests)
        assert talk.ask().content == "Done."
        assert len(talk.requests) == before + 2


def test_the_servers_token_counts_correct_the_estimate(tmp_path):
    def script(request):
        return say("Some words. " * 20, prompt_tokens=size(request, 2))

    with talking(tmp_path, script, context=4096) as talk:
        for _ in range(60):
            talk.ask()
    assert max(size(request, 2) for request in talk.requests) < 4096


def test_a_prompt_that_cannot_fit_is_refused_and_never_clipped(tmp_path):
    with talking(tmp_path, [DONE], context=4096) as talk:
        assert "context holds 4,096" in talk.ask("word " * 20_000).reason
        assert talk.ask().content == "Done."


def test_an_overflow_that_nothing_cures_ends_the_turn(tmp_path):
    with talking(tmp_path, lambda request: error("Context size has been exceeded.", 400)) as talk:
        assert "does not fit" in talk.ask().reason
        assert len(talk.requests) == 1


@given(st.text(), st.integers(1, 300), st.integers(30, 500))
def test_any_clipped_text_fits(piece, times, limit):
    assert tokens(clip(piece * times, limit)) <= limit


@given(
    st.lists(
        st.lists(st.lists(st.integers(1, 5000), min_size=1, max_size=3), max_size=4), min_size=1, max_size=8
    )
)
def test_any_history_fits_keeps_its_pairs_and_looks_the_same_to_a_new_process(turns):
    messages, window = [], Window(1000)
    for rounds in turns:
        messages.append({"role": "user", "content": "Go"})
        for lengths in rounds:
            ids = [f"c{len(messages)}-{at}" for at in range(len(lengths))]
            calls = [{"id": each, "function": {"name": "f", "arguments": "{}"}} for each in ids]
            messages.append({"role": "assistant", "content": "", "tool_calls": calls})
            for each, length in zip(ids, lengths, strict=True):
                messages.append({"role": "tool", "tool_call_id": each, "content": "x" * length})
            view = window.view(messages)
            assert rejection(view) is None
            assert sum(map(cost, view)) <= 1000
            assert view == Window(1000).view(messages)
        messages.append({"role": "assistant", "content": "Done."})
