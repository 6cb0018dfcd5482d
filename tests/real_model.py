"""The real model, for tests marked `real_model`: `from tests.real_model import real_model`.

It is downloaded once, into the user's cache or the folder that TEST_MODEL_CACHE names.
"""

import os

import platformdirs
import pytest

from axiom.models import catalog, downloads, hub
from axiom.user import User

CACHE = os.environ.get("TEST_MODEL_CACHE") or platformdirs.user_cache_dir("axiom-tests", appauthor=False)


def stop_engines(home):
    """An engine ends when its record goes."""
    for record in home.glob("engine/*.json"):
        record.unlink(missing_ok=True)


@pytest.fixture
def real_model(home):
    """The path of SmolLM2-1.7B, to pass as `--model`."""
    model = catalog.lookup("smollm2-1.7b-instruct")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AXIOM_HOME", CACHE)
        try:
            downloads.add(model, User())
        except hub.Refused as refusal:
            pytest.skip(f"the real model cannot be had: {refusal}")
        path = model.path
    yield path
    stop_engines(home)
