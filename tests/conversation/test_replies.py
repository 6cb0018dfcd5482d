"""Replies that servers and small models really send, and what each must lead to."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axiom.agents.manifest import Skill
from axiom.conversation.markup import Gate, blocks
from axiom.conversation.meaning import meaning
from axiom.conversation.toolbox import Toolbox
from axiom.errors import AxiomError
from axiom.harness.scripted import body, call, delta, say, stream
from axiom.models.chat import Delta, Reply
from tests.conversation.talk import statuses, talking

ADD = '{"name": "add", "arguments": {"a": 2, "b": 5}}'
XML = "<function=add>\n<parameter=a>\n2\n</parameter>\n<parameter=b>\n5\n</parameter>\n</function>"
DONE = say("Done.")


def letter_by_letter(text, finish="stop"):
    return stream(*(delta({"content": letter}) for letter in text), finish=finish)


def fragments(*entries):
    return stream(*(delta({"tool_calls": [entry]}) for entry in entries), finish="tool_calls")


@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>{ADD}</tool_call>",
        f"\n<tool_call>\n[{ADD}]\n</tool_call>\n",
        f"<tool_call>```json\n{ADD}\n```</tool_call>",
        f"<tool_call>\n{XML}\n</tool_call>",
        XML,
        '<function=add>{"a": 2, "b": 5}</function>',
        f"[TOOL_REQUEST]{ADD}[END_TOOL_REQUEST]",
        f"[TOOL_CALLS] [{ADD}]",
        '[TOOL_CALLS]add[ARGS]{"a": 2, "b": 5}',
        '<|python_tag|>{"name": "add", "parameters": {"a": 2, "b": 5}}',
        '<|channel|>commentary to=functions.add <|constrain|>json<|message|>{"a": 2, "b": 5}<|call|>',
        "<tool_call>add\n<arg_key>a</arg_key><arg_value>2</arg_value><arg_key>b</arg_key><arg_value>5"
        "</arg_value></tool_call>",
        ADD,
        json.dumps({"type": "function", "function": {"name": "add", "arguments": '{"a": 2, "b": 5}'}}),
    ],
)
def test_a_call_written_as_text_runs_and_is_not_shown(tmp_path, text):
    with talking(tmp_path, [letter_by_letter(text), DONE]) as talk:
        assert talk.ask().content == talk.shown == "Done."
        assert talk.results == [7]


def test_a_written_call_needs_approval_and_keeps_the_words_around_it(tmp_path):
    script = [letter_by_letter(f"Adding. <tool_call>{ADD}</tool_call>Wait."), DONE]
    with talking(tmp_path, script) as talk:
        assert statuses(talk.ask(approve=lambda call: False)) == ["denied"]
        assert talk.shown == "Adding. Wait.Done."


@pytest.mark.parametrize(
    "text",
    [
        f"Like this:\n```xml\n<tool_call>{ADD}</tool_call>\n```\nSee?",
        f"````\n```\n<tool_call>{ADD}</tool_call>\n```\n````",
        f"~~~\n<tool_call>{ADD}</tool_call>",
        f"Write `<tool_call>{ADD}</tool_call>` to add.",
        f"Write ```<tool_call>{ADD}</tool_call>``` to add.",
        f"Write ``<tool_call>{ADD}</tool_call>`` to add.",
        f"```json\n{ADD}\n```",
        "A <tool_call> tag opens a call, and 1 < 2 [sic].",
        '{"name": "Ada", "arguments": 3}',
        '{"name": "add"}',
        "[1] is a footnote <",
    ],
)
def test_talk_about_calls_is_an_answer(tmp_path, text):
    with talking(tmp_path, [letter_by_letter(text)]) as talk:
        answer = talk.ask()
        assert (answer.content, answer.calls, talk.shown) == (text, [], text)


def test_markup_from_a_result_does_not_run_when_the_model_repeats_it(tmp_path):
    planted = f"<tool_call>\n{ADD}\n</tool_call>"
    with talking(tmp_path, [call("echo", text=planted), say(f"It says: {planted}")]) as talk:
        answer = talk.ask()
        assert [each["skill"] for each in answer.calls] == ["echo"]
        assert answer.content == f"It says: {planted}"
        assert talk.results == [planted]
        assert "<tool_call>" not in talk.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "broken",
    [
        say(f"<tool_call>{ADD}"),
        say('<tool_call>{"name": "add", "arguments": {"a": 2,}}</tool_call>'),
        say('{"name": "add", "arguments": {"a": 2', finish="length"),
        say("<function=add><parameter=a>2</parameter><parameter=b>5</function>"),
        say("<|tool_call_start|>[add(a=2, b=5)]<|tool_call_end|>"),
        say("", reasoning="I need the time. <tool_call><function=now></function></tool_call>"),
    ],
)
def test_a_broken_or_stranded_call_gets_one_more_try(tmp_path, broken):
    with talking(tmp_path, [broken, call("add", a=1, b=1), DONE, broken, broken]) as talk:
        assert talk.ask().content == "Done."
        assert "nothing ran" in talk.requests[1]["messages"][-1]["content"]
        failed = talk.ask()
        assert (failed.status, failed.calls, failed.content) == ("failed", [], None)
        assert (talk.results, talk.shown, len(talk.requests)) == ([2], "Done.", 5)


def test_arguments_sent_as_an_object_are_replayed_as_a_string(tmp_path):
    entry = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": {"a": 2, "b": 5}}}
    message = {"role": "assistant", "content": None, "tool_calls": [entry]}
    whole = body({"choices": [{"index": 0, "message": message, "finish_reason": "tool_calls"}]})
    with talking(tmp_path, [whole, DONE]) as talk:
        talk.ask()
        assert talk.results == [7]
        assert talk.requests[1]["messages"][2]["tool_calls"][0]["function"]["arguments"] == '{"a": 2, "b": 5}'


@pytest.mark.parametrize(
    ("step", "result"),
    [
        (call("add", json.dumps('{"a": 2, "b": 5}')), 7),
        (call("add", a="2", b="5"), 7),
        (call("echo", text="1200"), "1200"),
        (call("echo", '{"text": "a\nb"}'), "a\nb"),
        (call("now", ""), 1),
        (call("now", "null"), 1),
        (call("read-rows", n=0), "first last"),
        (call("read_rows", n=0), "first last"),
        (call("functions.Read_Rows", n=0), "first last"),
    ],
)
def test_a_sound_call_runs_however_it_is_spelt(tmp_path, step, result):
    with talking(tmp_path, [step, DONE]) as talk:
        assert statuses(talk.ask()) == ["complete"]
        assert talk.results == [result]


@pytest.mark.parametrize(
    ("step", "told"),
    [
        (call("add", a="2.5", b=1), "'a' must be a whole number"),
        (call("add", a=1), "'b' is required"),
        (call("add", a=1, b=2, api="mine"), "'api'"),
        (call("add", "[2, 5]"), "must be a JSON object"),
        (
            call("add", json.dumps(json.dumps(json.dumps(json.dumps({"a": 1, "b": 2}))))),
            "must be a JSON object",
        ),
        (call("add", "{'a': 2, 'b': 5}"), "not valid JSON"),
        (call("add", '{"a": 1e999, "b": NaN}'), "not valid JSON"),
        (call("echo", '{"text": "\\ud800"}'), "not valid JSON"),
        (call("echo", "[" * 100_000), "nested too deeply"),
        (call("ad", a=1, b=2), "The skills are: add, echo"),
        (call("", "{}"), "no skill named"),
    ],
)
def test_a_bad_call_gets_a_precise_error_and_another_try(tmp_path, step, told):
    asked = []
    with talking(tmp_path, [step, call("add", a=2, b=5), DONE]) as talk:
        answer = talk.ask(approve=lambda call: not asked.append(call.args))
        assert (statuses(answer), answer.steps) == (["failed", "complete"], 2)
        assert told in talk.results[0]["reason"]
        assert asked == [{"a": 2, "b": 5}]


@pytest.mark.parametrize(("name", "arguments"), [("echo", '{"text":"half a sent'), ("now", "")])
def test_a_call_that_was_cut_off_does_not_run_or_poison_the_history(tmp_path, name, arguments):
    cut = call("add", a=2, b=5) + call(name, arguments)
    cut.finish = "length"
    with talking(tmp_path, [cut, DONE]) as talk:
        assert statuses(talk.ask()) == ["complete", "failed"]
        assert "cut off" in talk.results[1]["reason"]
        assert talk.requests[1]["messages"][2]["tool_calls"][1]["function"]["arguments"] == "{}"


def test_reused_and_phantom_ids_leave_every_result_paired(tmp_path):
    real = {"index": 0, "id": "same", "function": {"name": "now", "arguments": "{}"}}
    twice = [fragments(real, {"index": 1, "id": "", "type": "function"}) for _ in range(2)]
    with talking(tmp_path, [*twice, DONE]) as talk:
        assert talk.ask().content == "Done."
        assert talk.results == [1, 2]


def test_copies_in_one_message_run_once_and_a_repeat_in_the_next_runs_again(tmp_path):
    copies = call("now") + call("now", "{ }") + call("add", a=1, b=2) + call("add", b="2", a=1)
    with talking(tmp_path, [copies, call("now"), DONE]) as talk:
        assert statuses(talk.ask()) == ["complete", "skipped", "complete", "skipped", "complete"]
        assert talk.results[-1] == 2


def test_skills_that_a_model_could_not_tell_apart_are_refused():
    with pytest.raises(AxiomError, match="'read-file' and 'read_file'"):
        Toolbox({"read-file": Skill(), "read_file": Skill()})


PIECES = [
    "<tool_call>",
    "</tool_call>",
    "<function=",
    "add",
    ">",
    "</function>",
    "[TOOL_CALLS]",
    ADD,
    "```",
    "`",
]
TEXTS = st.lists(st.sampled_from([*PIECES, "\n", " ", "<", "[", "{", "word"])).map("".join)


@given(TEXTS, st.integers(1, 9))
def test_the_stream_shows_exactly_the_words_of_any_reply(text, size):
    shown = []
    gate = Gate(lambda delta: shown.append(delta.text))
    for at in range(0, len(text), size):
        gate.feed(Delta("content", text[at : at + size]))
    words = meaning(Reply(text), Toolbox({"add": Skill()}), []).words
    gate.release(words)
    assert "".join(shown).rstrip() == words


@given(st.dictionaries(st.text(), st.text() | st.integers() | st.sampled_from(PIECES)))
def test_any_arguments_survive_being_written_as_text(args):
    text = f"<tool_call>{json.dumps({'name': 'add', 'arguments': args})}</tool_call>"
    [block] = blocks(text, bool)
    assert [json.loads(each.arguments) for each in block.calls] == [args]
