import os

import pytest

from axiom.harness.scripted import ScriptedModel
from tests.real_model import stop_engines


@pytest.fixture(autouse=True)
def alone(request, home, tmp_path, monkeypatch):
    """No test finds the developer's own LM Studio or reaches the real hub."""
    if request.node.get_closest_marker("real_model"):
        yield
        return
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ScriptedModel() as empty_hub:
        monkeypatch.setenv("HF_ENDPOINT", empty_hub.url)
        yield
    stop_engines(home)
