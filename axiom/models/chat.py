"""What a model's server sends back. Cheap to import."""

from typing import Literal

from msgspec import Struct

from axiom.errors import AxiomError


class ToolCall(Struct, frozen=True):
    #: Never blank, and unlike every other id in the reply and in the request's messages.
    id: str
    name: str
    #: As the model wrote them: possibly empty, cut off or not JSON.
    arguments: str


class Reply(Struct):
    content: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = []
    finish: str | None = None
    prompt_tokens: int | None = None
    #: The candidates for the first token, with the natural logarithm of each one's probability.
    logprobs: dict[str, float] | None = None
    #: How many of the prompt's tokens the server did not have to read again.
    cached_tokens: int | None = None


class Delta(Struct, frozen=True):
    kind: Literal["content", "reasoning"]
    text: str


class ModelError(AxiomError):
    """No complete reply came."""

    #: The HTTP status, where the server answered with a refusal.
    status: int | None = None


class Unreachable(ModelError):
    """The connection failed before any of a reply came."""


class ContextOverflow(ModelError):
    """The request does not fit the context that the model was loaded with."""

    def __init__(self, message: str, context: int | None = None, prompt_tokens: int | None = None) -> None:
        super().__init__(message)
        self.context = context
        self.prompt_tokens = prompt_tokens
