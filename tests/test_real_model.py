"""The main job, on a real model.

The model samples, so each request may be tried a few times. What Axiom promises is asserted on every try.
"""

import json
import shutil

import pytest

from tests.helpers import axiom, skill, write_agent
from tests.real_model import real_model  # noqa: F401

pytestmark = pytest.mark.real_model
TRIES = 4

CODE = """
    import os

    def read_file(name, api):
        with open(os.path.join(api.cwd, name), encoding="utf-8") as file:
            return {"status": "complete", "content": file.read()}

    def exists_file(name, api):
        return {"status": "complete", "exists": os.path.exists(os.path.join(api.cwd, name))}
"""
SKILLS = {
    "read-file": skill("read_file", {"name": "string"}, desc="Read a text file"),
    "exists-file": skill("exists_file", {"name": "string"}, desc="Check whether a file exists"),
}


@pytest.fixture
def tries(real_model, workspace):  # noqa: F811
    """Ask again for as long as the caller keeps looking, up to a limit."""
    (workspace / "notes.txt").write_text("The door code is 4711.\n")

    def outputs(*args):
        seen = []
        for _ in range(TRIES):
            seen.append(json.loads(axiom("--ask", *args, "--model", real_model, timeout=900).stdout))
            yield seen[-1]
        pytest.fail(f"No try was right: {seen}")

    return outputs


def made(output, name):
    return [call["status"] for call in output.get("calls", ()) if call["skill"] == name]


def test_starter_answers_from_a_file_and_makes_small_talk_without_a_skill(tries):
    for output in tries("Starter", "What is the door code in notes.txt?"):
        if "4711" in output.get("content", "") and not output["content"].startswith("{"):
            assert any(call["status"] == "complete" for call in output["calls"])
            break
    for output in tries("Starter", "Hello, how are you?"):
        if output.get("content") and all(call["status"] == "skipped" for call in output["calls"]):
            break


def test_a_safe_skill_runs_unasked_and_another_only_when_allowed(tries, tmp_path):
    folder = write_agent(tmp_path / "Files", CODE, SKILLS, safe=["exists-file"], spec=["Answer briefly"])
    assert axiom("--compile", "Files", shutil.make_archive(folder, "zip", folder)).returncode == 0
    for output in tries("Files", "Does the file notes.txt exist?"):
        assert "denied" not in made(output, "exists-file")
        if "complete" in made(output, "exists-file"):
            break
    for output in tries("Files", "Read the file notes.txt."):
        assert "complete" not in made(output, "read-file") and "4711" not in str(output)
        if "denied" in made(output, "read-file"):
            break
    for output in tries("Files", "Read the file notes.txt.", "--allow", "read-file"):
        assert "denied" not in made(output, "read-file")
        if "4711" in output.get("content", ""):
            break
