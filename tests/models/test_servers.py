"""LM Studio, llama-server and Ollama, as mocks that answer the way their documentation says."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from axiom.harness.scripted import ScriptedModel, body, error, say
from axiom.models import names
from axiom.models.chat import ModelError
from axiom.models.connect import available, connect
from tests.helpers import axiom
from tests.models.mocks import HELLO, Listener, dead_address
from tests.platforms import WINE

QWEN = "qwen2.5-1.5b-instruct"
UNKNOWN = {"error": "Unexpected endpoint or method. Returning 200 anyway"}


def studio(keys, loaded=(), api="v1"):
    """`.keys` are its models, and `.loaded` maps each running one to its context."""

    def v1(_):
        def entry(key):
            running = [{"id": key, "config": {"context_length": n}} for n in [mock.loaded.get(key)] if n]
            tools = {"trained_for_tool_use": "plain" not in key}
            return {
                "key": key,
                "max_context_length": 32768,
                "loaded_instances": running,
                "capabilities": tools,
            }

        return {"models": [{"key": "vectors", "type": "embedding"}, *map(entry, mock.keys())]}

    def v0(_):
        state = {True: "loaded", False: "not-loaded"}
        return {
            "data": [
                {"id": key, "state": state[key in mock.loaded], "loaded_context_length": mock.loaded.get(key)}
                for key in mock.keys()  # noqa: SIM118
            ]
        }

    routes = {
        "/v1/models": lambda _: {"data": [{"id": key} for key in mock.keys()]},  # noqa: SIM118
        "/api/v1/models": v1 if api == "v1" else UNKNOWN,
        "/api/v0/models": v0,
        "/api/v1/models/load": lambda sent: mock.loaded.update({sent["model"]: sent["context_length"]}) or {},
        "/props": UNKNOWN,
    }
    mock = ScriptedModel(lambda _: say("Hi"), routes=routes)
    mock.keys = keys if callable(keys) else lambda: keys
    mock.loaded = dict(loaded)
    return mock


def loads(mock):
    return [sent for path, sent in mock.log if path.endswith(("/load", "/generate"))]


@pytest.fixture
def lms(tmp_path):
    """Installs an `lms` that reports the given port, and returns a function that lists its commands."""
    if sys.platform == "win32":
        pytest.skip("the stand-in for lms is a script")
    log = tmp_path / "lms.log"
    log.touch()

    def install(port, running=True, starts=True):
        program = tmp_path / "bin" / "lms"
        program.write_text(
            f"#!{sys.executable} -IS\nimport json, sys\n"
            f"with open({str(log)!r}, 'r+') as log:\n"
            f"    running = {running} or ({starts} and 'server start' in log.read())\n"
            "    log.read()\n"
            "    if 'status' in sys.argv:\n"
            f"        print(json.dumps(dict(running=running, port={port})))\n"
            "    else:\n"
            "        print(*sys.argv[1:], file=log)\n"
        )
        program.chmod(0o755)
        return lambda: log.read_text().splitlines()

    return install


@pytest.mark.parametrize(
    ("wanted", "listed", "same"),
    [
        ("Small", "acme/small", True),
        ("acme/small", "acme/small@q4_k_m", True),
        ("small", "small:latest", True),
        (QWEN, "qwen2.5:1.5b-instruct", True),
        (QWEN, f"C:\\models\\{QWEN}-Q4_K_M.gguf", True),
        (QWEN, "Qwen/Qwen2.5-1.5B-Instruct-GGUF:Q8_0", True),
        ("acme/small", "other/small", False),
        ("small@q8_0", "small@q4_k_m", False),
        ("acme/smal", "acme/small", False),
        ("llama3:8b", "llama3:70b", False),
        ("qwen2.5", QWEN, False),
    ],
)
def test_names(wanted, listed, same):
    assert names.same(wanted, listed) is same


@pytest.mark.parametrize(
    ("name", "said"),
    [("acme/smal", "Did you mean 'acme/small'"), ("large", "could be 'a/large' or 'b/large'")],
)
def test_a_named_model_is_never_swapped(name, said):
    with studio(["acme/small", "a/large", "b/large", "other"], {"other": 4096}) as mock:
        with pytest.raises(ModelError, match=said):
            connect(name, base_url=mock.url)
        assert mock.requests == loads(mock) == []


@pytest.mark.parametrize("api", ["v1", "v0"])
def test_the_loaded_context_counts(api):
    with (
        studio(["acme/small"], {"acme/small": 2048}, api) as mock,
        connect("small", base_url=mock.url) as model,
    ):
        assert (model.name, model.context, model.native_tools) == ("acme/small", 2048, True)
        assert loads(mock) == []


def test_commands_at_the_same_time_load_a_model_once():
    def context(_):
        with connect("small", base_url=mock.url) as model:
            return model.context

    with studio(["small"]) as mock, ThreadPoolExecutor() as pool:
        assert list(pool.map(context, range(4))) == [16384] * 4
        assert loads(mock) == [{"model": "small", "context_length": 16384}]


@pytest.mark.parametrize(
    ("loaded", "expected"), [({}, QWEN), ({"other": 4096}, "other"), ({"plain": 4096}, "plain")]
)
def test_auto_prefers_what_is_loaded_then_what_is_recommended(loaded, expected):
    with studio(["plain", "other", QWEN], loaded) as mock, connect("auto", base_url=mock.url) as model:
        assert (model.name, model.native_tools) == (expected, expected != "plain")


def test_the_users_choice_wins(monkeypatch):
    monkeypatch.setenv("AXIOM_MODEL", "b")
    with ScriptedModel(names=["a", "b", "c"], context=2048, tools=False) as mock:
        with connect("a", base_url=mock.url) as model:
            assert (model.name, model.context, model.native_tools) == ("b", 2048, False)
        with connect("a", chosen="c", base_url=mock.url) as model:
            assert model.name == "c"


def test_ollama():
    def running(_):
        return {"models": [{"name": "tiny:latest", "context_length": 2048}] if loads(mock) else []}

    routes = {
        "/v1/models": {"data": [{"id": "tiny:latest", "owned_by": "library"}]},
        "/api/tags": {"models": [{"name": "tiny:latest"}]},
        "/api/ps": running,
        "/api/show": {"capabilities": ["completion"]},
        "/api/generate": {"done": True},
    }
    with ScriptedModel(routes=routes) as mock, connect("tiny", base_url=mock.url) as model:
        assert (model.name, model.context, model.native_tools) == ("tiny:latest", 2048, False)


@pytest.mark.parametrize("listing", [error("no", 404), body(UNKNOWN), body([1])])
def test_a_server_without_a_list_is_asked_for_the_name(listing):
    with ScriptedModel([say("Hi")], routes={"/v1/models": listing}) as mock:
        with connect("small", base_url=mock.url) as model:
            assert model.chat(HELLO).content == "Hi"
        with pytest.raises(ModelError, match="lists no models"):
            connect("auto", base_url=mock.url)


@pytest.mark.parametrize("running", [True, False])
def test_lm_studio_is_started_only_if_stopped(lms, running):
    with studio(["small"], {"small": 4096}) as mock:
        commands = lms(mock.port, running)
        assert available() == ["small"] * running
        assert commands() == []
        with connect("small") as model:
            assert model.chat(HELLO).content == "Hi"
    assert commands() == ([] if running else ["server start"])


def test_an_older_lm_studio_loads_through_lms(lms):
    with studio(["small"], api="v0") as mock:
        commands = lms(mock.port)
        connect("small").close()
    assert commands() == ["load small --context-length 16384 --yes"]


def test_an_lm_studio_that_does_not_start(lms):
    lms(None, running=False, starts=False)
    with pytest.raises(ModelError, match="did not start"):
        connect("small")


def test_a_recommended_model_is_downloaded_only_after_a_yes(lms):
    with studio(lambda: [QWEN] if commands() else []) as mock:
        commands = lms(mock.port)
        with pytest.raises(ModelError, match=f"--pull {QWEN}"):
            connect(QWEN, user=Listener(False))
        assert commands() == []
        user = Listener(True)
        with connect(QWEN, user=user) as model:
            assert model.name == QWEN
    assert user.questions == [f"Download the model {QWEN} (1.1 GB)?"]
    assert commands() == [f"get {QWEN} --yes"]


def test_lms_is_never_taken_from_the_workspace(lms, tmp_path, monkeypatch):
    commands = lms(None, running=False)
    monkeypatch.chdir(tmp_path / "bin")
    monkeypatch.setenv("PATH", ".")
    with pytest.raises(ModelError, match="no model named"):
        connect("small")
    assert commands() == []


def test_listing_and_pulling(lms):
    with studio([QWEN, "\x1b[2Jplain"], {QWEN: 4096}) as mock:
        commands = lms(mock.port)
        rows = [line.split()[:4] for line in axiom("-lslms").stdout.splitlines()[1:]]
        assert rows == [[QWEN, "yes", "4096", "yes"], ["\\x1b[2Jplain", "no", "-", "no"]]
        good = json.loads(axiom("--lsgmod", "--json").stdout)
        assert [model["name"] for model in good if model["installed"]] == [QWEN]
        assert axiom("--pull", "acme/small").returncode == 0
    assert commands() == ["get acme/small --yes"]


def test_doctor():
    with ScriptedModel([say("Hello")], context=2048) as mock:
        well = axiom("--doctor", "--base-url", mock.url)
    assert "ok    test-model answered" in well.stdout
    assert "2,048 tokens" in well.stdout
    assert well.returncode == ("FAIL" in well.stdout.partition("Sandbox")[2])
    with dead_address() as address:
        ill = axiom("--doctor", "--base-url", address)
    assert ill.returncode == 1
    assert "FAIL  No model server answers" in ill.stdout
    assert WINE or "A skill cannot read outside the workspace" in ill.stdout  # Wine cannot confine.
