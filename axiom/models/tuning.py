"""The numbers that the user can set in the environment."""

import os

from axiom.errors import AxiomError


def timeout() -> float:
    """Seconds to wait for a token. A cold load, or a long prompt on a CPU, takes minutes."""
    return _number("AXIOM_TIMEOUT", 600, 0.01)


def context(default: int) -> int:
    """Tokens to load a model with, and to assume where a server does not tell."""
    return int(_number("AXIOM_CONTEXT", default, 256))


def idle() -> float:
    """Seconds for which the embedded engine outlives its last request."""
    return _number("AXIOM_ENGINE_IDLE", 600, 0.01)


def _number(name: str, default: float, least: float) -> float:
    text = os.environ.get(name, "").strip()
    try:
        if least <= (value := float(text or default)) <= 2_000_000:
            return value
    except ValueError:
        pass
    raise AxiomError(f"{name} is {text!r}. Set it to a number from {least} to 2000000, or unset it.")
