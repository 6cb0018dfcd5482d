"""What became of one call."""

from typing import Any, Literal

import msgspec

from axiom.contracts import ToolResult
from runner.protocol import Attempt, Change

Status = Literal["complete", "failed", "denied", "skipped"]


class Outcome(msgspec.Struct, frozen=True):
    skill: str
    args: dict[str, Any]
    status: Status
    #: What the skill returned, as JSON values.
    value: Any = None
    #: Why it is not complete, with what was refused and how to allow it.
    reason: str | None = None
    #: The manifest line or option that would allow what was refused.
    hint: str | None = None
    changed: tuple[Change, ...] = ()
    #: What the sandbox refused and, where it observes, what it let through.
    attempts: tuple[Attempt, ...] = ()
    #: The key of `limits` that ended the call.
    limit: str | None = None
    #: The end of what the skill printed.
    output: str = ""
    traceback: str | None = None
    seconds: float = 0.0
    #: Whether it failed because no worker could be started.
    no_sandbox: bool = False

    def result(self) -> ToolResult:
        value = self.value
        if isinstance(value, dict):
            data, text = value, value.get("content")
        else:
            data, text = {"result": value} if self.status == "complete" else {}, value
        return ToolResult(
            self.status == "complete", data, self.reason, self.hint, text if isinstance(text, str) else None
        )

    def summary(self) -> dict[str, Any]:
        """This call's entry in the output of `--ask`."""
        entry: dict[str, Any] = {"skill": self.skill, "args": self.args, "status": self.status}
        if self.status != "complete":
            entry["reason"] = self.reason
        if self.changed:
            entry["changed"] = [change.path for change in self.changed]
        return entry
