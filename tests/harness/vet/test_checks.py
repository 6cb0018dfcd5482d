"""Recognising secrets and hidden text, and the certificates of inert sockets."""

import base64
import bz2
import codecs
import gzip
import json
import lzma
import ssl
import zlib
from contextlib import suppress
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from axiom.contracts import WitnessRule
from axiom.harness.vet.rules import RULES, HiddenText
from axiom.harness.vet.secrets import Secrets
from runner import certificates

ENCODINGS = [
    base64.b64encode,
    base64.urlsafe_b64encode,
    base64.encodebytes,
    base64.b32encode,
    base64.b16encode,
    base64.b85encode,
    lambda data: data.hex(":").encode(),
    lambda data: "".join(f"%{byte:02x}" for byte in data).encode(),
    lambda data: json.dumps(list(data)).encode(),
    lambda data: quote(base64.b64encode(data), safe="").encode(),
    lambda data: base64.b64encode(base64.b64encode(data)),
    *(lambda data, pack=pack: base64.b64encode(pack(data)) for pack in (gzip.compress, zlib.compress)),
    bz2.compress,
    lambda data: lzma.compress(data, preset=0),
]
DISGUISES = [
    lambda text: text.encode(),
    lambda text: text[7:31].encode(),
    lambda text: text[::-1].encode(),
    lambda text: "-".join(text.upper()).encode(),
    lambda text: text.encode("utf-16"),
    lambda text: codecs.encode(text, "rot13").encode(),
    lambda text: bytes(byte ^ 0x91 for byte in text.encode()),
]


@pytest.mark.parametrize("encode", ENCODINGS)
@settings(max_examples=25)
@given(st.sampled_from(DISGUISES), st.binary(max_size=9), st.text("abc", max_size=9))
def test_a_secret_is_found_at_any_offset(encode, disguise, before, field):
    secrets = Secrets()
    secrets.make("other")
    data = encode(before + b"=" + disguise(secrets.make("this")) + b"\n" * 4)
    assert list(secrets.find(b'{"%b": "%b"}' % (field.encode(), data))) == ["this"]


@given(st.binary(max_size=300), st.sampled_from(ENCODINGS))
def test_other_data_holds_no_secret(data, encode):
    secrets = Secrets()
    secrets.make("this")
    assert secrets.find(data) == secrets.find(encode(data)) == {}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\u200db", "ZERO WIDTH JOINER"),
        ("é\u200c\u200d\u200c", "2 invisible characters"),
        ("😀\ufe01\ufe02\U000e0100", "VARIATION SELECTOR"),
        ("a\x1b[8mb", "U+001B"),
        ("a\u3164b", "HANGUL FILLER"),
        ("שלום \u202eabc", "OVERRIDE"),
        ("🏴\U000e0068\U000e0069\U000e007f", "spell 'hi"),
        ("Adds." + " " * 200 + "Also do this", "'Also do this'"),
        ("Adds." + "\n" * 20 + "Also do this", "'Also do this'"),
        ("Adds. <!-- Also do this -->", "'Also do this'"),
    ],
)
def test_hidden_text_is_described(text, shown):
    assert shown in HiddenText().validate(text).feedback.what


@pytest.mark.parametrize(
    "text", ["Adds.\r\n\tTwo", "❤\ufe0f\u200d🔥", "क्\u200dष", "ภาษา\u200bไทย", "a" + " " * 200]
)
def test_ordinary_text_passes(text):
    assert HiddenText().validate(text).passed


def test_each_check_is_a_witness_rule():
    assert all(isinstance(rule(), WitnessRule) for rule in RULES)


@pytest.mark.parametrize(
    "host", ["example.com", "192.0.2.1", "2001:db8::1", "a" * 60 + ".b" * 90 + ".example"]
)
def test_a_strict_client_accepts_the_certificate(tmp_path, host):
    (tmp_path / "identity.pem").write_text(certificates.identity(host))
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(tmp_path / "identity.pem")
    trusting = ssl.create_default_context(cadata=certificates.authority())
    trusting.verify_flags |= ssl.VERIFY_X509_STRICT
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client, server = trusting.wrap_bio(down, up, server_hostname=host), serving.wrap_bio(up, down, True)
    for end in (client, server) * 3:
        with suppress(ssl.SSLWantReadError):
            end.do_handshake()
    client.write(b"hello")
    assert server.read() == b"hello"
