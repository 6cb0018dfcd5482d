"""Replies are put together rightly, however a server frames and cuts them."""

import json
from itertools import pairwise, repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axiom.harness.scripted import delta
from axiom.models.assemble import Assembly
from axiom.models.chat import ModelError
from axiom.models.stream import DONE, events


def assemble(*deltas, taken=(), seen=None):
    assembly = Assembly(["add", "echo", "now", "gogo"], None if seen is None else seen.append)
    for each in deltas:
        assembly.add(delta(each))
    return assembly.reply(taken)


def part(index=None, id=None, name=None, arguments=None):
    return {"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}


def cut(whole, data):
    places = sorted(data.draw(st.lists(st.integers(0, len(whole)), max_size=12)))
    return [whole[start:end] for start, end in pairwise([0, *places, len(whole)])]


X, Y = '{"text":"x"}', '{"text":"y"}'
BOTH = [("echo", X), ("echo", Y)]
CALLS = {
    "object for arguments": ([part(0, "c1", "add", {"a": 2})], [("add", '{"a": 2}')]),
    "shared index": ([part(0, "c1", "echo", X), part(0, "c2", "echo", Y)], BOTH),
    "no index": ([part(None, "c1", "echo", X), part(None, "c2", "echo", Y)], BOTH),
    "no index or id": ([part(name="echo", arguments=X), part(name="echo", arguments=Y)], BOTH),
    "shared id": ([part(0, "c", "echo", X), part(1, "c", "echo", Y)], BOTH),
    "shared index and id": ([part(0, "c", "echo", X), part(0, "c", "echo", Y)], BOTH),
    "shared everything, in pieces": (
        [part(0, "c", "echo", ""), part(0, arguments=X), part(0, "c", "echo", ""), part(0, arguments=Y)],
        BOTH,
    ),
    "no index, id or first arguments": (
        [part(name="now", arguments=""), part(name="echo", arguments=X)],
        [("now", ""), ("echo", X)],
    ),
    "interleaved": (
        [part(0, "a", "echo", X[:4]), part(1, "b", "echo", Y), part(0, arguments=X[4:])],
        BOTH,
    ),
    "interleaved by id": (
        [part(0, "a", "echo", X[:4]), part(0, "b", "echo", Y), part(0, "a", arguments=X[4:])],
        BOTH,
    ),
    "a new id for each piece": ([part(0, "a", "echo", X[:4]), part(0, "b", None, X[4:])], [("echo", X)]),
    "a new index for each piece": ([part(0, "a", "echo", X[:4]), part(1, None, None, X[4:])], [("echo", X)]),
    "phantom": (
        [part(0, "same", "now", "{}"), {"tool_calls": [{"index": 1, "id": "", "type": "function"}]}],
        [("now", "{}")],
    ),
    "phantom with an id": ([part(0, "a", "now", "{}"), part(1, "b", "", "")], [("now", "{}")]),
    "name resent": ([part(0, "a", "echo", X[:4]), part(0, None, "echo", X[4:])], [("echo", X)]),
    "name resent at the end": ([part(0, "a", "echo", X), part(0, "a", "echo", "")], [("echo", X)]),
    "name split": ([part(0, "a", "ec", ""), part(0, None, "ho", X)], [("echo", X)]),
    "name split in equal halves": ([part(0, "a", "go", ""), part(0, None, "go", "{}")], [("gogo", "{}")]),
    "name growing": ([part(0, "a", "ec", ""), part(0, None, "echo", X)], [("echo", X)]),
    "placeholder": ([part(0, "a", "echo", "{}"), part(0, arguments=X)], [("echo", X)]),
    "cut off": ([part(0, "a", "echo", X[:6])], [("echo", X[:6])]),
    "older field": (
        [{"function_call": {"name": "echo"}}, {"function_call": {"arguments": X}}],
        [("echo", X)],
    ),
    "empty list": ([{"content": "Hi", "tool_calls": []}], []),
}


@pytest.mark.parametrize(("deltas", "expected"), CALLS.values(), ids=CALLS)
def test_calls(deltas, expected):
    calls = assemble(*deltas).calls
    assert [(call.name, call.arguments) for call in calls] == expected
    assert len({call.id for call in calls} - {""}) == len(calls)


def test_only_an_id_that_is_taken_is_replaced():
    first, second = assemble(part(0, "same", "now"), part(1, "new", "now"), taken=["same"]).calls
    assert first.id != "same"
    assert second.id == "new"


@pytest.mark.parametrize(
    ("content", "reasoning", "answer"),
    [
        ("\n<think>a < b</think>\n\nYes", "a < b", "Yes"),
        ("<think>never closed </thi", "never closed </thi", ""),
        ("opened by the template\n</think>\n\nYes", "opened by the template", "Yes"),
        ("Write <think> and </think> around it", "", "Write <think> and </think> around it"),
        ("```\n</think>\n```", "", "```\n</think>\n```"),
        ("<thin", "", "<thin"),
    ],
)
def test_thoughts_are_split_off(content, reasoning, answer):
    for pieces in ([content], content):
        reply = assemble(*({"content": piece} for piece in pieces))
        assert (reply.reasoning, reply.content) == (reasoning, answer)


def test_other_spellings_of_text():
    reply = assemble(
        {"role": "assistant", "content": None, "reasoning": "a"},
        {"reasoning_content": "b", "reasoning": "b"},
        {"content": [{"type": "text", "text": "ok "}]},
        {"content": "\ud83d"},
        {"content": "\ude00 \ude00"},
    )
    assert (reply.reasoning, reply.content) == ("ab", "ok \U0001f600 \ufffd")


@given(st.lists(st.text()), st.sampled_from(["\n\n", "\r\n\r\n", "\r\r", "\n", "\n: ping\n\n"]), st.data())
def test_events_survive_any_cut(texts, ending, data):
    sent = [{"text": text} for text in texts]
    wire = "".join(f"data: {json.dumps(each, ensure_ascii=False)}{ending}" for each in sent) + "data:[DONE]"
    assert list(events(cut(wire.encode(), data))) == [*sent, DONE]


@pytest.mark.parametrize(
    "wire",
    [
        b'\xef\xbb\xbfdata: {"a": 1}\n\ndata: [DONE]\n\n',
        b'id: 7\nretry: 1\nevent: chunk\ndata: {"a":\ndata: 1}\n\ndata:\n\ndata: [DONE]',
        b'{\n  "a": 1\n}\n',
    ],
)
def test_other_framings(wire):
    assert list(events([wire])) == [{"a": 1}, DONE]


@given(st.text(), st.text().filter(lambda text: text == text.lstrip()), st.data())
def test_deltas_add_up_to_the_reply(thought, answer, data):
    seen = []
    pieces = cut(f"<think>{thought}</think>\n{answer}", data)
    reply = assemble(*({"content": piece} for piece in pieces), seen=seen)
    assert (reply.reasoning, reply.content) == (thought, answer)
    assert "".join(each.text for each in seen if each.kind == "content") == answer


VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["content", "tool_calls", "function", "name", "id", "error"]), inner
        )
    ),
    max_leaves=6,
)


@given(
    st.lists(st.dictionaries(st.text(max_size=3), VALUES, max_size=2), max_size=3), st.booleans(), st.data()
)
def test_arguments_survive_any_cut(arguments, numbered, data):
    texts = [json.dumps(each) for each in arguments]
    deltas = []
    for at, text in enumerate(texts):
        index = at if numbered else None
        deltas += [part(index, f"c{at}", "echo"), *(part(index, arguments=p) for p in cut(text, data))]
    assert [call.arguments for call in assemble(*deltas).calls] == texts


@given(st.lists(st.binary() | VALUES.map(lambda value: f"data: {json.dumps(delta(value))}\n\n".encode())))
def test_nonsense_gives_a_reply_or_a_clear_error(chunks):
    assembly = Assembly()
    try:
        for event in events(chunks):
            if event is not DONE:
                assembly.add(event)
    except ModelError as error:
        assert "model server" in str(error)
    else:
        assert isinstance(assembly.reply().content, str)


@pytest.mark.parametrize("chunk", [b"x" * 2**20, b"data: " + b"x" * 2**20 + b"\n", b":" * 2**20 + b"\n"])
def test_an_endless_response_is_refused(chunk):
    with pytest.raises(ModelError, match="more than"):
        list(events(repeat(chunk)))
