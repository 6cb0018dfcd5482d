"""The sandbox. It runs one function in one confined process and knows nothing of agents or models."""

import sys


def prepare() -> None:
    """Do ahead of time whatever makes a worker start quickly. It runs nobody's code and does not wait."""
    if sys.platform == "linux":
        from runner.linux import start

        start.server()
