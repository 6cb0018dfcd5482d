"""The recommended models, best for a first try first."""

import os

from msgspec import Struct

from axiom import settings
from axiom.models import names


class Recommended(Struct, frozen=True):
    name: str
    repository: str
    #: A GGUF file, or safetensors to be converted into one.
    file: str
    #: About how many megabytes the download is.
    megabytes: int
    note: str

    @property
    def path(self) -> str:
        return os.path.join(settings.home(), "models", f"{self.name}.gguf")

    @property
    def installed(self) -> bool:
        return os.path.isfile(self.path)

    @property
    def size(self) -> str:
        return f"{self.megabytes / 1000:.1f} GB"


RECOMMENDED = (
    Recommended(
        "qwen2.5-1.5b-instruct",
        "Qwen/Qwen2.5-1.5B-Instruct-GGUF",
        "qwen2.5-1.5b-instruct-q4_k_m.gguf",
        1117,
        "Small and quick.",
    ),
    Recommended(
        "smollm2-1.7b-instruct",
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        "model.safetensors",
        3425,
        "Small; English. Converted to 1.8 GB.",
    ),
    Recommended("qwen3-4b", "Qwen/Qwen3-4B-GGUF", "Qwen3-4B-Q4_K_M.gguf", 2497, "Thinks before it answers."),
    Recommended("qwen3-8b", "Qwen/Qwen3-8B-GGUF", "Qwen3-8B-Q4_K_M.gguf", 5028, "The same, but larger."),
)


def lookup(name: str) -> Recommended | None:
    spellings = ((model, f"{model.repository.partition('/')[0]}/{model.name}") for model in RECOMMENDED)
    # A name that asks for a quantisation is not met by whichever one we have.
    return next(
        (model for model, full in spellings if name.casefold() in (model.name, full.casefold())), None
    )


def rank(name: str) -> int:
    """The place in the list of a model that a server offers."""
    places = (at for at, model in enumerate(RECOMMENDED) if names.same(model.name, name))
    return next(places, len(RECOMMENDED))
