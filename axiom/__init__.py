"""Local AI agents whose skills are plain Python functions, each run in a sandbox."""

# Importing `typing` for this constant would slow every command; type checkers know the name.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from axiom.cli.app import create_app as create_app
    from axiom.contracts import AXMTool as AXMTool
    from axiom.contracts import ToolMetadata as ToolMetadata
    from axiom.contracts import ToolResult as ToolResult
    from axiom.contracts import ValidationFeedback as ValidationFeedback
    from axiom.contracts import WitnessResult as WitnessResult
    from axiom.contracts import WitnessRule as WitnessRule
    from axiom.contracts import tool_metadata as tool_metadata
    from axiom.errors import AxiomError as AxiomError
    from axiom.library.agent import open_agent as open_agent
    from axiom.library.nodes import ToolNodeError as ToolNodeError
    from axiom.library.nodes import override_tools as override_tools
    from axiom.library.nodes import tool_node as tool_node

_EXPORTS = {
    "AXMTool": "axiom.contracts",
    "AxiomError": "axiom.errors",
    "ToolMetadata": "axiom.contracts",
    "ToolNodeError": "axiom.library.nodes",
    "ToolResult": "axiom.contracts",
    "ValidationFeedback": "axiom.contracts",
    "WitnessResult": "axiom.contracts",
    "WitnessRule": "axiom.contracts",
    "create_app": "axiom.cli.app",
    "open_agent": "axiom.library.agent",
    "override_tools": "axiom.library.nodes",
    "tool_metadata": "axiom.contracts",
    "tool_node": "axiom.library.nodes",
}
__all__ = [*_EXPORTS]


def __dir__() -> list[str]:
    return sorted({*globals(), *_EXPORTS})


def __getattr__(name: str) -> object:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'axiom' has no attribute {name!r}")
    from importlib import import_module

    value = globals()[name] = getattr(import_module(_EXPORTS[name]), name)
    return value
