from itertools import pairwise

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.protocol import Frames, FrameTooLarge, FromWorker, ProtocolError, Request, Returned, encode, frame

DECODER = msgspec.json.Decoder(FromWorker)
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
)
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=5
)
messages = st.builds(Returned, values) | st.builds(Request, st.text(), st.dictionaries(st.text(), scalars))


@given(st.lists(messages, max_size=4), st.lists(st.integers(0, 200)))
def test_messages_survive_any_cutting(sent, cuts):
    stream, frames, received = b"".join(map(encode, sent)), Frames(DECODER), []
    for start, end in pairwise([0, *sorted(cuts), None]):
        frames.feed(stream[start:end])
        received += iter(frames.next, None)
    assert received == sent


@given(st.binary() | st.binary().map(frame) | values.map(encode))
def test_any_bytes_give_a_known_message_or_a_protocol_error(data):
    frames = Frames(DECODER, limit=1000)
    frames.feed(data)
    try:
        message = frames.next()
    except ProtocolError:
        return
    assert message is None or isinstance(message, FromWorker)


@given(st.integers(1001, 2**32 - 1))
def test_an_oversized_frame_is_refused_from_its_length_alone(size):
    frames = Frames(DECODER, limit=1000)
    frames.feed(size.to_bytes(4))
    with pytest.raises(FrameTooLarge):
        frames.next()
