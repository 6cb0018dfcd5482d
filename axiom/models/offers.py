"""What a server offers, and how each model is loaded. Every kind of server tells that in its own way.

A kind is known by the shape of its answers, since LM Studio answers unknown routes with 200.
"""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from axiom.models import names
from axiom.models.chat import ModelError
from axiom.models.server import Server
from axiom.text import did_you_mean

LM_STUDIO, OLD_LM_STUDIO, OLLAMA, OTHER = "LM Studio", "LM Studio 0.3", "Ollama", "OpenAI-compatible"


class Offer(Struct):
    """None stands for what the server does not tell."""

    name: str
    kind: str = OTHER
    loaded: bool | None = None
    context: int | None = None
    max_context: int | None = None
    tools: bool | None = None
    #: The names of its running instances, where they can differ from its own.
    instances: list[str] = []


def offers(server: Server) -> list[Offer] | None:
    """The chat models, or None where the server lists nothing at all."""
    listing = server.ask(f"{server.url}/models")
    entries = _rows(listing, "data", "id")
    if not any(entry.get("owned_by") == "llamacpp" for entry in entries):
        readers: tuple[Callable[[Server], list[Offer] | None], ...] = (_lm_studio, _old_lm_studio, _ollama)
        for read in readers:
            if (found := read(server)) is not None:
                return found
    if "data" not in listing:
        return None
    sizes = ("loaded_context_length", "max_model_len", "context_length")
    return [Offer(entry["id"], context=_size(entry, *sizes)) for entry in entries]


def find(name: str, offered: list[Offer]) -> Offer | None:
    """The one model that `name` means."""
    found = [offer for offer in offered if name == offer.name or name in offer.instances]
    found = found or [offer for offer in offered if names.same(name, offer.name)]
    found = [offer for offer in found if offer.loaded] or found
    if len(found) > 1 and found[0].name != name:
        choices = " or ".join(repr(offer.name) for offer in found[:5])
        raise ModelError(f"The model {name!r} could be {choices}. Name one with --model.")
    return found[0] if found else None


def missing(name: str, place: str, known: list[str]) -> ModelError:
    return ModelError(
        f"{place} has no model named {name!r}.{did_you_mean(name, known)} "
        "'axiom --list-lms' lists the models there, and --model picks one."
    )


def describe(server: Server, offer: Offer) -> None:
    """Fill in what takes a question about this one model."""
    if offer.kind == OLLAMA:
        abilities = server.ask(f"{server.root}/api/show", {"model": offer.name}).get("capabilities")
        offer.tools = "tools" in abilities if isinstance(abilities, list) else None
    elif offer.kind == OTHER:
        props = server.ask(f"{server.root}/props")
        if props.get("role") == "router":
            props = server.ask(f"{server.root}/props?model={quote(offer.name)}", slow=True)
        offer.context = _size(props.get("default_generation_settings"), "n_ctx") or offer.context
        offer.tools = _flag(props.get("chat_template_caps"), "supports_tools")
        if offer.tools is None and isinstance(template := props.get("chat_template"), str):
            offer.tools = "tools" in template


def _lm_studio(server: Server) -> list[Offer] | None:
    entries = _rows(server.ask(f"{server.root}/api/v1/models"), "models", "key")
    found = []
    for entry in entries:
        running = _rows(entry, "loaded_instances", "id")
        offer = Offer(entry["key"], LM_STUDIO, bool(running), instances=[each["id"] for each in running])
        offer.context = min(
            filter(None, (_size(r.get("config"), "context_length") for r in running)), default=None
        )
        offer.max_context = _size(entry, "max_context_length")
        offer.tools = _flag(entry.get("capabilities"), "trained_for_tool_use")
        found += [] if entry.get("type") == "embedding" else [offer]
    return found if entries else None


def _old_lm_studio(server: Server) -> list[Offer] | None:
    entries = _rows(server.ask(f"{server.root}/api/v0/models"), "data", "id", "state")
    found = [
        Offer(
            entry["id"],
            OLD_LM_STUDIO,
            entry["state"] == "loaded",
            _size(entry, "loaded_context_length"),
            _size(entry, "max_context_length"),
            "tool_use" in str(entry["capabilities"]) if "capabilities" in entry else None,
        )
        for entry in entries
        if entry.get("type") != "embeddings"
    ]
    return found if entries else None


def _ollama(server: Server) -> list[Offer] | None:
    entries = _rows(server.ask(f"{server.root}/api/tags"), "models", "name")
    if not entries:
        return None
    running = {entry["name"]: entry for entry in _rows(server.ask(f"{server.root}/api/ps"), "models", "name")}
    listed = (entry["name"] for entry in entries)
    return [
        Offer(name, OLLAMA, name in running, _size(running.get(name), "context_length")) for name in listed
    ]


def _rows(body: dict[str, Any], key: str, *required: str) -> list[dict[str, Any]]:
    rows = body.get(key)
    objects = [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []
    return [row for row in objects if all(isinstance(row.get(name), str) for name in required)]


def _size(holder: object, *keys: str) -> int | None:
    values = [holder.get(key) for key in keys] if isinstance(holder, dict) else []
    return next((value for value in values if isinstance(value, int) and value > 0), None)


def _flag(holder: object, key: str) -> bool | None:
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, bool) else None
