"""Finding a model: on the server that the user named, else in LM Studio, else for the embedded engine."""

import os
from contextlib import ExitStack, closing

from axiom.models import catalog, offers, served
from axiom.models.chat import ModelError
from axiom.models.client import Model
from axiom.models.offers import Offer
from axiom.models.server import Server
from axiom.user import NOBODY, User

ENGINE = "embedded engine"


def connect(
    name: str,
    *,
    chosen: str | None = None,
    base_url: str | None = None,
    user: User = NOBODY,
    download: bool = False,
) -> Model:
    """`name` is the manifest's, and `chosen` the user's, which alone may be a file.

    A recommended model that is missing is downloaded if `download` is set or the user agrees.
    """
    chosen = (chosen or os.environ.get("AXIOM_MODEL", "")).strip()
    name = chosen or name
    if server := named_server(base_url, user):
        with ExitStack() as failing:
            failing.callback(server.close)
            model = _on_server(server, name)
            failing.pop_all()
        return model
    from axiom.models import local

    is_file = chosen.lower().endswith(".gguf") or os.path.isabs(chosen)
    return local.from_file(chosen, user) if is_file else local.by_name(name, user, download)


def named_server(base_url: str | None, user: User) -> Server | None:
    address = base_url or os.environ.get("AXIOM_BASE_URL", "").strip()
    return Server(address, os.environ.get("AXIOM_API_KEY"), user) if address else None


def survey(
    base_url: str | None = None, *, start: bool = False, user: User = NOBODY
) -> tuple[str, list[Offer]]:
    """Where models come from, and those that are there. `start` wakes an LM Studio that is stopped."""
    from axiom.models import lmstudio

    own = [Offer(model.name, ENGINE, tools=True) for model in catalog.RECOMMENDED if model.installed]
    named = named_server(base_url, user)
    server = named or lmstudio.server(user, start=start)
    if server is None:
        return f"the {ENGINE}", own
    with closing(server):
        offered = offers.offers(server)
    if offered is None:
        raise _no_list(server)
    return (server.url, offered) if named else (f"LM Studio at {server.url}", offered + own)


def available(base_url: str | None = None) -> list[str]:
    """The names of the models that are there. Nothing is started or downloaded."""
    return [offer.name for offer in survey(base_url)[1]]


def recommended(base_url: str | None, user: User) -> list[tuple[catalog.Recommended, bool]]:
    """Each recommended model, and whether it is there."""
    try:
        there = {catalog.rank(name) for name in available(base_url)}
    except ModelError as error:
        user.notice(str(error))
        there = set()
    return [(model, model.installed or at in there) for at, model in enumerate(catalog.RECOMMENDED)]


def _on_server(server: Server, name: str) -> Model:
    offered = offers.offers(server)
    if offered is None and name == "auto":
        raise _no_list(server)
    offer = Offer(name) if offered is None else served.choose(name, offered)
    if offer is None and name == "auto":
        raise ModelError(f"The server at {server.url} offers no chat model. Download or load one there.")
    if offer is None and name.lower().endswith(".gguf"):
        raise ModelError(
            f"The server at {server.url} does not offer {name!r}. To run that file in the {ENGINE}, "
            "leave out --base-url and unset AXIOM_BASE_URL."
        )
    if offer is None:
        raise offers.missing(name, f"The server at {server.url}", [each.name for each in offered or ()])
    return served.start(server, offer, name)


def _no_list(server: Server) -> ModelError:
    return ModelError(f"The server at {server.url} lists no models. Check its address, which ends in /v1.")
