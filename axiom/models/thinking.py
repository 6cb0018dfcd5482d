"""Telling a model's thoughts from its answer, where the server leaves both in the content."""

import re

from axiom.models.chat import Delta

_OPEN, _CLOSE = "<think>", "</think>"


class Splitter:
    """Only a tag at the very start opens thoughts. Anywhere else the model is talking about the tag."""

    def __init__(self) -> None:
        self._state = "start"
        self._held = ""

    def feed(self, text: str) -> list[Delta]:
        found = []
        text, self._held = self._held + text, ""
        if self._state == "start":
            if text.lstrip().startswith(_OPEN):
                self._state, text = "thinking", text.lstrip().removeprefix(_OPEN)
            elif _OPEN.startswith(text.lstrip()) and len(text) < 1000:
                self._held = text
                return []
            else:
                self._state = "answer"
        if self._state == "thinking":
            thought, closed, text = text.partition(_CLOSE)
            if closed:
                self._state = "gap"
            elif (at := thought.rfind("<")) >= 0 and _CLOSE.startswith(thought[at:]):
                thought, self._held = thought[:at], thought[at:]
            found.append(Delta("reasoning", thought))
        if self._state == "gap" and (text := text.lstrip()):
            self._state = "answer"
        return [*found, Delta("content", text)]

    def end(self) -> Delta:
        return Delta("reasoning" if self._state == "thinking" else "content", self._held)


def split_unopened(content: str) -> tuple[str, str]:
    """Thoughts and answer, where the chat template wrote the opening tag and the model only closes it."""
    thought, *answer = re.split(f"\n{_CLOSE}|{_CLOSE}\n", content, maxsplit=1)
    if not answer or _OPEN in thought or thought.count("```") % 2:
        return "", content
    return thought, answer[0].lstrip()
