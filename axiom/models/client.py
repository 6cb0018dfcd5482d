"""Chat requests to one model. What a reply means is for the conversation to decide."""

import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, Self

from axiom.models import names
from axiom.models.assemble import Assembly
from axiom.models.chat import ContextOverflow, Delta, ModelError, Reply
from axiom.models.server import Server
from axiom.models.stream import DONE, events

NOTICE_SECONDS = 5.0


class Model:
    #: Whether to tell the user when the first reply is slow to begin.
    _explains_waits = True

    def __init__(self, server: Server, name: str, context: int, native_tools: bool) -> None:
        self.server = server
        self.name = name
        #: The tokens that the model is loaded with, which may be far fewer than it could take.
        self.context = context
        #: Whether its chat template shows it the `tools` of a request.
        self.native_tools = native_tools
        self._answering = {name}
        self._usage: dict[str, Any] = {"stream_options": {"include_usage": True}}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.server.close()

    def chat(self, request: dict[str, Any], on_delta: Callable[[Delta], None] | None = None) -> Reply:
        """`request` is an OpenAI chat body without "model" and "stream". Raises `ModelError`."""
        # llama-server refuses to stream probabilities together with tools.
        mode = {"stream": False} if request.get("logprobs") else {"stream": True, **self._usage}
        assembly = Assembly([tool["function"]["name"] for tool in request.get("tools") or ()], on_delta)
        try:
            self._receive({**request, **mode, "model": self.name}, assembly)
        except ContextOverflow as overflow:
            self.context = min(self.context, overflow.context or self.context)
            raise
        except ModelError as error:
            if assembly.begun and "incomplete" not in str(error):
                raise ModelError(f"The reply is incomplete. {error}") from None
            if not (error.status and "stream_options" in mode and "stream_options" in str(error)):
                raise
            self._usage = {}
            return self.chat(request, on_delta)
        self._check_name(assembly.model or self.name)
        taken = [call["id"] for said in request["messages"] for call in said.get("tool_calls") or ()]
        return assembly.reply(taken)

    def _check_name(self, actual: str) -> None:
        """LM Studio lets whichever model is loaded answer for a name that it does not know."""
        if actual not in self._answering and not names.same(self.name, actual):
            self.server.user.notice(f"Warning: {actual[:200]!r} answered in place of {self.name!r}.")
        self._answering.add(actual)

    def _receive(self, body: dict[str, Any], assembly: Assembly) -> None:
        server = self.server
        waiting = threading.Timer(NOTICE_SECONDS, server.user.notice, [f"Waiting for {self.name} to answer."])
        if self._explains_waits:
            self._explains_waits = False
            waiting.daemon = True
            waiting.start()
        heard = time.monotonic()

        def watched(chunks: Iterator[bytes]) -> Iterator[bytes]:
            # Keep-alive comments would put off the socket's own timeout for ever.
            for chunk in chunks:
                yield chunk
                if time.monotonic() - heard > server.timeout:
                    raise server.silent(server.timeout)

        try:
            with server.open(f"{server.url}/chat/completions", body, server.timeout) as response:
                heard = time.monotonic()
                for event in events(watched(response.iter_bytes())):
                    if event is DONE:
                        return
                    waiting.cancel()
                    assembly.add(event)
                    heard = time.monotonic()
        finally:
            waiting.cancel()
        if assembly.finish is None:
            raise server.cut_off()
