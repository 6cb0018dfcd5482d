"""Whether a call serves the request. Small models call a tool whenever they have one.

Two signs are weighed, each the odds of a single token: how readily the model began a call and not words,
and what it says when asked whether the skill fits. Both requests extend the conversation's own prompt, so
the server reads only what is new and keeps its cache.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from axiom.conversation.budget import clip
from axiom.conversation.meaning import Proposal
from axiom.conversation.speaker import Speaker, said
from axiom.conversation.transcript import Message
from axiom.models.chat import ModelError, Reply

# Natural logarithms of odds. A model that is this ready to call is not questioned.
SURE = 4.0
# At this readiness the question alone decides. Less counts against the call, and more for it.
USUAL = 3.0

_TASK = "First judge some tools. Say yes if the tool does what is asked or a step of it, and no otherwise."
_QUESTION = "Request: {request}\nTool: {tool}\nCan this tool do what is asked?"
_EXAMPLES = (
    ("Why do currencies lose value?", "Get the exchange rate of two currencies.", "no"),
    ("Find my dentist visit and move it to Friday.", "Search the calendar.", "yes"),
    ("What does bread cost at the corner shop?", "Look up a shop's opening hours.", "no"),
    ("Text my sister that I am late.", "Send a text message.", "yes"),
)
_MAX_QUOTED = 200


class Check:
    """Lets a call through whenever the server cannot say."""

    def __init__(self, speaker: Speaker) -> None:
        self._speaker = speaker
        self._odds: dict[str, Any] = {"logprobs": True, "top_logprobs": 10}
        self._answers = True

    def serves(self, proposals: Sequence[Proposal]) -> bool:
        """Whether any does. Once one call serves the request, the others are further steps."""
        if not self._answers:
            return True
        readiness = self._readiness()
        if readiness is not None and readiness >= SURE:
            return True
        leaning = 0.0 if readiness is None else readiness - USUAL
        for name in dict.fromkeys(proposal.skill for proposal in proposals):
            fit = self._fit(name)
            if fit is None or fit + leaning >= 0:
                return True
        return False

    def _readiness(self) -> float | None:
        """From the first token of the reply again: servers do not stream probabilities beside tools."""
        if not self._odds or self._speaker.guided:
            return None
        reply = self._one_token([])
        if reply is None or not reply.logprobs:
            self._odds = {}
            return None
        first = max(reply.logprobs, key=reply.logprobs.__getitem__)
        if reply.reasoning or _is_word(first) or "think" in first:
            # The model talks or thinks before it calls, so its first token decided nothing.
            return None
        return _log_odds(reply.logprobs, lambda token: not _is_word(token), _is_word)

    def _fit(self, name: str) -> float | None:
        reply = self._one_token(self._questions(name))
        if reply is None and self._odds:
            # Perhaps it was the probabilities that the server refused.
            self._odds = {}
            reply = self._one_token(self._questions(name))
        if reply is None:
            return None
        candidates = reply.logprobs or {reply.content: 0.0}
        if _bare(max(candidates, key=candidates.__getitem__)) not in ("yes", "no"):
            # A model that thinks first cannot answer in one token, now or later.
            self._answers = not reply.reasoning
            return None
        return _log_odds(candidates, lambda token: _bare(token) == "yes", lambda token: _bare(token) == "no")

    def _questions(self, name: str) -> list[Message]:
        speaker = self._speaker
        request = next(each for each in reversed(speaker.transcript.messages) if each["role"] == "user")
        tool = speaker.toolbox.skills[name].desc or name
        messages = [{"role": "assistant", "content": "I could use a tool."}, said(_TASK)]
        for asked, offered, verdict in _EXAMPLES:
            messages += [
                said(_QUESTION.format(request=asked, tool=offered)),
                {"role": "assistant", "content": verdict},
            ]
        question = _QUESTION.format(
            request=clip(request["content"], _MAX_QUOTED), tool=clip(tool, _MAX_QUOTED)
        )
        return [*messages, said(question)]

    def _one_token(self, aside: Sequence[Message]) -> Reply | None:
        try:
            return self._speaker.send(aside, tools=True, temperature=0, max_tokens=1, **self._odds)
        except ModelError:
            return None


def _is_word(token: str) -> bool:
    return token.strip()[:1].isalnum()


def _bare(token: str) -> str:
    return token.strip(" \n.\u2581\u0120").lower()


def _log_odds(candidates: dict[str, float], pro: Callable[[str], bool], con: Callable[[str], bool]) -> float:
    def mass(counts: Callable[[str], bool]) -> float:
        return 1e-6 + sum(math.exp(min(value, 0)) for token, value in candidates.items() if counts(token))

    return math.log(mass(pro) / mass(con))
