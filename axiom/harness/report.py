"""Foreign text in a test report. Neither a terminal nor a CI system may take it for a command."""

import re

import msgspec

from axiom.calls.outcome import Outcome
from axiom.text import printable

MAX_BLOCK = 20_000


def inert(text: str) -> str:
    """GitHub obeys a line that starts with `::`. It, Azure and TeamCity obey `##...[` anywhere in one."""
    # .NET skips invisible characters when it compares, so anything but ASCII may stand between the marks.
    text = re.sub(r"#(?=[^\0-~]*+#(?:[a-z]|[^\0-~])*+\[)", r"\\x23", printable(text))
    return re.sub(r"(?m)^((?:[ \t]|[^\0-~])*+):(?=[^\0-~]*+:)", r"\1\\x3a", text)


def block(title: str, text: str) -> str:
    """Each line starts with a bar, so that none can pass for the report's own."""
    if len(text) > MAX_BLOCK:
        text = f"[{len(text) - MAX_BLOCK:,} characters are left out]\n{text[-MAX_BLOCK:]}"
    return "\n".join([title, *(f"  | {line}" for line in printable(text).rstrip("\n").split("\n"))])


def as_json(value: object) -> str:
    try:
        return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
    except RecursionError:
        return "[too deeply nested to show]"


def short(value: object, length: int = 300) -> str:
    text = as_json(value)
    return text if len(text) <= length else f"{text[:length]}... ({len(text):,} characters)"


def account(outcome: Outcome, refusals: list[str]) -> str:
    """What a call did, with the skill's own traceback and output."""
    ending = f"returned {short(outcome.value)}" if outcome.status == "complete" else outcome.status
    lines = [f"Call: {outcome.skill} {short(outcome.args)} {ending}"]
    texts = {
        "Reason:": outcome.reason,
        "Traceback:": outcome.traceback,
        "Output:": outcome.output,
        "Refused:": "\n".join(refusals[-10:]),
    }
    return "\n".join(lines + [block(title, text) for title, text in texts.items() if text])
