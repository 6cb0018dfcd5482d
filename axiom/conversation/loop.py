"""The tool-calling loop. Whatever ends a turn, the conversation can go on after it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from axiom.calls.skills import Approve, Skills
from axiom.conversation.check import Check
from axiom.conversation.events import Answer, Event, OnEvent
from axiom.conversation.guided import guided_reply
from axiom.conversation.markup import Gate
from axiom.conversation.meaning import Meaning, echoes, meaning, propose
from axiom.conversation.rounds import Rounds
from axiom.conversation.speaker import ENLARGE, Speaker, said
from axiom.conversation.structured import Shape
from axiom.conversation.toolbox import Toolbox
from axiom.conversation.transcript import Message, Transcript, closing
from axiom.errors import UsageError
from axiom.models.chat import ModelError, Reply
from axiom.user import NOBODY, User

if TYPE_CHECKING:
    from axiom.models.client import Model

_IN_WORDS = "Answer my request now, in a sentence of your own. Do not call a tool."
_PROPERLY = (
    "Your tool call was incomplete or not in the right form, so nothing ran. "
    "Make the call again properly, or answer in words."
)
_EMPTY = "Your reply was empty. Go on with my request."
_OTHER_MODEL = "Ask again, or choose another model with --model."


def check_request(prompt: str, schema: object) -> Shape | None:
    """Refuse what no model could answer, before one is started."""
    if not isinstance(prompt, str) or not prompt.strip():
        raise UsageError("The prompt is empty. Give the text to ask.")
    return None if schema is None else Shape(schema)


class Conversation:
    """One turn at a time. `user` is told when something is left out to fit the context."""

    def __init__(
        self, skills: Skills, model: "Model", transcript: Transcript | None = None, *, user: User = NOBODY
    ) -> None:
        manifest = skills.agent.manifest
        self.transcript = Transcript() if transcript is None else transcript
        self._skills = skills
        self._settings = manifest.model
        self._user = user
        self._toolbox = Toolbox(manifest.skills)
        self._speaker = Speaker(model, manifest, self._toolbox, self.transcript, user)
        self._check = Check(self._speaker) if manifest.model.check_calls else None
        self._ids = {each["tool_call_id"] for each in self.transcript.messages if each["role"] == "tool"}

    def ask(
        self,
        prompt: str,
        *,
        approve: Approve,
        schema: dict[str, Any] | None = None,
        on_event: OnEvent | None = None,
    ) -> Answer:
        """A fault of the model or its server gives a failed answer. Anything else is raised."""
        shape = check_request(prompt, schema)
        emit = on_event or _ignore
        rounds = Rounds(self._skills, self._speaker, approve, emit, self._check)
        content = reason = data = None
        self._close_turn()
        try:
            self._speaker.require_room(prompt)
            self.transcript.add({"role": "user", "content": prompt.encode(errors="replace").decode()})
            words = self._work(rounds, emit) if self._toolbox.skills or shape is None else None
            content, data = shape.obtain(self._speaker, words) if shape else (words, None)
            self.transcript.add({"role": "assistant", "content": content})
        except ModelError as error:
            reason = str(error)
        finally:
            self._close_turn()
        calls = [outcome.summary() for outcome in rounds.outcomes]
        return Answer("complete" if reason is None else "failed", content, reason, rounds.steps, calls, data)

    def _close_turn(self) -> None:
        if missing := closing(self.transcript.messages):
            self.transcript.add(*missing)

    def _work(self, rounds: Rounds, emit: OnEvent) -> str:
        """Run rounds of calls until the model answers in words."""
        while rounds.steps < self._settings.max_steps and not rounds.circling:
            reply, meant = self._reply(emit, tools=not (rounds.needless and self._speaker.guided))
            if not meant.calls:
                return meant.words
            proposals = propose(meant.calls, reply.finish == "length", self._toolbox, self._ids)
            rounds.play(meant.words, proposals, at_once=not (meant.words or reply.reasoning))
        if rounds.circling:
            why, advice = f"The model kept repeating a call to {rounds.outcomes[-1].skill}", _OTHER_MODEL
        else:
            why = f"The turn reached its limit of {rounds.steps} steps"
            advice = 'Ask for less at once, or raise "max-steps" under "model" in .agent.json.'
        reply, meant, gate = self._hear([said(_IN_WORDS)], emit, tools=False)
        if meant.calls or meant.botched or not meant.words or reply.finish == "length":
            raise ModelError(f"{why}, and no answer came. {advice}")
        gate.release(meant.words)
        if not rounds.needless:
            self._user.notice(f"{why}, so the model was asked to answer with what it had.")
        return meant.words

    def _reply(self, emit: OnEvent, *, tools: bool) -> tuple[Reply, Meaning]:
        """A reply that holds calls or an answer. The model gets a second try, and no skill runs for it."""
        last = self.transcript.messages[-1]
        reply, meant, gate = self._hear([], emit, tools=tools)
        if not meant.calls:
            correction = None
            if meant.botched:
                correction = _PROPERLY if tools else _IN_WORDS
            elif not meant.words:
                self._speaker.suspect_overflow()
                correction = _EMPTY
            elif last["role"] == "tool" and echoes(meant.words, last["content"]):
                correction, tools = _IN_WORDS, False
            if correction:
                reply, meant, gate = self._hear([said(correction)], emit, tools=tools)
        gate.release(meant.words)
        if meant.calls:
            return reply, meant
        if reply.finish == "length":
            if meant.words:
                self.transcript.add({"role": "assistant", "content": meant.words})
            raise ModelError(f"The model ran out of room, and its answer was cut off. {ENLARGE}")
        if meant.botched:
            raise ModelError(
                f"The model twice failed to make a proper call, and no answer came. {_OTHER_MODEL}"
            )
        if not meant.words:
            advice = f"Its context may be full. {ENLARGE}" if self._speaker.nearly_full else _OTHER_MODEL
            raise ModelError(f"The model's reply was empty twice, so no answer came. {advice}")
        return reply, meant

    def _hear(self, aside: Sequence[Message], emit: OnEvent, *, tools: bool) -> tuple[Reply, Meaning, Gate]:
        gate = Gate(emit)
        if tools and self._speaker.guided:
            reply = guided_reply(self._speaker, aside, gate.feed)
        else:
            reply = self._speaker.send(aside, tools=tools, on_delta=gate.feed)
        return reply, meaning(reply, self._toolbox, self.transcript.messages), gate


def _ignore(event: Event) -> None:
    pass
