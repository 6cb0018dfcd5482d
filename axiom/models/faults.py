"""The many shapes in which servers report a failure, as one exception each."""

import re
from typing import Any

from axiom.models.chat import ContextOverflow, ModelError

_OVERFLOW = (
    r"exceed_context_size|context_length_exceeded|trying to keep the first|tokens to keep from the initial"
    r"|maximum context length|context (size|length|window) (has been |was )?exceeded"
    r"|exceeds? [\w' ]{0,30}context|context (the )?overflow|prompt (is )?too long"
)
_CONTEXT = r"(?:n_ctx\W{1,3}|context (?:length|size) (?:of only |is |of |\())(\d{3,9})"
_PROMPT = r"(?:n_prompt_tokens\W{1,3}|n_keep\W{1,3}|keep the first |resulted in |requested )(\d{3,9})"


def fault(body: Any, status: int | None = None) -> ModelError:
    """`body` is the decoded JSON of a refusal or of an error event, or its text."""
    said = _message(body) or "no reason given"
    whole = str(body)[:4000]
    error: ModelError
    if re.search(_OVERFLOW, whole, re.IGNORECASE):
        error = ContextOverflow(
            f"The conversation does not fit the model's context: {said}. Load it with a larger context.",
            _number(_CONTEXT, whole),
            _number(_PROMPT, whole),
        )
    elif status in (401, 403):
        error = ModelError(f"The model server refused access: {said}. Set AXIOM_API_KEY to its key.")
    elif status == 404 or (status and 300 <= status < 400) or "Unexpected endpoint" in said:
        error = ModelError(f"The model server answered {status}: {said}. Check its address and the model.")
    else:
        code = f" (HTTP {status})" if status and status != 200 else ""
        error = ModelError(f"The model server failed{code}: {said}. Its log may say more.")
    error.status = status
    return error


def _message(body: Any) -> str:
    for key in ("error", "message", "detail"):
        if isinstance(body, dict) and body.get(key):
            body = body[key]
    return " ".join(str(body or "")[:500].split()).rstrip(".")


def _number(pattern: str, text: str) -> int | None:
    found = re.search(pattern, text)
    return int(found[1]) if found else None
