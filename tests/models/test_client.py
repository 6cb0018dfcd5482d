"""The client against a server on loopback that fails in the ways real ones do."""

import socket
import subprocess
import sys
import threading
import time
from itertools import repeat

import pytest

from axiom.errors import AxiomError
from axiom.harness.scripted import Raw, ScriptedModel, body, call, delta, error, say, stream
from axiom.models import client, http
from axiom.models import server as transport
from axiom.models.chat import ContextOverflow, ModelError
from axiom.models.connect import connect
from tests.models.mocks import HELLO, Listener, dead_address

PARTIAL = delta({"content": "The total is"})


def chat(*steps, request=HELLO, user=None):
    with (
        ScriptedModel(steps) as server,
        connect("auto", base_url=server.url, user=user or Listener()) as model,
    ):
        return model.chat(request), server.requests


def test_a_reply_with_everything():
    usage = {"choices": [], "usage": {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": 4}}}
    reply, (sent,) = chat(stream(delta({"content": "\u2705"}), ": ping", usage))
    assert (reply.content, reply.finish, reply.prompt_tokens, reply.cached_tokens) == ("\u2705", "stop", 9, 4)
    assert (sent["model"], sent["stream"], sent["messages"]) == ("test-model", True, HELLO["messages"])


def test_text_arrives_before_the_reply_ends():
    seen = threading.Event()

    def slowly():
        yield from stream(PARTIAL, finish=None).chunks
        yield from stream(delta({"content": " 7" if seen.wait(20) else " late"})).chunks

    with ScriptedModel([Raw(slowly())]) as server, connect("auto", base_url=server.url) as model:
        assert model.chat(HELLO, lambda _: seen.set()).content == "The total is 7"


def test_probabilities_are_asked_for_unstreamed():
    reply, (sent,) = chat(say("yes", logprobs={"yes": -0.1, "no": -2.5}), request={**HELLO, "logprobs": True})
    assert reply.logprobs == {"yes": -0.1, "no": -2.5}
    assert sent["stream"] is False


def test_a_server_that_does_not_stream():
    calls = [{"id": "c", "function": {"name": "add", "arguments": {"a": n}}} for n in (1, 2)]
    reply, _ = chat(body({"choices": [{"message": {"content": None, "tool_calls": calls}}]}))
    assert [each.arguments for each in reply.calls] == ['{"a": 1}', '{"a": 2}']


def test_an_id_in_the_history_is_not_given_again():
    history = [{"role": "assistant", "content": "", "tool_calls": [{"id": "call_1_0"}]}]
    reply, _ = chat(call("now"), request={"messages": history})
    assert reply.calls[0].id != "call_1_0"


@pytest.mark.parametrize(
    ("step", "said"),
    [
        (body({"error": "no such route"}), "no such route"),
        (body({"detail": "nothing here"}), "nothing here"),
        (body({"object": "error", "message": "bad"}, 400), "bad"),
        (error("template failed"), "template failed"),
        (Raw(["<html>Sign in</html>"]), "not a chat reply"),
        (Raw([]), "incomplete"),
        (stream(PARTIAL, 'event: error\ndata: {"message": "engine stopped"}'), "incomplete.*engine stopped"),
        (stream(PARTIAL, "event: error", {"error": {"message": "engine stopped"}}), "engine stopped"),
        (stream(PARTIAL, 'error: {"message": "engine stopped"}'), "engine stopped"),
        (stream(PARTIAL, finish="error"), "middle of the reply"),
        (stream(PARTIAL, finish=None), "incomplete"),
        (stream(PARTIAL, 'data: {"choices": [{"del'), "not a chat reply"),
    ],
)
def test_a_failure_is_never_taken_for_an_answer(step, said):
    with pytest.raises(ModelError, match=said):
        chat(step, say("a second try"))


@pytest.mark.parametrize(
    ("step", "context", "prompt"),
    [
        (
            error("too big", 400, type="exceed_context_size_error", n_ctx=4096, n_prompt_tokens=5000),
            4096,
            5000,
        ),
        (error("Trying to keep the first 9000 tokens, with context length of only 4096", 400), 4096, 9000),
        (error("This model's maximum context length is 2048 tokens. You requested 3000", 400), 2048, 3000),
        (stream('event: error\ndata: {"error": {"message": "Context size has been exceeded."}}'), None, None),
    ],
)
def test_overflow(step, context, prompt):
    with pytest.raises(ContextOverflow) as raised:
        chat(step)
    assert (raised.value.context, raised.value.prompt_tokens) == (context, prompt)


def test_retries_while_the_model_loads():
    user = Listener()
    reply, _ = chat(error("Loading model", 503), error("Loading model", 503), say("Hi"), user=user)
    assert reply.content == "Hi"
    assert user.notices == ["Waiting for the server to load its model."]


@pytest.mark.parametrize("step", [error("Loading model", 503), error("Slow down", 429)])
def test_retries_end(step, monkeypatch):
    monkeypatch.setattr(transport, "LOADING_SECONDS", 0.2)
    with ScriptedModel(repeat(step)) as server, connect("auto", base_url=server.url) as model:
        with pytest.raises(ModelError, match=str(step.status)):
            model.chat(HELLO)
        assert len(server.requests) <= 4


def test_a_server_that_rejects_stream_options():
    reply, requests = chat(error("Unknown field stream_options", 400), say("Hi"))
    assert reply.content == "Hi"
    assert "stream_options" not in requests[1]


def test_a_cold_load_is_waited_for_on_one_connection(monkeypatch):
    monkeypatch.setattr(transport, "CONNECT_SECONDS", 0.2)
    monkeypatch.setattr(client, "NOTICE_SECONDS", 0.01)
    user = Listener()
    reply, requests = chat(lambda _: time.sleep(0.5) or say("Hi"), user=user)
    assert (reply.content, len(requests)) == ("Hi", 1)
    assert user.notices == ["Waiting for test-model to answer."]


@pytest.mark.parametrize("pings", [False, True])
def test_the_wait_for_a_token_ends(pings, monkeypatch):
    monkeypatch.setenv("AXIOM_TIMEOUT", "0.2")
    step = Raw(time.sleep(0.02) or ": ping\n\n" for _ in range(999)) if pings else Raw(map(time.sleep, [20]))
    with pytest.raises(ModelError, match=r"nothing for 0\.2 s.*AXIOM_TIMEOUT"):
        chat(step)


@pytest.mark.parametrize(("actual", "warnings"), [("test-model:2", 0), ("acme/test-model", 0), ("large", 1)])
def test_another_model_answers(actual, warnings):
    user = Listener()
    chat(stream({**PARTIAL, "model": actual}), user=user)
    assert len([text for text in user.notices if actual in text]) == warnings


def test_loopback_never_goes_through_a_proxy(monkeypatch):
    with ScriptedModel() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("ALL_PROXY", f"socks4://127.0.0.1:{proxy.port}")
        assert chat(say("Hi"))[0].content == "Hi"
        assert proxy.log == []
        with http.client("http://models.invalid/") as remote:
            remote.get("http://models.invalid/")
        assert proxy.log == [("http://models.invalid/", {})]
        with pytest.raises(AxiomError, match="NO_PROXY"):
            http.client("https://models.invalid/")


@pytest.mark.parametrize("listening", ["127.0.0.1", "::1"])
def test_localhost_is_tried_on_ipv4_first(listening, monkeypatch):
    tried, real = [], socket.create_connection

    def dial(address, *args, **kwargs):
        tried.append(address[0])
        if address[0] != listening:
            raise ConnectionRefusedError
        return real(("127.0.0.1", address[1]), *args, **kwargs)

    with ScriptedModel([say("Hi")]) as server, monkeypatch.context() as patch:
        patch.setattr(socket, "create_connection", dial)
        with connect("auto", base_url=f"localhost:{server.port}") as model:
            assert model.chat(HELLO).content == "Hi"
    assert tried[0] == "127.0.0.1"


@pytest.mark.parametrize("form", ["{}", "{}/", "{}/v1/", " {}/v1\n", "{}/v1/chat/completions"])
def test_addresses_as_people_type_them(form):
    with ScriptedModel() as server, connect("auto", base_url=form.format(server.url[:-3])) as model:
        assert model.server.url == server.url


@pytest.mark.parametrize(
    "address", ["ftp://host", "http://", "http://a b", "http://[", "http://a..b", "x:99999"]
)
def test_a_bad_address(address):
    with pytest.raises(ModelError, match="not a server's address"):
        connect("auto", base_url=address)


def test_no_server_and_no_password_in_the_message():
    with dead_address() as address, pytest.raises(ModelError, match="No model server answers") as raised:
        connect("auto", base_url=address.replace("//", "//me:secret@"))
    assert "secret" not in str(raised.value)


def test_the_key(monkeypatch):
    with ScriptedModel([say("Hi")], key="sesame") as server:
        monkeypatch.setenv("AXIOM_BASE_URL", server.url)
        with pytest.raises(ModelError, match="AXIOM_API_KEY"):
            connect("auto")
        monkeypatch.setenv("AXIOM_API_KEY", "sesame\r\n")
        with connect("auto") as model:
            assert model.chat(HELLO).content == "Hi"


def test_httpx_is_imported_cheaply_and_still_whole():
    code = (
        "import sys, axiom.models.connect, httpx\n"
        "assert not {'rich', 'pygments', 'click', 'filelock', 'asyncio'} & set(sys.modules)\n"
        "httpx.main(['--help'])"
    )
    done = subprocess.run([sys.executable, "-X", "utf8", "-c", code], capture_output=True, encoding="utf-8")
    assert "HTTPX" in done.stdout, done.stderr
