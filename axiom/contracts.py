"""Types shared by every interface, and by the packages that provide tools."""

from typing import Any

import msgspec


class ToolResult(msgspec.Struct, frozen=True):
    """What a call gave: `data` is for programs, `text` for readers."""

    success: bool
    data: dict[str, Any] = {}
    error: str | None = None
    hint: str | None = None
    text: str | None = None


class Call(msgspec.Struct, frozen=True):
    """A skill and the checked arguments that it would run with."""

    skill: str
    args: dict[str, Any]
