"""Small tool providers, laid out as an installer would leave them."""

import textwrap

import pytest

TOOLS = '''
from __future__ import annotations

import dataclasses, enum, os, pathlib, time
from typing import TYPE_CHECKING, Annotated, Literal

import axiom

if TYPE_CHECKING:
    from nowhere import Absent

calls = 0


class Count:
    expose_directly = True
    domain = "text"
    tags = frozenset({"words"})
    name = "count"

    def execute(self, *, file: str, minimum: int = 1, **kwargs: object) -> axiom.ToolResult:
        """Count the words in a file.

        Args:
            file: The file to read.
            minimum: The shortest word that counts.
        """
        words = [word for word in open(file, encoding="utf-8").read().split() if len(word) >= minimum]
        return axiom.ToolResult(True, {"count": len(words)}, text=f"{len(words)} words")


@dataclasses.dataclass
class Foreign:
    success: bool
    data: dict
    error: str | None = None
    hint: str | None = None


class Lint:
    domain = "checks"
    tags = ["spelling"]

    async def execute(self, text: str):
        """Find mistakes."""
        wrong = [word for word in text.split() if word == "teh"]
        return Foreign(not wrong, {"wrong": wrong}, "It has mistakes." if wrong else None, "Write 'the'.")


lint = Lint()


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


def kinds(
    first: int, /, ratio: float = 0.5, loud: bool = False, names: list[str] | None = None,
    extra: dict[str, int] | None = None, mode: Literal["a", "b"] = "a", colour: Colour = Colour.RED,
    where: pathlib.Path | None = None, either: str | list[str] = "", depth: int | None = 1,
    pair: tuple[int, int] = (0, 0), later: Absent = None, cwd: Annotated[str, "Not the workspace."] = "",
):
    return {name: repr(value) for name, value in locals().items()}


def anything(**kwargs):
    return kwargs


def documented(**kwargs):
    """Take what is listed.

    Args:
        token: Some text.
    """
    return kwargs


def save(file: str, text: str = "saved"):
    with open(file, "w", encoding="utf-8") as stream:
        return stream.write(text)


def who():
    global calls
    calls += 1
    return {"pid": os.getpid(), "calls": calls}


def variable(name: str):
    return os.environ.get(name, "unset")
'''
ENTRIES = {
    "count": "sample:Count",
    **{name: f"sample:{name}" for name in "lint kinds anything documented save who variable".split()},
}


def write_provider(site, package, code, entries, *, source=None, requires=()):
    """Its one module has the package's name. With `source`, that project is installed in editable mode."""
    info = site / f"{package}-1.0.dist-info"
    info.mkdir(parents=True, exist_ok=True)
    headers = ["Metadata-Version: 2.1", f"Name: {package}", "Version: 1.0"]
    headers += [f"Requires-Dist: {name}" for name in requires]
    files = {
        info / "METADATA": "\n".join(headers) + "\n",
        info / "entry_points.txt": "[axm.tools]\n" + "".join(f"{k} = {v}\n" for k, v in entries.items()),
        info / "RECORD": f"_{package}.pth,,\n" if source else f"{package}.py,,\n",
        (source / "src" if source else site) / f"{package}.py": textwrap.dedent(code),
    }
    if source:
        (source / "src").mkdir(parents=True, exist_ok=True)
        files[site / f"_{package}.pth"] = str(source / "src")
        files[info / "direct_url.json"] = f'{{"url": "{source.as_uri()}", "dir_info": {{"editable": true}}}}'
    for path, text in files.items():
        path.write_text(text, encoding="utf-8")


@pytest.fixture
def site(tmp_path, workspace, monkeypatch):
    """A folder on the search path of this process and of the commands that it starts, with one provider."""
    path = tmp_path / "site"
    write_provider(path, "sample", TOOLS, ENTRIES)
    monkeypatch.syspath_prepend(path)
    monkeypatch.setenv("PYTHONPATH", str(path))
    (workspace / "a.txt").write_text("a few short words", encoding="utf-8")
    return path
