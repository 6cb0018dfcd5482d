"""Small agents, and ways to pack and examine them."""

import os
import zipfile
from pathlib import Path

import pytest

from axiom.agents.compiler import Choices, compile_agent
from axiom.agents.draft import open_draft
from axiom.errors import AxiomError
from axiom.user import User
from tests.helpers import skill, write_agent

ADD = "def add(a: int, b: int):\n    return a + b\n"


def adder(folder, code=ADD, safe=None, dependencies=None, **keys):
    extra = {} if dependencies is None else {"dependencies": dependencies}
    return write_agent(
        folder, code, {"add": skill("add", {"a": "int", "b": "int"}, **keys)}, safe=safe, **extra
    )


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def contents(folder):
    paths = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def pack(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo() if isinstance(name, str) else name
            if isinstance(name, str):
                info.filename = name  # The constructor would tidy it.
            archive.writestr(info, content)
    return path


def examined(source):
    """The manifest, hash and files of a source's snapshot."""
    with open_draft(os.fspath(source)) as draft:
        return draft.agent.manifest, draft.digest, contents(draft.agent.snapshot)


def refusal(source):
    with pytest.raises(AxiomError) as caught:
        examined(source)
    return str(caught.value)


def store_as(name, source, user=None, **choices):
    return compile_agent(name, os.fspath(source), Choices(**choices), user or User())


class Person(User):
    """Gives these answers in turn, and remembers the questions."""

    present = True

    def __init__(self, *answers):
        self.answers, self.questions, self.notices = list(answers), [], []

    def confirm(self, question):
        self.questions.append(question)
        return self.answers.pop(0)

    def notice(self, text):
        self.notices.append(text)
