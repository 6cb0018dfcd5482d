"""An OpenAI-compatible server on loopback that plays a script, for testing without a model.

    with ScriptedModel([call("exists_file", name="a.txt"), say("It exists.")]) as server:
        with axiom.open_agent("MyAgent", base_url=server.url, model="test-model") as agent: ...

Each chat request takes the next step. A step is one of the replies below, or a function from the
request's body to one. Axiom's one-token check of a call is told yes and takes no step, unless the whole
script is one function.
"""

import json
import socket
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

Json = dict[str, Any]


@dataclass
class Said:
    """An assistant's message, streamed or whole as the request asks. `a + b` is one message with both."""

    content: str = ""
    calls: list[tuple[str, str]] = field(default_factory=list)
    reasoning: str = ""
    finish: str | None = None
    logprobs: Mapping[str, float] | None = None
    prompt_tokens: int | None = None

    def __add__(self, other: "Said") -> "Said":
        return Said(self.content + other.content, self.calls + other.calls, self.reasoning + other.reasoning)


@dataclass
class Raw:
    """Exact bytes. Each chunk is sent as it is produced, so a generator can pause between them."""

    chunks: Iterable[bytes | str]
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=lambda: {"Content-Type": "text/event-stream"})


Step = Said | Raw | Callable[[Json], "Step"]


def say(
    text: str,
    *,
    reasoning: str = "",
    finish: str | None = None,
    logprobs: Mapping[str, float] | None = None,
    prompt_tokens: int | None = None,
) -> Said:
    """Words. `logprobs` are the candidates for the first token."""
    return Said(text, [], reasoning, finish, logprobs, prompt_tokens)


def call(tool: str, arguments: str | None = None, /, **named: object) -> Said:
    """A call, with its arguments by name or as the raw text that a model might write."""
    return Said(calls=[(tool, json.dumps(named) if arguments is None else arguments)])


def body(value: object, status: int = 200) -> Raw:
    """One JSON document."""
    return Raw([json.dumps(value)], status, {"Content-Type": "application/json"})


def error(message: str, status: int = 500, **details: object) -> Raw:
    return body({"error": {"message": message, **details}}, status)


def delta(value: Json, finish: str | None = None) -> Json:
    """The event that carries one delta."""
    return {"choices": [{"index": 0, "delta": value, "finish_reason": finish}]}


def stream(*events: Json | str, finish: str | None = "stop") -> Raw:
    """Events, each an object or a literal line. With `finish=None` the stream just breaks off."""
    ending: list[Json | str] = [delta({}, finish), "data: [DONE]"] if finish else []
    return Raw([_frame(event) for event in (*events, *ending)])


class ScriptedModel:
    """`steps` may be endless, or one function that answers every request.

    `routes` maps other paths to a JSON value, a `Raw`, or a function from the request's body to either.
    `tools=False` plays a model whose template has no tool support.
    """

    def __init__(
        self,
        steps: Iterable[Step] | Callable[[Json], Step] = (),
        *,
        names: Sequence[str] = ("test-model",),
        context: int = 8192,
        tools: bool = True,
        key: str | None = None,
        routes: Mapping[str, Any] | None = None,
    ) -> None:
        #: The bodies of the chat requests so far.
        self.requests: list[Json] = []
        #: The path and body of every request so far.
        self.log: list[tuple[str, Json]] = []
        self.routes: dict[str, Any] = {
            "/v1/models": {"object": "list", "data": [{"id": n, "owned_by": "llamacpp"} for n in names]},
            "/props": {
                "default_generation_settings": {"n_ctx": context},
                "chat_template_caps": {"supports_tools": tools},
            },
            "/v1/chat/completions": self._chat,
            **(routes or {}),
        }
        self._steps: Iterator[Step] = iter(lambda: steps, None) if callable(steps) else iter(steps)
        self._hears_checks = callable(steps)
        self._key = key
        self._lock = threading.Lock()
        self._open: set[socket.socket] = set()
        self._closing = False

    def __enter__(self) -> Self:
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self.port: int = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/v1"
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        # Closing a socket does not wake the thread that waits on it.
        socket.create_connection(("127.0.0.1", self.port)).close()
        self._acceptor.join()
        self._listener.close()
        for connection in list(self._open):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        while not self._closing:
            connection, _ = self._listener.accept()
            self._open.add(connection)
            threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            _Handler(connection, ("", 0), self)  # type: ignore[arg-type]
        self._open.discard(connection)

    def _answer(self, path: str, request: Json, authorization: str | None) -> Raw:
        self.log.append((path, request))
        if self._key and authorization != f"Bearer {self._key}":
            return error("Invalid API key", 401, code="invalid_api_key")
        route = self.routes.get(path, error("No such route", 404))
        answer = route(request) if callable(route) else route
        return answer if isinstance(answer, Raw) else body(answer)

    def _chat(self, request: Json) -> Raw:
        if request.get("max_tokens") == 1 and not self._hears_checks:
            return _render(say("yes"), request, 0)
        with self._lock:
            self.requests.append(request)
            number = len(self.requests)
            step = next(self._steps, error(f"The script has no step for request {number}"))
        while callable(step):
            step = step(request)
        return step if isinstance(step, Raw) else _render(step, request, number)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: ScriptedModel  # type: ignore[assignment]

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        answer = self.server._answer(self.path, request, self.headers.get("Authorization"))
        self.send_response_only(answer.status)
        for name, value in {**answer.headers, "Transfer-Encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in filter(None, answer.chunks):
            data = chunk.encode() if isinstance(chunk, str) else chunk
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST


def _frame(event: Json | str) -> str:
    return f"{event}\n\n" if isinstance(event, str) else f"data: {json.dumps(event)}\n\n"


def _render(said: Said, request: Json, number: int) -> Raw:
    message: Json = {"role": "assistant", "content": said.content}
    if said.reasoning:
        message["reasoning_content"] = said.reasoning
    if said.calls:
        message["tool_calls"] = [
            {"index": at, "id": f"call_{number}_{at}", "type": "function", "function": function}
            for at, function in enumerate({"name": name, "arguments": text} for name, text in said.calls)
        ]
    choice: Json = {"index": 0, "finish_reason": said.finish or ("tool_calls" if said.calls else "stop")}
    if said.logprobs:
        top = [{"token": token, "logprob": value} for token, value in said.logprobs.items()]
        choice["logprobs"] = {"content": [{**top[0], "top_logprobs": top}]}
    head: Json = {"id": f"chatcmpl-{number}", "created": 0, "model": request.get("model")}
    if (tokens := said.prompt_tokens) is not None:
        head["usage"] = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    if not request.get("stream"):
        return body({**head, "object": "chat.completion", "choices": [{**choice, "message": message}]})
    head["object"] = "chat.completion.chunk"
    events = [{**head, **delta(message)}, {**head, "choices": [{**choice, "delta": {}}]}]
    return stream(*events, "data: [DONE]", finish=None)
