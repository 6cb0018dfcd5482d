"""What the tests of this package share."""

import socket
import zipfile
from contextlib import contextmanager

from axiom.user import User

HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


class Listener(User):
    """Remembers what it is told, and gives one answer to every question."""

    def __init__(self, answer=None):
        self.present = answer is not None
        self.answer = answer
        self.notices, self.questions, self.steps = [], [], []

    def notice(self, text):
        self.notices.append(text)

    def confirm(self, question):
        self.questions.append(question)
        return bool(self.answer)

    def progress(self, label, done, total):
        self.steps.append((done, total))


@contextmanager
def dead_address():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


def local_index(folder, monkeypatch):
    """Make `folder` the only source of packages."""
    (folder / "index").mkdir(parents=True)
    monkeypatch.setenv("UV_FIND_LINKS", str(folder))
    monkeypatch.setenv("UV_DEFAULT_INDEX", (folder / "index").as_uri())
    monkeypatch.setenv("UV_OFFLINE", "1")
    return folder


def write_wheel(folder, name, version, files, requires=()):
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {requirement}\n" for requirement in requires)
    files = {
        **files,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    path = folder / f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for member, text in files.items():
            wheel.writestr(member, text)
    return path
