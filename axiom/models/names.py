"""When two names mean the same model. Servers add a publisher, a quantisation, a tag or a file ending."""

import re

_QUANTISATION = r"[-.@:_](i?q\d\w*|b?f16|fp16|f32|\dbit)$"


def same(wanted: str, listed: str) -> bool:
    """A publisher or a quantisation may be missing from either name, but must not differ."""
    (name, *details), (other, *other_details) = _parts(wanted), _parts(listed)
    pairs = zip(details, other_details, strict=True)
    return name == other and all(not a or not b or a == b for a, b in pairs)


def _parts(name: str) -> tuple[str, str, str]:
    *folders, name = re.split(r"[/\\]", name[-500:].strip().casefold())
    publisher = folders[-1] if folders and not name.endswith(".gguf") else ""
    # LM Studio numbers a model's further instances.
    name = re.sub(r"(\.gguf|:latest|:\d+)$", "", name)
    found = re.search(_QUANTISATION, name)
    name = name[: found.start()] if found else name
    return name.removesuffix("-gguf").replace(":", "-"), publisher, found[1] if found else ""
