"""Trying the server and a model, for `--doctor`. Each gives findings, or raises what went wrong."""

import time

from axiom.models.connect import connect, survey
from axiom.user import User


def check_server(base_url: str | None, user: User) -> list[tuple[bool, str]]:
    place, offered = survey(base_url, start=True, user=user)
    return [(True, f"Models come from {place}, which has {len(offered)}.")]


def check_model(chosen: str | None, base_url: str | None, user: User) -> list[tuple[bool, str]]:
    with connect("auto", chosen=chosen, base_url=base_url, user=user) as model:
        started = time.monotonic()
        reply = model.chat({"messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16})
        seconds = time.monotonic() - started
    if not (reply.content or reply.reasoning).strip():
        return [(False, f"{model.name} gave an empty reply. Load it again, or choose another with --model.")]
    tools = "It takes tools natively" if model.native_tools else "It has no tool support, so Axiom guides it"
    return [
        (True, f"{model.name} answered in {seconds:.1f} s."),
        (True, f"Axiom budgets for a context of {model.context:,} tokens."),
        (True, f"{tools}."),
    ]
