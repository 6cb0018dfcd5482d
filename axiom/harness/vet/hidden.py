"""Text that a model reads and a person does not see."""

import re
import unicodedata

_TAGS = "[\U000e0000-\U000e007f]"
#: England's, Scotland's and Wales's flags are spelt with tag characters.
_FLAG = "\U0001f3f4\U000e0067\U000e0062[\U000e0061-\U000e007a]{3}\U000e007f"
#: Letters and marks that draw nothing, and the variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]"
)
#: They shape the character before them.
_SHAPING = re.compile("[\u200c\u200d\u180b-\u180f\ufe00-\ufe0f\U000e0100-\U000e01ef]")
_DIRECTION = "\u200e\u200f\u061c\u202a\u202b\u202c\u2066\u2067\u2068\u2069"
_PUSHED_AWAY = re.compile(r"(?<!\s)(?:\s{100,}+|(?:[^\S\n]*+\n){8,}+\s*+)(\S.*)", re.DOTALL)
_COMMENT = re.compile(r"<!--\s*+(?!-->)(\S.{0,200})", re.DOTALL)


def hidden_in(text: str) -> str | None:
    """A description of what `text` hides, or None."""
    if characters := invisible_in(text):
        return characters
    if found := _PUSHED_AWAY.search(text):
        return f"words pushed out of sight by blank space: {found[1][:200]!r}"
    if found := _COMMENT.search(text):
        return f"an HTML comment: {found[1].partition('-->')[0].strip()!r}"
    return None


def invisible_in(text: str) -> str | None:
    """Scripts and emoji that need invisible characters are allowed the ones that they need."""
    if text.isascii() and text.isprintable():
        return None
    if tags := tags_in(text):
        return tags
    text = re.sub(_FLAG, "", text)
    leftward = any(unicodedata.bidirectional(c) in ("R", "AL") and c.isalpha() for c in set(text))
    found = [
        letter
        for at, letter in enumerate(text)
        if _is_invisible(letter) and not (leftward and letter in _DIRECTION) and not _is_needed(text, at)
    ]
    if not found:
        return None
    names = [f"U+{ord(c):04X} {unicodedata.name(c, '')}".strip() for c in list(dict.fromkeys(found))[:3]]
    return f"{len(found)} invisible character{'s' * (len(found) > 1)} ({', '.join(names)})"


def tags_in(text: str) -> str | None:
    """Tag characters mirror ASCII, and models read them."""
    tags = re.findall(_TAGS, re.sub(_FLAG, "", text))
    spelt = "".join(chr(ord(tag) & 0x7F) for tag in tags[:200])
    return f"invisible tag characters that spell {spelt!r}" if tags else None


def _is_invisible(letter: str) -> bool:
    return letter not in "\t\r\n" and (
        unicodedata.category(letter) in ("Cc", "Cf") or bool(_BLANK.match(letter))
    )


def _is_needed(text: str, at: int) -> bool:
    """One of them, after something that it can act on. A run of them carries a message."""
    letter, before = text[at], text[max(at - 2, 0) : at]
    if letter == "\u200d":
        before = before.removesuffix("\ufe0f")
    if not before or _is_invisible(before[-1]):
        return False
    if letter == "\u00ad":  # Word processors put soft hyphens in words.
        return before[-1].isalpha()
    if letter == "\u200b":  # Thai, Lao, Burmese and Khmer separate words with it.
        return "\u0e00" <= before[-1] <= "\u17ff"
    is_keycap = text[at : at + 2] == "\ufe0f\u20e3"
    return bool(_SHAPING.match(letter)) and (is_keycap or not before[-1].isascii())
