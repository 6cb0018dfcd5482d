"""`axiom --add-tools`, in an environment of its own and with no index."""

import os
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile

import pytest

from tests.providers import write_provider

BACKEND = """
import os, shutil
def build_wheel(folder, config_settings=None, metadata_directory=None):
    return os.path.basename(shutil.copy("hello-1.0-py3-none-any.whl", folder))
"""


def wheel(folder, package, entries, **options):
    write_provider(folder / package, package, "def hello(name): return f'Hello, {name}.'", entries, **options)
    path = folder / f"{package}-1.0-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{package}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        for file in (folder / package).rglob("*"):
            if file.is_file():
                archive.write(file, file.relative_to(folder / package))
    return path


@pytest.fixture
def axiom(tmp_path, workspace):
    """Runs Axiom from a new environment, which borrows this one's packages."""
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "env", "platbase": tmp_path / "env"})
    venv.create(tmp_path / "env", symlinks=os.name != "nt")
    with open(os.path.join(paths["purelib"], "borrowed.pth"), "w", encoding="utf-8") as file:
        file.writelines(f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages())
    python = os.path.join(paths["scripts"], "python" + ".exe" * (sys.platform == "win32"))

    def run(*words):
        command = [python, "-m", "axiom", *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | {"UV_OFFLINE": "1"})

    return run


def test_a_project_folder_is_built_and_installed(axiom, workspace):
    wheel(workspace / "project", "hello", {"hello": "hello:hello"})
    (workspace / "project/backend.py").write_text(BACKEND)
    build = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    (workspace / "project/pyproject.toml").write_text(build + "[project]\nname = 'hello'\nversion = '1.0'\n")
    done = axiom("--add-tools", "./project")
    assert done.stdout == "hello provides: hello\n", done.stderr
    assert axiom("hello", "Ada").stdout == "Hello, Ada.\n"


def test_what_is_not_a_provider_is_reported(axiom, workspace):
    assert "publishes no tools" in axiom("--add-tools", wheel(workspace, "plain", {})).stderr
    assert "There is nothing at" in axiom("--add-tools", "./absent").stderr
    assert "does not name a package" in axiom("--add-tools", "--", "--index-url=x").stderr


def test_a_provider_cannot_replace_what_axiom_needs(axiom, workspace):
    done = axiom("--add-tools", wheel(workspace, "msgspec_user", {"x": "a:b"}, requires=["msgspec<0.1"]))
    assert done.returncode == 1 and "msgspec>=" in done.stderr
