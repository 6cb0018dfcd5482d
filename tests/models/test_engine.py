"""The life of the engine's process. A scripted server stands in for llama.cpp, but for the real tests."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from axiom.harness import scripted
from axiom.models import engine
from axiom.models.chat import ContextOverflow, ModelError
from axiom.models.connect import connect
from axiom.models.server import Server
from tests.helpers import eventually
from tests.models.mocks import HELLO, Listener, local_index, write_wheel
from tests.real_model import real_model  # noqa: F401

STAND_IN = """
import os, sys, time
from types import SimpleNamespace as Bag
from scripted import ScriptedModel, say

def CommonParams():
    return Bag(model=Bag(), cpuparams=Bag(), cpuparams_batch=Bag())

def Server(params):
    if "broken" in params.model.path:
        sys.exit("error loading model: tensor is missing")
    working = []
    def answer(request):
        working.append(1)
        time.sleep(request.get("seconds", 0))
        working.pop()
        return say(str(os.getpid()))
    slots = lambda _: [{"is_processing": bool(working)}]
    server = ScriptedModel(answer, context=params.n_ctx, key=params.api_keys[0], routes={"/slots": slots})
    return Bag(listening_address=f"http://127.0.0.1:{server.__enter__().port}")
"""


@pytest.fixture
def model_file(tmp_path, monkeypatch):
    files = {"xllamacpp.py": STAND_IN, "scripted.py": Path(scripted.__file__).read_text("utf-8")}
    write_wheel(local_index(tmp_path / "wheels", monkeypatch), *engine.REQUIREMENT.split("=="), files)
    path = tmp_path / "tiny.gguf"
    path.write_bytes(b"GGUF llama.context_length\x04\0\0\0" + (2048).to_bytes(4, "little"))
    return str(path)


def process_of(model, **request):
    return psutil.Process(int(model.chat({**HELLO, **request}).content))


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_one_engine_serves_all_commands_and_holds_none_of_their_pipes(model_file, workspace, home):
    (workspace / "secrets.py").write_text("raise SystemExit('planted')")
    asking = f"connect('x', chosen={model_file!r}).chat({HELLO})"
    code = f"from axiom.models.connect import connect; print({asking}.content)"

    def command(_):
        return subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, timeout=60).stdout

    with ThreadPoolExecutor() as pool:
        (pid,) = set(pool.map(command, range(3)))
    (record,) = [json.loads(path.read_text()) for path in home.glob("engine/*.json")]
    assert record["pid"] == int(pid)
    assert record["key"] not in " ".join(psutil.Process(int(pid)).cmdline())
    with connect("x", chosen=model_file) as model:
        assert (model.name, model.context, process_of(model).pid) == ("tiny", 2048, int(pid))


def test_it_outlives_a_long_request_then_ends_and_is_started_again(model_file, monkeypatch):
    monkeypatch.setenv("AXIOM_ENGINE_IDLE", "0.3")
    with connect("x", chosen=model_file) as model:
        first = process_of(model)
        assert process_of(model, seconds=2) == first
        eventually(lambda: ended(first))
        assert process_of(model) != first


def test_a_killed_engine_is_replaced(model_file):
    with connect("x", chosen=model_file) as model:
        first = process_of(model)
        first.kill()
        assert process_of(model) != first


def test_files_that_are_no_model(model_file, tmp_path):
    (tmp_path / "page.gguf").write_text("<html>")
    (tmp_path / "broken.gguf").write_text("GGUF")
    for name, said in {
        "page": "not a GGUF",
        "broken": "tensor is missing",
        "absent": "no model file",
    }.items():
        with pytest.raises(ModelError, match=said):
            connect("x", chosen=str(tmp_path / f"{name}.gguf"))


@pytest.mark.real_model
def test_the_real_engine(real_model):  # noqa: F811
    name = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}
    tool = {"name": "read_file", "description": "Read a text file", "parameters": name}
    messages = [{"role": "user", "content": "What is the door code in notes.txt?"}]
    request = {"messages": messages, "tools": [{"type": "function", "function": tool}], "temperature": 0}
    with connect("x", chosen=real_model) as model:
        assert (model.context, model.native_tools) == (8192, True)
        first = model.chat(request)
        (call,) = first.calls
        assert (call.name, json.loads(call.arguments)) == ("read_file", {"name": "notes.txt"})

        question = [
            {"role": "system", "content": "Say yes or no."},
            {"role": "user", "content": "Is ice cold?"},
        ]
        aside = model.chat({"messages": question, "max_tokens": 1, "logprobs": True, "top_logprobs": 5})
        assert "Yes" in aside.logprobs

        made = {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments},
        }
        messages.append({"role": "assistant", "content": "", "tool_calls": [made]})
        messages.append({"role": "tool", "tool_call_id": call.id, "content": "Buy milk. Door code: 4817"})
        second = model.chat(request)
        assert "4817" in second.content
        assert second.cached_tokens >= first.prompt_tokens

        with pytest.raises(ContextOverflow) as overflow:
            model.chat({"messages": [{"role": "user", "content": "row " * 9000}]})
        assert overflow.value.context == 8192
        with pytest.raises(ModelError, match="refused access"):
            Server(model.server.url, "another key", Listener()).ask(
                f"{model.server.url}/chat/completions", HELLO
            )
