"""`api`, from inside a worker."""

import os
import socket
import time
from urllib.parse import quote

import pytest

from axiom.calls import state
from axiom.user import User


class Listening(User):
    present = True

    def __init__(self):
        self.heard = []

    def skill_says(self, skill, text):
        self.heard.append(text)

    def skill_asks(self, skill, question):
        time.sleep(float(question))
        return True


def test_cwd_and_scratch(box, workspace):
    cwd, scratch = box().value("result = api.cwd, api.scratch")
    assert cwd == str(workspace) and os.listdir(scratch) == []


def test_the_log_is_capped(box):
    user = Listening()
    box(user=user).value("api.log(1), api.log('x' * 10**6), [api.log('y') for _ in range(2000)]")
    assert user.heard[0] == "1" and len(user.heard[1]) < 2100
    assert len(user.heard) == 1001 and "not shown" in user.heard[-1]


def test_confirm_is_false_with_nobody_there_and_the_wait_is_not_counted(box):
    assert box().value("result = api.confirm('0')") is False
    assert box(user=Listening(), limits={"timeout": 1}).value("result = api.confirm('1.1')") is True


def test_state_outlasts_workers_and_is_capped(box):
    box().value("api.set('k', {'a': [1]}), api.set('none', None)")
    skill = box()
    assert skill.value("result = api.get('k', 0), api.get('none', 0), api.get('other', 0)") == [
        {"a": [1]},
        None,
        0,
    ]
    skill.value("[api.set('big', 'x' * 9_000_000) for _ in range(2)]")
    assert "16 MB" in skill.run("api.set('k', 'x' * 9_000_000)").reason
    assert "ValueError" in skill.run("api.set(1, 1)").reason
    assert skill.value("result = api.get('k')") == {"a": [1]}
    assert state.State("another").get("k") == []
    state.erase("box")
    assert skill.value("result = api.get('k')") is None


def test_fetch(box, web):
    got = box(permissions={"network": ["localhost"]}).value(
        """
        sent = api.fetch(url + "echo", "post", {"X-Key": "k", "Host": "other.example"}, {"a": 1})
        packed = api.fetch(url + "packed")
        result = sent.status, sent.json(), packed.text, list(packed.content), packed.headers["Content-Type"]
        """,
        url=web.url("localhost", "/"),
    )
    assert got[0] == 200 and got[2:] == ["café", list(b"caf\xe9"), "text/plain; charset=latin-1"]
    assert (got[1]["method"], got[1]["body"], got[1]["headers"]["X-Key"]) == ("POST", '{"a": 1}', "k")
    assert got[1]["headers"]["Host"].startswith("localhost:")


def test_fetch_checks_certificates(box, https, tmp_path, monkeypatch):
    skill, url = box(permissions={"network": ["localhost"]}), https.url("localhost", "/")
    assert "CERTIFICATE_VERIFY_FAILED" in skill.run("api.fetch(url)", url=url).reason
    (tmp_path / "authority.pem").write_text(https.authority)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    assert skill.value("result = api.fetch(url).text", url=url) == "hello"


def test_each_redirect_is_checked_and_keys_stay_with_their_host(box, web):
    url = web.url("localhost", "/redirect?" + quote(web.url("127.0.0.1", "/echo")))
    code = "result = api.fetch(url, headers={'X-Key': 'k'}).json()['headers']"
    assert "network=127.0.0.1" in box(permissions={"network": ["localhost"]}).refusal(code, url=url).reason
    assert "/echo" not in web.seen
    assert "X-Key" not in box(permissions={"network": ["localhost", "127.0.0.1"]}).value(code, url=url)


@pytest.mark.parametrize("address", ["127.0.0.1", "::ffff:127.0.0.1"])
def test_a_public_name_that_leads_to_this_machine_is_refused(address, box, web, monkeypatch):
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda *_, **__: [(0, socket.SOCK_STREAM, 0, "", (address, 0))]
    )
    skill = box(permissions={"network": ["api.example.com"]})
    assert "private address" in skill.refusal("api.fetch(url)", url=web.url("api.example.com", "/")).reason
    assert web.seen == []


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("http://localhost:{}/endless", "larger than 16 MB"),
        ("http://localhost:{}/loop", "redirects more than"),
        ("http://localhost@127.0.0.1:{}/", "may not reach 127.0.0.1"),
        ("file://localhost/canary", "http://"),
        ("http://localhost:x/", "ValueError"),
    ],
)
def test_a_bad_fetch_fails_clearly(url, said, box, web):
    skill = box(permissions={"network": ["localhost"]})
    assert said in skill.run("api.fetch(url)", url=url.format(web.server_port)).reason


def test_a_slow_server_cannot_outlast_the_timeout(box, web):
    skill = box(permissions={"network": ["localhost"]}, limits={"timeout": 0.5})
    assert skill.run("api.fetch(url)", url=web.url("localhost", "/drip")).limit == "timeout"
