"""Local AI agents whose skills are plain Python functions, each run in a sandbox."""

# Importing `typing` for this constant would slow every command; type checkers know the name.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from axiom.contracts import ToolResult as ToolResult
    from axiom.errors import AxiomError as AxiomError
    from axiom.library.agent import open_agent as open_agent

__version__ = "0.1.0"

_EXPORTS = {
    "AxiomError": "axiom.errors",
    "ToolResult": "axiom.contracts",
    "open_agent": "axiom.library.agent",
}
__all__ = [*_EXPORTS]


def __getattr__(name: str) -> object:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'axiom' has no attribute {name!r}")
    from importlib import import_module

    value = globals()[name] = getattr(import_module(_EXPORTS[name]), name)
    return value
