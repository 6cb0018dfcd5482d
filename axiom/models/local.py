"""Models on this machine, where the user has named no server."""

import os
from contextlib import ExitStack, closing

from axiom.models import catalog, lmstudio, offers, served
from axiom.models.catalog import RECOMMENDED, Recommended
from axiom.models.chat import ModelError
from axiom.models.client import Model
from axiom.models.server import Server
from axiom.text import did_you_mean
from axiom.user import User


def from_file(path: str, user: User, name: str | None = None) -> Model:
    from axiom.models.engine import Embedded

    path = os.path.expanduser(path)
    if not os.path.isfile(path):
        raise ModelError(f"There is no model file {path!r}. Give the path of a GGUF file, or a model's name.")
    return Embedded(path, name or os.path.basename(path).removesuffix(".gguf"), user)


def by_name(name: str, user: User, download: bool) -> Model:
    own = _installed(name)
    with ExitStack() as cleanup:
        try:
            server = lmstudio.server(user, start=True)
            offered = (offers.offers(cleanup.enter_context(closing(server))) or []) if server else []
        except ModelError as error:
            if own is None and name != "auto" and catalog.lookup(name) is None:
                raise
            user.notice(f"{error} Using the embedded engine instead.")
            server, offered = None, []
        offer = served.choose(name, offered)
        if server and offer is None and own is None:
            offer = _through_lm_studio(server, name, offered, user, download)
        if server and offer:
            model = served.start(server, offer, name, lmstudio.load)
            cleanup.pop_all()
            return model
    if own is None:
        from axiom.models import downloads

        own = _agree(name, user, download, hub=True)
        downloads.add(own, user)
    return from_file(own.path, user, own.name)


def pull(name: str, user: User) -> str:
    """Download a model, and return a sentence that says where it is."""
    from axiom import packages
    from axiom.models import downloads, engine

    if os.environ.get("AXIOM_BASE_URL"):
        user.notice("The server that AXIOM_BASE_URL names does not get this download.")
    if lmstudio.program():
        model = RECOMMENDED[0] if name == "auto" else catalog.lookup(name)
        # Started first, so that the daemon does not inherit this terminal from the download.
        if server := lmstudio.server(user, start=True):
            server.close()
        lmstudio.get(model.name if model else name, user)
        return f"LM Studio has {model.name if model else name}."
    model = _installed(name) or _agree(name, user, True, hub=True)
    downloads.add(model, user)
    packages.install([engine.REQUIREMENT], user=user)
    return f"{model.name} is ready: {model.path}"


def _installed(name: str) -> Recommended | None:
    models = RECOMMENDED if name == "auto" else [catalog.lookup(name)]
    return next((model for model in models if model and model.installed), None)


def _through_lm_studio(
    server: Server, name: str, offered: list[offers.Offer], user: User, download: bool
) -> offers.Offer:
    if name != "auto" and catalog.lookup(name) is None:
        raise offers.missing(name, "LM Studio", [offer.name for offer in offered])
    model = _agree(name, user, download, hub=False)
    lmstudio.get(model.name, user)
    offered = offers.offers(server) or []
    if offer := offers.find(model.name, offered):
        return offer
    raise offers.missing(model.name, "LM Studio", [offer.name for offer in offered])


def _agree(name: str, user: User, download: bool, hub: bool) -> Recommended:
    """The model to download, once the user has agreed. The hub is not asked where the answer must be no."""
    model = RECOMMENDED[0] if name == "auto" else catalog.lookup(name)
    if model is None:
        raise ModelError(
            f"There is no model named {name!r}.{did_you_mean(name, (each.name for each in RECOMMENDED))} "
            "'axiom --lsgmod' lists those that Axiom can download; --model also takes a GGUF file, "
            "and --base-url a server."
        )
    if name == "auto" and not (download or user.present):
        raise ModelError(
            f"No model is installed. Run 'axiom --pull auto' (or add --yes to --ask or --run) to download "
            f"{model.name} ({model.size}), or the next in 'axiom --lsgmod' if the hub refuses that one."
        )
    if name == "auto" and hub:
        from axiom.models import downloads

        model = downloads.first_served()
    if not (download or user.confirm(f"Download the model {model.name} ({model.size})?")):
        raise ModelError(
            f"The model {model.name} is not installed. Run 'axiom --pull {model.name}' to download it "
            f"({model.size}), or choose another with --model."
        )
    return model
