"""The real installer, venv and pip, on a tiny stand-in project so that nothing is downloaded."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="drives the POSIX launcher")

PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import shutil
def build_wheel(folder, *args, **kwargs):
    shutil.copy("tiny-1-py3-none-any.whl", folder)
    return "tiny-1-py3-none-any.whl"
"""
PROGRAM = """
import json, os, sys
def main():
    print(json.dumps([{edition}, sys.argv[1:], os.getcwd(), sys.stdin.read()]))
    return 3
"""


class Machine:
    def __init__(self, root):
        self.project, self.home, self.folder = root / "my [clone]", root / "a home", root / "elsewhere"
        for path in (self.project / "scripts", self.home, self.folder):
            path.mkdir(parents=True)
        for name in ("install", "scripts/install.py"):
            shutil.copy(ROOT / name, self.project / name)
        (self.project / "pyproject.toml").write_text(PYPROJECT)
        (self.project / "backend.py").write_text(BACKEND)
        (root / "path").mkdir()
        (root / "path/python3").symlink_to(os.path.realpath(sys.executable))
        self.env = {"HOME": str(self.home), "PATH": f"{root / 'path'}:/usr/bin:/bin", "PIP_NO_INDEX": "1"}

    def install(self, *args, edition=1):
        files = {
            "tiny.py": PROGRAM.format(edition=edition),
            "tiny-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
            "tiny-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "tiny-1.dist-info/entry_points.txt": "[console_scripts]\naxiom = tiny:main\n",
            "tiny-1.dist-info/RECORD": "tiny.py,,\n",
        }
        with zipfile.ZipFile(self.project / "tiny-1-py3-none-any.whl", "w") as wheel:
            for name, text in files.items():
                wheel.writestr(name, text)
        return self.run(self.project / "install", *args)

    def run(self, *command):
        return subprocess.run(
            command, cwd=self.folder, env=self.env, input="piped", capture_output=True, encoding="utf-8"
        )


def test_it_installs_upgrades_and_spares_a_stranger(tmp_path):
    machine = Machine(tmp_path.resolve())
    (machine.folder / "pip.py").write_text("raise SystemExit('planted')")
    first = machine.install("--ask", "two words", "")
    assert first.returncode == 3, first.stderr
    assert json.loads(first.stdout) == [1, ["--ask", "two words", ""], str(machine.folder), "piped"]
    assert list(machine.home.rglob("tiny.*.pyc"))
    assert json.loads(machine.run("sh", "-c", '. "$HOME/.profile"; axiom').stdout)[0] == 1

    profile = (machine.home / ".profile").read_text()
    second = machine.install(edition=2)
    assert (second.returncode, second.stdout) == (0, "")
    assert (machine.home / ".profile").read_text() == profile
    command = machine.home / ".local/bin/axiom"
    assert json.loads(machine.run(command).stdout)[0] == 2

    command.unlink()
    command.write_text("a stranger")
    third = machine.install()
    assert (third.returncode, command.read_text()) == (1, "a stranger")
    assert "left alone" in third.stderr


def test_a_python_without_ensurepip_is_told_what_to_install(tmp_path):
    machine = Machine(tmp_path)
    code = (
        "import runpy, sys; sys.modules['ensurepip'] = None; runpy.run_path(sys.argv.pop(), None, '__main__')"
    )
    done = machine.run(sys.executable, "-c", code, machine.project / "scripts/install.py")
    assert done.returncode == 1
    assert f"apt install python3.{sys.version_info.minor}-venv" in done.stderr
    assert not list(machine.home.iterdir())


def test_no_python_is_explained(tmp_path):
    machine = Machine(tmp_path)
    machine.env["PATH"] = str(machine.folder)
    done = machine.install()
    assert (done.returncode, "needs Python 3.11" in done.stderr) == (1, True)
