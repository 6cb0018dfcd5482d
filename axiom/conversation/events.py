"""What a turn reports while it runs, and what it ends with."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec

from axiom.calls.outcome import Outcome
from axiom.contracts import Call
from axiom.models.chat import Delta

__all__ = ["Answer", "Delta", "Event", "Finished", "OnEvent", "Started"]


class Started(msgspec.Struct, frozen=True):
    """A call with sound arguments is about to be approved, where it needs that, and run."""

    call: Call


class Finished(msgspec.Struct, frozen=True):
    """Every call gets one, also a call that never started."""

    outcome: Outcome


Event = Delta | Started | Finished
OnEvent = Callable[[Event], None]


class Answer(msgspec.Struct, frozen=True):
    """The end of a turn. A complete one has `content`, a failed one `reason`."""

    status: Literal["complete", "failed"]
    content: str | None = None
    reason: str | None = None
    #: Rounds of skill calls.
    steps: int = 0
    #: Each call's `skill`, `args`, `status` and, unless it is complete, `reason`.
    calls: list[dict[str, Any]] = []
    #: The answer as a value that fits the schema, if one was given.
    data: Any = None

    def summary(self, *, with_data: bool = False) -> dict[str, Any]:
        """The object that `--ask` prints."""
        if self.status == "failed":
            progress = {"steps": self.steps, "calls": self.calls} if self.calls else {}
            return {"status": "failed", "reason": self.reason, **progress}
        data = {"data": self.data} if with_data else {}
        return {
            "status": "complete",
            "content": self.content,
            **data,
            "steps": self.steps,
            "calls": self.calls,
        }

    def __getitem__(self, key: str) -> Any:
        """Read it like the object that `--ask` prints: a failure's `content` is a `KeyError`."""
        return self.summary(with_data=True)[key]
