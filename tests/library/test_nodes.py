"""`tool_node`, `override_tools`, and graphs built from them."""

import contextvars
import pickle
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

import psutil
import pytest

from axiom import ToolNodeError, ToolResult, override_tools, tool_node
from tests import providers
from tests.helpers import eventually
from tests.platforms import not_wine

site = providers.site


def counter():
    return tool_node("count", args={"file": "path"}, returns={"n": "count", "said": "text"})


def test_a_node_maps_its_inputs_and_outputs(site):
    assert counter()({"path": "a.txt", "minimum": 5, "unrelated": object()}) == {"n": 2, "said": "2 words"}
    # The key that feeds `file` does not also feed the parameter of its own name.
    save = tool_node("save", args={"file": "text"}, returns={"length": "result"})
    assert save({"text": "b.txt"}) == {"length": len("saved")}
    read = tool_node("Starter/list-files", returns={"files": "text"})
    assert "b.txt" in read({})["files"]


def test_failures_raise_unless_they_are_the_data(site):
    strict = tool_node("lint", returns={"wrong": "wrong"})
    lenient = tool_node("lint", returns={"wrong": "wrong"}, allow_failure_data=True)
    assert lenient({"text": "teh"}) == {"wrong": ["teh"]}
    for node, payload, said in [
        (strict, {"text": "teh"}, "It has mistakes"),
        (lenient, {}, "'text' is required"),
        (tool_node("lint", allow_failure_data=True), {}, "'text' is required"),
        (tool_node("lint", returns={"x": "right"}), {"text": "the"}, "no 'right' to return. It gave: wrong"),
        (tool_node("lint", args={"txt": "a"}), {"a": "the", "text": "the"}, "Did you mean 'text'"),
        (tool_node("lnit"), {}, "Did you mean 'lint'"),
    ]:
        with pytest.raises(ToolNodeError, match=said):
            node(payload)


def test_threads_share_one_worker_which_ends_with_the_node(site):
    node = tool_node("who", returns={"pid": "pid", "calls": "calls"})
    with ThreadPoolExecutor(8) as threads:
        seen = list(threads.map(node, [{}] * 40))
    assert sorted(each["calls"] for each in seen) == list(range(1, 41))
    assert pickle.loads(pickle.dumps(node))({})["calls"] == 1
    del node
    eventually(lambda: not psutil.pid_exists(seen[0]["pid"]))


def test_a_node_follows_the_current_folder(site, tmp_path, monkeypatch):
    node = counter()
    assert node({"path": "a.txt"})["n"] == 4
    (tmp_path / "other").mkdir()
    (tmp_path / "other/a.txt").write_text("one")
    monkeypatch.chdir(tmp_path / "other")
    assert node({"path": "a.txt"})["n"] == 1


def test_overrides_nest_and_never_enter_the_cache(site):
    class Fake:
        def execute(self, file):
            return ToolResult(True, {"count": 100}, text=file)

    node, payload = counter(), {"path": "a.txt", "other": 1}
    with override_tools({"count": Fake()}):
        assert node(payload) == {"n": 100, "said": "a.txt"}
        assert contextvars.Context().run(node, payload)["n"] == 4
        with override_tools({"count": lambda **args: {"count": len(args), "content": ""}}):
            assert node(payload)["n"] == 2
        with override_tools({"absent": lambda: ToolResult(False, error="No.")}):
            assert node(payload)["n"] == 100
            with pytest.raises(ToolNodeError, match="absent failed: No"):
                tool_node("absent")({})
    assert node(payload)["n"] == 4


def test_a_langgraph_graph(site):
    from langgraph.graph import START, StateGraph

    class State(TypedDict, total=False):
        path: str
        text: str
        n: int
        said: str

    graph = StateGraph(State).add_sequence([tool_node("save", args={"file": "path"}), counter()])
    final = graph.add_edge(START, "save").compile().invoke({"path": "b.txt", "text": "one two"})
    assert final == {"path": "b.txt", "text": "one two", "n": 2, "said": "2 words"}


@not_wine("has a clock that Dask never finishes calibrating")
def test_a_graph_on_a_dask_cluster(site, tmp_path):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        parts = [
            client.submit(counter(), {"path": "a.txt", "minimum": minimum}, workers=[address])
            for minimum, address in zip((1, 5), client.nthreads(), strict=True)
        ]
        assert client.submit(lambda *parts: [part["n"] for part in parts], *parts).result() == [4, 2]
