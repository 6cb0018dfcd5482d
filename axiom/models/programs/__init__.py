"""Scripts that run in a process of their own, beside packages that are installed on first use.

Each takes the folder of those packages as its first argument, and imports nothing of Axiom.
"""

import os
import sys


def command(script: str, packages: str, *args: str) -> list[str]:
    """Isolated, so that nothing in the current folder or the user's site is imported."""
    return [sys.executable, "-I", "-S", os.path.join(os.path.dirname(__file__), script), packages, *args]
