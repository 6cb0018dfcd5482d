"""Whether a call serves the request. Small models call a tool whenever they have one.

Three signs are added up, as natural logarithms of odds: how readily the model began a call and not words,
where its arguments come from, and what it says when asked whether the skill fits.
"""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from axiom.conversation.budget import clip
from axiom.conversation.meaning import Proposal
from axiom.conversation.speaker import Speaker, said
from axiom.conversation.transcript import Message
from axiom.models.chat import ModelError, Reply

# The readiness that counts neither for a call nor against it.
USUAL = 2.0
# What it costs a call to have made up all of its required arguments.
MADE_UP = 2.0
# What it gains by passing on a name, such as a file's or a site's, exactly as the conversation gave it.
NAMED = 2.0
# A call that is this far ahead on those two signs is not questioned.
CLEAR = 1.5

_TASK = (
    "You judge whether a tool fits a request. Answer yes if the tool does what is asked, or a step of it. "
    "Answer no if it does something else."
)
_QUESTION = "Request: {request}\nTool: {tool}\nCan this tool do what is asked?"
_EXAMPLES = (
    ("Text my sister that I am late.", "Send a text message to a phone number.", "yes"),
    ("Why do currencies lose value?", "Get the current exchange rate of two currencies.", "no"),
    ("How much does bread cost at the corner shop?", "Look up the opening hours of a shop.", "no"),
    ("Find my dentist appointment and move it to Friday.", "Search the calendar for an event.", "yes"),
    ("Thanks, that was kind of you!", "Set an alarm.", "no"),
    ("How much fits in a can of radius 4 and height 10?", "Compute the volume of a cylinder.", "yes"),
)
_MAX_QUOTED = 200
_RECENT = 8
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ONE_TOKEN: dict[str, Any] = {"temperature": 0, "max_tokens": 1}


class Check:
    """Lets a call through whenever the server cannot say."""

    def __init__(self, speaker: Speaker) -> None:
        self._speaker = speaker
        self._odds: dict[str, Any] = {"logprobs": True, "top_logprobs": 10}
        self._thinks = False

    def serves(self, proposals: Sequence[Proposal], at_once: bool) -> bool:
        """Whether any does. Once one call serves the request, the others are further steps.

        `at_once` says that the reply began with the calls, so that its first token was the decision.
        """
        if self._thinks:
            return True
        readiness = self._readiness() if at_once else None
        for proposal in {each.skill: each for each in proposals}.values():
            lead = (0 if readiness is None else readiness - USUAL) + self._grounds(proposal)
            if lead >= CLEAR:
                return True
            fit = self._fit(proposal.skill)
            if fit is None or fit + lead >= 0:
                return True
        return False

    def guesses(self, proposals: Sequence[Proposal]) -> list[Proposal]:
        """The calls that use a name which an earlier call beside them has yet to find out."""
        first, *rest = proposals
        if not rest or any(map(_is_name, first.args.values())):
            return []
        known = f"{self._speaker.spec.casefold()} {self._talk()}"
        return [
            each
            for each in rest
            if each.skill != first.skill
            and any(_is_name(value) and value.casefold() not in known for value in each.args.values())
        ]

    def _talk(self) -> str:
        return " ".join(
            each["content"] or "" for each in self._speaker.transcript.messages[-_RECENT:]
        ).casefold()

    def _readiness(self) -> float | None:
        """From the reply's first token, asked for again: servers do not stream probabilities beside tools."""
        if not self._odds or self._speaker.guided:
            return None
        try:
            reply = self._speaker.send(tools=True, **_ONE_TOKEN, **self._odds)
        except ModelError:
            reply = Reply()
        if not reply.logprobs:
            self._odds = {}
            return None
        return _log_odds(reply.logprobs, lambda token: not _is_word(token), _is_word)

    def _grounds(self, proposal: Proposal) -> float:
        """What the arguments say for the call, by whether the conversation holds a trace of them."""
        skill = self._speaker.toolbox.skills[proposal.skill]
        talk = self._talk()
        text = re.sub(r"(?<=\d)[,.](?=\d)", "", f"{self._speaker.spec} {skill.desc} ".casefold() + talk)
        free = [each.name for each in skill.args or () if each.required and not each.choices]
        made_up = sum(not _traced(proposal.args.get(name), text) for name in free) / max(len(free), 1)
        named = any(_is_name(value) and value.casefold() in talk for value in proposal.args.values())
        return NAMED * named - MADE_UP * made_up

    def _fit(self, name: str) -> float | None:
        reply = self._ask(name)
        if reply is None and self._odds:
            # Perhaps it was the probabilities that the server refused.
            self._odds = {}
            reply = self._ask(name)
        if reply is None:
            return None
        candidates = reply.logprobs or {reply.content: 0.0}
        if _bare(max(candidates, key=candidates.__getitem__)) not in ("yes", "no"):
            # A model that thinks first cannot answer in one token, now or later.
            self._thinks = bool(reply.reasoning)
            return None
        return _log_odds(candidates, lambda token: _bare(token) == "yes", lambda token: _bare(token) == "no")

    def _ask(self, name: str) -> Reply | None:
        speaker = self._speaker
        *earlier, request = (
            each["content"] for each in speaker.transcript.messages if each["role"] == "user"
        )
        # A request such as "and tomorrow?" means nothing without the one before.
        request = "".join(f"(After: {clip(each, 60)}) " for each in earlier[-1:]) + clip(request, _MAX_QUOTED)
        tool = clip(speaker.toolbox.skills[name].desc or name, _MAX_QUOTED)
        questions: list[Message] = []
        for asked, offered, verdict in _EXAMPLES:
            questions.append(said(_QUESTION.format(request=asked, tool=offered)))
            questions.append({"role": "assistant", "content": verdict})
        questions.append(said(_QUESTION.format(request=request, tool=tool)))
        options = {**_ONE_TOKEN, **self._odds}
        try:
            # Small models judge better away from their tools, but that must not cost the cached prompt.
            if speaker.keeps_prompts:
                return speaker.apart([{"role": "system", "content": _TASK}, *questions], **options)
            pause = {"role": "assistant", "content": "I could use a tool."}
            return speaker.send([pause, said(_TASK), *questions], tools=True, **options)
        except ModelError:
            return None


def _traced(value: object, text: str) -> bool:
    """Loosely, since a model rightly turns 8% into 0.08 and "cheap tickets" into "cheaper"."""
    if isinstance(value, list):
        return not value or any(_traced(item, text) for item in value[:20])
    if isinstance(value, str):
        words = re.findall(r"[^\W_]+", value[:500].casefold())
        return not words or any(word[:4] in text for word in words)
    if isinstance(value, int | float) and not isinstance(value, bool):
        digits = re.sub(r"\D", "", str(value)).strip("0")
        return digits in text or (value in range(len(_NUMBERS)) and _NUMBERS[int(value)] in text)
    return value is not None


def _is_name(value: object) -> bool:
    return isinstance(value, str) and len(value) < 500 and bool(re.search(r"\w[./\\@_][^\W\d]", value))


def _is_word(token: str) -> bool:
    return token.strip()[:1].isalnum()


def _bare(token: str) -> str:
    return token.strip(" \n.\u2581\u0120").lower()


def _log_odds(candidates: dict[str, float], pro: Callable[[str], bool], con: Callable[[str], bool]) -> float:
    def mass(counts: Callable[[str], bool]) -> float:
        return 1e-6 + sum(math.exp(min(value, 0)) for token, value in candidates.items() if counts(token))

    return math.log(mass(pro) / mass(con))
