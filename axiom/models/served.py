"""Choosing one of a server's models, and having it loaded."""

from collections.abc import Callable

from axiom.models import catalog, offers, tuning
from axiom.models.client import Model
from axiom.models.locks import locked
from axiom.models.offers import OLLAMA, OTHER, Offer
from axiom.models.server import Server

#: What LM Studio and Ollama load by default. They overflow in silence, so assume no more.
SMALL_CONTEXT = 4096
#: Other servers refuse what does not fit, and the conversation then shrinks.
USUAL_CONTEXT = 8192
LOAD_CONTEXT = 16384


def choose(name: str, offered: list[Offer]) -> Offer | None:
    if name != "auto":
        return offers.find(name, offered)
    chatty = [offer for offer in offered if "embed" not in offer.name.lower()]
    return min(chatty, key=lambda o: (not o.loaded, o.tools is False, catalog.rank(o.name)), default=None)


def start(server: Server, offer: Offer, name: str, load: Callable[[str, int], None] | None = None) -> Model:
    """`load` loads a model with a context, for an LM Studio whose API cannot."""
    if offer.loaded is False:
        offer = _load(server, offer, load)
    offers.describe(server, offer)
    assumed = tuning.context(USUAL_CONTEXT if offer.kind == OTHER else SMALL_CONTEXT)
    # Asking by the model's own name would load a second copy beside an instance that was renamed.
    known = offer.instances or [offer.name]
    exact = next((each for each in (name, offer.name) if each in known), known[0])
    return Model(server, exact, offer.context or assumed, offer.tools is not False)


def _load(server: Server, offer: Offer, load: Callable[[str, int], None] | None) -> Offer:
    """If this loads nothing, the first chat request does, or brings the server's reason."""

    def again() -> Offer:
        return offers.find(offer.name, offers.offers(server) or []) or offer

    # Two commands that both load a model get two copies of it.
    with locked("load", server.user, "Waiting for another command that is loading a model."):
        if (current := again()).loaded:
            return current
        server.user.notice(f"Loading {offer.name} in {offer.kind}.")
        wanted = tuning.context(LOAD_CONTEXT)
        context = min(wanted, offer.max_context or wanted)
        if offer.kind == OLLAMA:
            server.ask(f"{server.root}/api/generate", {"model": offer.name, "stream": False}, slow=True)
        elif offer.kind == offers.LM_STUDIO:
            body = {"model": offer.name, "context_length": context}
            server.ask(f"{server.root}/api/v1/models/load", body, slow=True)
        elif load:
            load(offer.name, context)
        return again()
