"""The messages of one conversation."""

from collections.abc import Sequence
from typing import Any

Message = dict[str, Any]

NO_RESULT = '{"status": "failed", "reason": "The turn was interrupted. This call may or may not have run."}'
NO_ANSWER = "(This turn was interrupted.)"


class Transcript:
    """Every message so far, as OpenAI dicts, without the system prompt. This one lives in memory."""

    def __init__(self) -> None:
        self.messages: list[Message] = []

    def add(self, *messages: Message) -> None:
        """Record one step, whole or not at all. A user message starts a turn."""
        self.messages.extend(messages)


def closing(messages: Sequence[Message]) -> list[Message]:
    """What the last turn lacks if it was cut short: a result for every call, then an answer.

    Chat templates reject a conversation for good once a turn in it has no end.
    """
    answered = set()
    for message in reversed(messages):
        if message["role"] == "tool":
            answered.add(message["tool_call_id"])
            continue
        calls = message.get("tool_calls") or ()
        if message["role"] == "assistant" and not calls:
            break
        results = [
            {"role": "tool", "tool_call_id": call["id"], "content": NO_RESULT}
            for call in calls
            if call["id"] not in answered
        ]
        return [*results, {"role": "assistant", "content": NO_ANSWER}]
    return []
