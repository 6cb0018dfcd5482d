import os
import shutil

import pytest
from hypothesis import settings

from tests.web import Web

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test gets its own stored data and none of the user's settings."""
    for name in [name for name in os.environ if name.startswith("AXIOM_")]:
        monkeypatch.delenv(name)
    # These are the two places where the developer's own LM Studio would be found.
    folders = [folder for folder in os.get_exec_path() if not shutil.which("lms", path=folder)]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path_factory.getbasetemp() / "user"))
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("AXIOM_HOME", str(path))
    return path


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty current folder."""
    path = tmp_path / "workspace"
    path.mkdir()
    monkeypatch.chdir(path)
    return path


@pytest.fixture
def box(tmp_path, workspace):
    """Makes a `Box`, whose workers end with the test."""
    from tests.sandboxed import Box

    made = []

    def make(**options):
        made.append(Box(tmp_path / f"bundle{len(made)}", **options))
        return made[-1]

    yield make
    for each in made:
        each.skills.close()


@pytest.fixture
def web():
    with Web() as server:
        yield server


@pytest.fixture
def https():
    with Web(secure=True) as server:
        yield server
