"""Types shared by every interface, and by the packages that provide tools."""

from typing import Any, Protocol, runtime_checkable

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


@runtime_checkable
class AXMTool(Protocol):
    """Anything with these two members is a tool; nothing needs to inherit from this."""

    @property
    def name(self) -> str: ...

    # Type checkers read this pair as "any parameters", so a tool may spell out its own.
    def execute(self, *args: Any, **kwargs: Any) -> ToolResult: ...


class ToolMetadata(msgspec.Struct, frozen=True):
    """How a tool is found over MCP."""

    #: Whether it is in the tool list, and not only reached by searching.
    expose_directly: bool = False
    domain: str | None = None
    tags: frozenset[str] = frozenset()


def tool_metadata(tool: object) -> ToolMetadata:
    """The optional attributes of any object or function, with a default for each that it lacks."""
    tags = getattr(tool, "tags", None) or ()
    return ToolMetadata(
        bool(getattr(tool, "expose_directly", False)),
        getattr(tool, "domain", None),
        frozenset([tags] if isinstance(tags, str) else tags),
    )


class ValidationFeedback(msgspec.Struct, frozen=True):
    """What failed a check, why, and how to mend it."""

    what: str
    why: str
    how: str

    def to_dict(self) -> dict[str, str]:
        return msgspec.structs.asdict(self)


class WitnessResult(msgspec.Struct, frozen=True):
    """A check's verdict. A check that ran well may still not pass, so this is no `ToolResult`."""

    passed: bool
    feedback: ValidationFeedback | None = None
    #: A word for a graph to branch on.
    verdict: str | None = None
    metadata: dict[str, Any] = {}

    @classmethod
    def success(cls, verdict: str | None = None, metadata: dict[str, Any] | None = None) -> "WitnessResult":
        return cls(True, None, verdict, dict(metadata or {}))

    @classmethod
    def failure(
        cls, feedback: ValidationFeedback, verdict: str | None = None, metadata: dict[str, Any] | None = None
    ) -> "WitnessResult":
        return cls(False, feedback, verdict, dict(metadata or {}))


@runtime_checkable
class WitnessRule(Protocol):
    """A check of some content."""

    def validate(self, content: str, **kwargs: Any) -> WitnessResult: ...
