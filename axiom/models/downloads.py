"""Adding a recommended model to those that the embedded engine has."""

import os
import shutil
import subprocess

from axiom import packages, settings
from axiom.models import hub, programs
from axiom.models.catalog import RECOMMENDED, Recommended
from axiom.models.chat import ModelError
from axiom.models.locks import locked
from axiom.user import NOBODY, User

CONVERTER = ("gguf==0.19.0", "numpy>=2,<3")


def first_served() -> Recommended:
    for model in RECOMMENDED:
        try:
            hub.locate(model.repository, model.file)
        except hub.Refused:
            continue
        return model
    raise hub.Refused("The hub refused every recommended model. Use --model with a GGUF file, or --base-url.")


def add(model: Recommended, user: User) -> None:
    """The model's file appears whole or not at all."""
    with locked(model.name, user, f"Waiting for another command that is downloading {model.name}."):
        if model.installed:
            return
        weights = hub.locate(model.repository, model.file)
        converted = not model.file.endswith(".gguf")
        staging = os.path.join(settings.folder("models"), f"{model.name}.download")
        os.makedirs(staging, exist_ok=True)
        # Eight-bit weights take a little over half the room of the originals.
        _check_room(staging, int(weights.size * (1.55 if converted else 1)))
        user.notice(f"Downloading {model.name} ({model.size}) from {model.repository}.")
        path = hub.download(weights, staging, model.name, user)
        if converted:
            path = _convert(model, path, staging, user)
        with open(path, "rb+") as file:
            os.fsync(file.fileno())
        os.replace(path, model.path)
        shutil.rmtree(staging)


def _check_room(staging: str, needed: int) -> None:
    needed -= sum(entry.stat().st_size for entry in os.scandir(staging))
    if needed > (free := shutil.disk_usage(staging).free):
        raise ModelError(
            f"The model needs {needed / 1e9:.1f} GB in {settings.home()}, where {free / 1e9:.1f} GB is free. "
            "Make room, or set AXIOM_HOME to a folder on another disk."
        )


def _convert(model: Recommended, weights: str, staging: str, user: User) -> str:
    remotes = [hub.locate(model.repository, name) for name in ("config.json", "tokenizer.json")]
    described = [hub.download(remote, staging, model.name, NOBODY) for remote in remotes]
    # Named for this process, because the converter of a killed one may still be writing.
    target = os.path.join(staging, f"converted-{os.getpid()}")
    installed = packages.install(CONVERTER, user=user)
    user.notice(f"Converting {model.name} to 8 bits. This takes about a minute.")
    done = subprocess.run(
        programs.command("convert.py", installed, weights, *described, target),
        cwd=staging,
        input=b"",
        capture_output=True,
    )
    if done.returncode:
        said = done.stderr.decode("utf-8", "replace").strip().rpartition("\n")[2] or "it was stopped"
        raise ModelError(f"Converting {model.name} failed ({said}). The download is kept, so try again.")
    return target
