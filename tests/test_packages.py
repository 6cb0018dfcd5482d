import os
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from axiom.errors import AxiomError
from axiom.harness.scripted import ScriptedModel
from axiom.packages import install, resolve
from tests.models.mocks import Listener, local_index, write_wheel


@pytest.fixture
def index(tmp_path, monkeypatch):
    folder = local_index(tmp_path / "wheels", monkeypatch)
    write_wheel(folder, "base", "1.0", {"base.py": ""})
    write_wheel(folder, "base", "2.0", {"base.py": ""})
    write_wheel(folder, "top", "1.0", {"top.py": ""}, ["base<2"])
    return folder


def test_resolving(index):
    assert resolve(["top >= 1", "absent; python_version < '3'"]) == ["base==1.0", "top==1.0"]


def test_installing_compiles_but_runs_nothing(index, tmp_path):
    code = f"import os; os.mkdir({str(tmp_path / 'ran')!r})\n"
    names = ("eager.py", "eager.pth", "sitecustomize.py", "compileall.py")
    write_wheel(index, "eager", "1.0", {**dict.fromkeys(names, code), "old.py": "print 1"})
    folder = Path(install(["eager"]))
    assert list(folder.glob("__pycache__/eager.*.pyc"))
    assert not (tmp_path / "ran").exists()


def test_commands_at_the_same_time_install_once(index):
    user = Listener()
    with ThreadPoolExecutor() as pool:
        (folder,) = set(pool.map(lambda order: install(["top", "base"][::order], user=user), [1, -1, 1]))
    assert {"top.py", "base.py"} <= set(os.listdir(folder))
    assert user.notices == ["Installing base, top."]


def test_a_failure_leaves_nothing(index, home):
    with pytest.raises(AxiomError, match="Could not get absent, top"):
        install(["top", "absent"])
    assert [path for path in home.glob("packages/*") if path.suffix != ".lock"] == []


def test_source_is_never_built(index, tmp_path):
    source = tmp_path / "raw-1.0"
    source.mkdir()
    (source / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "build"\nbackend-path = ["."]\n'
    )
    (source / "build.py").write_text(f"import os; os.mkdir({str(tmp_path / 'ran')!r})")
    with tarfile.open(index / "raw-1.0.tar.gz", "w:gz") as archive:
        archive.add(source, source.name)
    write_wheel(index, "sly", "1.0", {}, [f"raw @ {source.as_uri()}"])
    for attempt in (resolve, install):
        for name in ("raw", "sly"):
            with pytest.raises(AxiomError):
                attempt([name])
    assert not (tmp_path / "ran").exists()


def test_local_configuration_is_ignored(index, workspace, home, monkeypatch):
    for folder in (workspace, home):
        (folder / "uv.toml").write_text('required-version = "<0"')
    monkeypatch.setenv("UV_CONFIG_FILE", str(workspace / "uv.toml"))
    monkeypatch.setenv("UV_RESOLUTION", "lowest")
    assert resolve(["base"]) == ["base==2.0"]


def test_the_index_that_pip_is_told_of_is_used(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_")) or "proxy" in name.lower()]:
        monkeypatch.delenv(name)
    with ScriptedModel() as empty:
        monkeypatch.setenv("PIP_INDEX_URL", empty.url)
        with pytest.raises(AxiomError):
            resolve(["base"])
    assert empty.log[0][0] == "/v1/base/"


@pytest.mark.parametrize(
    "text",
    [
        "",
        ".",
        "../top",
        "C:\\top",
        "-e top",
        "top @ file:top",
        "top\n--pre",
        "top --hash=a",
        "${X}",
        "top.whl",
    ],
)
def test_only_named_requirements(index, text):
    for attempt in (resolve, install):
        with pytest.raises(AxiomError, match="does not name a package"):
            attempt([text])
