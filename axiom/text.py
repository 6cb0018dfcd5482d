"""Helpers for text that people will read."""

import re
from collections.abc import Iterable

# Control codes other than tab and newline, the marks that reorder text, and lone surrogates.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey, so that foreign text stays text."""
    return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """`printable`, for text that must not start a line of its own."""
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def is_option(word: str) -> bool:
    """Whether a word on the command line is one: not a lone dash, a negative number or '- item'."""
    name = word.partition("=")[0]
    return len(word) > 1 and word[0] == "-" and word[1] not in "0123456789." and name.split() == [name]


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence (with a leading space) that offers the nearest known name, or nothing."""
    import difflib

    folded = {candidate.casefold(): candidate for candidate in known}
    close = difflib.get_close_matches(name.casefold(), folded, n=1)
    return f" Did you mean {folded[close[0]]!r}?" if close else ""
