"""The one fact that is needed from a GGUF file before the engine loads it."""

import re

from axiom.models.chat import ModelError

#: Writers put the model's sizes before its vocabulary and its weights.
_HEAD_BYTES = 1 << 20


def context_length(path: str) -> int | None:
    """The tokens that the model was trained with. Raises if the file is no GGUF file."""
    with open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
    if not head.startswith(b"GGUF"):
        raise ModelError(f"{path} is not a GGUF model file. Download it again, or see 'axiom --lsgmod'.")
    # The key, the type number of a 32-bit count, and the count.
    found = re.search(rb"\.context_length\x04\0\0\0(.{4})", head, re.DOTALL)
    return int.from_bytes(found[1], "little") if found else None
