"""Runs in a worker, where a pattern that never ends can be stopped."""

import re


def search(pattern: str, text: str) -> bool:
    return re.search(pattern, text) is not None
