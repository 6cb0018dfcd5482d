"""Requests to the model, each made to fit its context."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from axiom.agents.manifest import Manifest
from axiom.conversation.budget import Window, cost, tokens
from axiom.conversation.toolbox import Toolbox
from axiom.conversation.transcript import Message, Transcript
from axiom.models.chat import ContextOverflow, Delta, ModelError, Reply
from axiom.user import User

if TYPE_CHECKING:
    from axiom.models.client import Model

OnDelta = Callable[[Delta], None] | None

ENLARGE = (
    "For a larger context set AXIOM_CONTEXT, or load the model with one: 'lms load MODEL --context-length N' "
    "in LM Studio, --ctx-size in llama.cpp, OLLAMA_CONTEXT_LENGTH in Ollama."
)
_MAX_RESERVE = 4096
_MAX_OVERFLOWS = 5
_GUIDE = "You can use these skills. Their results will be given to you. Never make up a result."


class Speaker:
    def __init__(
        self, model: "Model", manifest: Manifest, toolbox: Toolbox, transcript: Transcript, user: User
    ) -> None:
        self.toolbox = toolbox
        self.transcript = transcript
        #: Whether the model's template lacks tools, so that skills are described in words.
        self.guided = bool(toolbox.skills) and not model.native_tools
        self.context = model.context
        #: Whether a prompt stays cached beside another, which is assumed where cached tokens are counted.
        self.keeps_prompts = False
        self.spec = "\n".join(manifest.behaviour.spec or ())
        self._model = model
        self._user = user
        self._temperature = manifest.model.temperature
        lines = [self.spec] if self.spec else []
        if self.guided:
            lines += [_GUIDE, *toolbox.in_words()]
        self._system = [{"role": "system", "content": "\n".join(lines)}] if lines else []
        self._fixed = sum(map(cost, self._system))
        if toolbox.skills and not self.guided:
            # A template adds its own instructions to the list of tools.
            self._fixed += 100 + tokens(json.dumps(toolbox.definitions, ensure_ascii=False))
        # Real tokens for each estimated one. It only grows, so that the window does not move back and forth.
        self._scale = 1.0
        self._window = Window(0)
        self._estimate = 0
        self._told: set[str] = set()

    def require_room(self, prompt: str) -> None:
        """Some servers would cut such a prompt without a word, and answer what is left."""
        needed = self._fixed + tokens(prompt)
        if needed * 0.75 > self.context:
            raise ModelError(
                f"The prompt, with the agent's instructions and skills, takes about {needed:,} tokens, "
                f"and the model's context holds {self.context:,}. Shorten it. {ENLARGE}"
            )

    def send(
        self, aside: Sequence[Message] = (), *, tools: bool = False, on_delta: OnDelta = None, **options: Any
    ) -> Reply:
        """The conversation, then `aside`, which is not remembered. `options` go into the request."""
        request = {"temperature": self._temperature, **options}
        if tools and self.toolbox.skills and not self.guided:
            request["tools"] = self.toolbox.definitions
        messages = self._messages(aside)
        for _ in range(_MAX_OVERFLOWS):
            try:
                reply = self._model.chat({"messages": messages, **request}, on_delta)
            except ContextOverflow as error:
                self.context = min(error.context or self.context, self.context)
                self._measured(error.prompt_tokens)
                if not (messages := self._shorter(messages, aside)):
                    break
            else:
                self._measured(reply.prompt_tokens)
                self.keeps_prompts |= reply.cached_tokens is not None
                return reply
        raise ModelError(f"This turn does not fit the model's context of {self.context:,} tokens. {ENLARGE}")

    def apart(self, messages: list[Message], **options: Any) -> Reply:
        """A request that holds nothing of the conversation."""
        return self._model.chat({"messages": messages, **options})

    @property
    def nearly_full(self) -> bool:
        """Whether the last request may have overflowed, if the estimate is poor."""
        return self._estimate * self._scale > self.context * 0.4

    def suspect_overflow(self) -> None:
        """An empty reply is how LM Studio may overflow, so send less from now on."""
        if self.nearly_full:
            self._scale = min(self._scale * 1.6, max(self._scale, 3))

    def _measured(self, real: int | None) -> None:
        if real and real > self._estimate * self._scale * 1.1 and real > self.context / 4:
            self._scale = real / self._estimate * 1.05

    def _shorter(self, refused: list[Message], aside: Sequence[Message]) -> list[Message]:
        """Fewer tokens than the server refused, or nothing if no less can be sent."""
        scale, size = self._scale, self._estimate
        for _ in range(20):
            messages = self._messages(aside)
            if self._estimate <= size * 0.75:
                return messages
            self._scale *= 1.2
        if self._estimate < size and messages != refused:
            self._scale = max(scale, self.context / self._estimate)
            return messages
        # The fault is this turn's, and later ones should not pay for it.
        self._scale = scale
        return []

    def _messages(self, aside: Sequence[Message]) -> list[Message]:
        reserve = min(self.context // 4, _MAX_RESERVE)
        room = int((self.context - reserve) / self._scale) - self._fixed
        if room != self._window.room:
            self._window = Window(room)
        view = self._window.view(self.transcript.messages)
        extra = sum(map(cost, aside))
        if extra > reserve // 2 and sum(map(cost, view)) + extra > room:
            view = Window(room - extra).view(view)
        if self._window.clipped:
            self._tell(f"A skill's result was clipped to fit the model's {self.context:,} tokens. {ENLARGE}")
        if self._window.dropped:
            self._tell(f"The oldest turns no longer fit the model's {self.context:,} tokens. {ENLARGE}")
        messages = [*view, *aside]
        self._estimate = self._fixed + sum(map(cost, messages))
        return self._system + _alternating(_in_words(messages) if self.guided else messages)

    def _tell(self, text: str) -> None:
        if text not in self._told:
            self._told.add(text)
            self._user.notice(text)


def _in_words(messages: list[Message]) -> list[Message]:
    """For a template that would drop calls and results."""
    plain = []
    for message in messages:
        if message["role"] == "tool":
            plain.append({"role": "user", "content": f"Result: {message['content']}"})
        elif calls := message.get("tool_calls"):
            used = (
                f"I use {call['function']['name']} with {call['function']['arguments']}." for call in calls
            )
            plain.append({"role": "assistant", "content": "\n".join(used)})
        else:
            plain.append(message)
    return plain


def _alternating(messages: list[Message]) -> list[Message]:
    """Strict templates refuse two user messages in a row, and one straight after a result."""
    joined: list[Message] = []
    for message in messages:
        before = joined[-1]["role"] if joined and message["role"] == "user" else None
        if before == "user":
            joined[-1] = {"role": "user", "content": f"{joined[-1]['content']}\n\n{message['content']}"}
        elif before == "tool":
            joined += [{"role": "assistant", "content": "I have the result."}, message]
        else:
            joined.append(message)
    return joined


def said(text: str) -> Message:
    """Axiom's own words to the model."""
    return {"role": "user", "content": text}


def shaped(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    """The `response_format` that holds a reply to `schema`."""
    return {"type": "json_schema", "json_schema": {"name": name, "strict": True, "schema": schema}}
