"""Calls that returned a `ToolResult`, which leaves its worker as an object of exactly these five keys."""

from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from axiom.calls.outcome import Outcome
from axiom.contracts import ToolResult

_FIELDS = frozenset(ToolResult.__struct_fields__)


class ShapedOutcome(Outcome, frozen=True):
    returned: ToolResult = ToolResult(False)

    def result(self) -> ToolResult:
        return replace(self.returned, error=self.reason or self.returned.error, hint=self.hint)


def as_result(value: dict[str, Any]) -> ToolResult | None:
    if value.keys() != _FIELDS:
        return None
    data = value["data"]
    try:
        return msgspec.convert(
            {**value, "data": data if type(data) is dict else {"result": data}}, ToolResult
        )
    except msgspec.ValidationError:
        return None


def as_status(result: ToolResult) -> dict[str, Any]:
    """What a skill would return to say the same."""
    return {} if result.success else {"status": "failed", "reason": result.error or result.text}


def with_result(outcome: Outcome, result: ToolResult) -> Outcome:
    """A model is given the value, so that holds the text and the hint as well as the data."""
    value = {key: text for key, text in (("content", result.text), ("hint", result.hint)) if text}
    value |= result.data
    hint = " ".join(filter(None, [result.hint, outcome.hint])) or None
    return ShapedOutcome(**asdict(replace(outcome, value=value, hint=hint)), returned=result)


def explanation(result: ToolResult) -> str:
    """All that a failure says, each part once. A failed check may have its findings in the text."""
    said = result.error or ""
    for more in (result.text, result.hint):
        if more and more not in said:
            said = more if said in more else f"{said}\n{more}"
    return said
