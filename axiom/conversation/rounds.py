"""The calls of one turn: which of them run, and when the model is going in circles."""

import re
from collections import Counter

from axiom.calls.outcome import Outcome
from axiom.calls.skills import Approve, Skills
from axiom.contracts import Call
from axiom.conversation.check import Check
from axiom.conversation.events import Finished, OnEvent, Started
from axiom.conversation.meaning import Proposal
from axiom.conversation.speaker import Speaker

MAX_CALLS = 64
_MAX_SAME = 2
# A result of these words alone says only that the call worked.
_RECEIPT = {"status", "complete", "content", "result", "ok", "done", "success", "true", "null"}

_NEEDLESS = "Not run, because this skill does not serve the request. Answer in your own words."
_COPY = "Not run, because the same call is in this step already. To repeat it, call it in the next step."
_REPEAT = "Not run, because the same call has given the same result twice. Answer with what you have."
_DONE = "Not run again, because it has just succeeded. Go on, or answer in words."
_GUESS = "Not run, because it guessed a name that an earlier call had yet to find."
_TOO_MANY = f"Not run, because one step takes at most {MAX_CALLS} calls. Call it in the next step."


class Rounds:
    def __init__(
        self,
        skills: Skills,
        speaker: Speaker,
        approve: Approve,
        emit: OnEvent,
        check: Check | None,
    ) -> None:
        self.steps = 0
        self.outcomes: list[Outcome] = []
        #: Whether the latest round shows that more rounds would lead nowhere.
        self.circling = False
        #: Whether the check withheld all of the latest round.
        self.needless = False
        self._idle = self._served = False
        self._skills = skills
        self._speaker = speaker
        self._approve = approve
        self._emit = emit
        self._check = check
        self._latest: dict[str, tuple[Outcome, str]] = {}
        # How often each call has given its latest result since the model last tried something new.
        self._same: Counter[str] = Counter()
        # The calls of the latest round that ran for their effect, which a repeat would double.
        self._effects: set[str] = set()

    def play(self, words: str, proposals: list[Proposal], at_once: bool) -> None:
        """Record the calls, then settle each and record its result, so that a kill loses neither."""
        self.needless = self._needless(proposals, at_once)
        guesses = self._check.guesses(proposals) if self._check else []
        # A model that is shown its guess makes it again, so the history leaves it out.
        proposals = [each for each in proposals if each not in guesses]
        self.steps += 1
        transcript = self._speaker.transcript
        entries = [proposal.entry() for proposal in proposals]
        transcript.add({"role": "assistant", "content": words, "tool_calls": entries})
        seen: set[str] = set()
        effects: set[str] = set()
        reasons = set()
        for at, proposal in enumerate(proposals):
            key = proposal.key()
            reason = _NEEDLESS if self.needless else self._withheld(proposal, at, seen)
            seen.add(key)
            reasons.add(reason)
            if reason:
                outcome = Outcome(proposal.skill, proposal.args, "skipped", reason=reason)
            else:
                outcome = self._run(proposal, key)
            self.outcomes.append(outcome)
            result = self._speaker.toolbox.result(outcome)
            transcript.add({"role": "tool", "tool_call_id": proposal.id, "content": result})
            if not reason:
                self._note(key, outcome, result)
            if reason == _DONE or _is_effect(outcome, result):
                effects.add(key)
            elif reason == _COPY:
                # The model has been told that it may have its copy in the next step.
                effects.discard(key)
            self._emit(Finished(outcome))
        for guess in guesses:
            self.outcomes.append(Outcome(guess.skill, guess.args, "skipped", reason=_GUESS))
            self._emit(Finished(self.outcomes[-1]))
        self._effects = effects
        idle = None not in reasons
        self.circling = idle and (self._idle or _REPEAT in reasons)
        self._idle = idle

    def _needless(self, proposals: list[Proposal], at_once: bool) -> bool:
        """Only a turn's first calls are judged. Later ones follow from results, not from the request."""
        known = [each for each in proposals if each.skill in self._speaker.toolbox.skills]
        if self._check is None or self._served or not known:
            return False
        withheld = {outcome.skill for outcome in self.outcomes if outcome.reason == _NEEDLESS}
        new = [each for each in known if each.skill not in withheld]
        self._served = bool(new) and self._check.serves(new, at_once)
        return not self._served

    def _withheld(self, proposal: Proposal, at: int, seen: set[str]) -> str | None:
        key, skill = proposal.key(), self._speaker.toolbox.skills.get(proposal.skill)
        if skill is not None and skill.repeatable:
            return _TOO_MANY if at >= MAX_CALLS else None
        if key in seen:
            return _COPY
        if len(seen) >= MAX_CALLS:
            return _TOO_MANY
        if key in self._effects:
            return _DONE
        return _REPEAT if self._same[key] >= _MAX_SAME else None

    def _run(self, proposal: Proposal, key: str) -> Outcome:
        if proposal.problem:
            return Outcome(proposal.skill, proposal.args, "failed", reason=proposal.problem)
        if key in self._latest and self._latest[key][0].status == "denied":
            # The user has said no to this, and is not asked again.
            return self._latest[key][0]
        self._emit(Started(Call(proposal.skill, proposal.args)))
        return self._skills.call(proposal.skill, proposal.args, approve=self._approve)

    def _note(self, key: str, outcome: Outcome, result: str) -> None:
        if key not in self._latest or self._latest[key][1] != result:
            self._same.clear()
        self._same[key] += 1
        self._latest[key] = (outcome, result)


def _is_effect(outcome: Outcome, result: str) -> bool:
    """Whether the call was made for what it did, and not for what it tells."""
    is_receipt = len(result) < 100 and set(re.findall(r"\w+", result.lower())) <= _RECEIPT
    return outcome.status == "complete" and (is_receipt or bool(outcome.changed))
