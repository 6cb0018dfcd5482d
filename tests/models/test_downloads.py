"""Downloads from a mock of the hub, and the converter."""

import hashlib
import json
import os
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from axiom.models import downloads, hub
from axiom.models.catalog import RECOMMENDED
from axiom.models.chat import ModelError
from axiom.models.connect import connect
from axiom.models.gguf import context_length
from tests.helpers import axiom
from tests.models.mocks import Listener

DATA = b"GGUF" + bytes(range(256)) * 40
QWEN, SMOL, *_ = RECOMMENDED


class Hub(BaseHTTPRequestHandler):
    """Like the real one, it serves small files itself and redirects to a store for large ones."""

    def do_GET(self):
        mock, name = self.server, self.path.rpartition("/")[2]
        if (data := mock.files.get(name)) is None:
            return self.reply(403, {})
        if name.endswith(".json"):
            etag = hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
            return self.reply(200, {"ETag": f'W/"{etag}"', "Content-Length": len(data)}, data)
        if not self.path.startswith("/store"):
            linked = {"X-Linked-Etag": f'"{hashlib.sha256(data).hexdigest()}"', "X-Linked-Size": len(data)}
            return self.reply(302, {"Location": f"/store/{name}", **linked})
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * mock.ranges
        mock.starts.append(start)
        rest = data[start:]
        return self.reply(206 if start else 200, {"Content-Length": len(rest)}, mock.spoil(rest))

    do_HEAD = do_GET

    def reply(self, status, headers, data=b""):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data if self.command == "GET" else b"")


@pytest.fixture
def mock(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.starts, server.ranges, server.spoil = {QWEN.file: DATA}, [], True, bytes
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()


def stored(home):
    return {path.name: path.read_bytes() for path in home.glob("models/**/*") if path.suffix != ".lock"}


def test_a_broken_connection_is_resumed(mock, home):
    mock.spoil = lambda data: data[:4000]
    user = Listener()
    downloads.add(QWEN, user)
    assert mock.starts == [0, 4000, 8000]
    assert user.steps[-1] == (len(DATA), len(DATA))
    assert stored(home) == {f"{QWEN.name}.gguf": DATA}


@pytest.mark.parametrize(
    ("ranges", "changed", "start"), [(True, False, 100), (False, False, 0), (True, True, 0)]
)
def test_a_later_command_continues(mock, home, ranges, changed, start):
    mock.spoil = lambda data: data[:100] if mock.starts == [0] else b""
    with pytest.raises(ModelError, match="again to continue"):
        downloads.add(QWEN, Listener())
    assert not QWEN.installed
    mock.spoil, mock.ranges = bytes, ranges
    mock.files[QWEN.file] = DATA[::-1] if changed else DATA
    downloads.add(QWEN, Listener())
    assert mock.starts[-1] == start
    assert stored(home) == {f"{QWEN.name}.gguf": mock.files[QWEN.file]}


def test_a_damaged_download_is_never_used(mock):
    mock.spoil = lambda data: data[::-1]
    with pytest.raises(ModelError, match="checksum"):
        downloads.add(QWEN, Listener())
    assert not QWEN.installed
    mock.spoil = bytes
    downloads.add(QWEN, Listener())
    assert QWEN.installed


def test_commands_at_the_same_time_download_once(mock):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: downloads.add(QWEN, Listener()), range(3)))
    assert mock.starts == [0]


def test_auto_offers_the_first_model_that_the_hub_serves(mock):
    mock.files = {SMOL.file: DATA}
    user = Listener(False)
    with pytest.raises(ModelError, match="not installed"):
        connect("auto", user=user)
    assert user.questions == [f"Download the model {SMOL.name} (3.4 GB)?"]
    with pytest.raises(ModelError, match="--pull auto"):
        connect("auto")
    with pytest.raises(hub.Refused, match=QWEN.file):
        connect(QWEN.name, download=True)
    assert mock.starts == []


def test_a_manifest_cannot_name_a_file(tmp_path):
    (tmp_path / "mine.gguf").write_bytes(DATA)
    with pytest.raises(ModelError, match="no model named"):
        connect(str(tmp_path / "mine.gguf"))


def test_a_mistyped_name():
    done = axiom("--pull", "smollm2-1.7b")
    assert (done.returncode, done.stdout) == (1, "")
    assert f"Did you mean '{SMOL.name}'?" in done.stderr


def test_conversion(mock, home, monkeypatch):
    import gguf
    import numpy

    rows = numpy.arange(32, dtype=numpy.float32).repeat(32).reshape(32, 32)
    tensors = {"model.norm.weight": rows[:, 0], "model.layers.0.self_attn.q_proj.weight": rows}
    header, weights = {}, b""
    for name, values in tensors.items():
        halves = (values.copy().view(numpy.uint32) >> 16).astype("<u2").tobytes()
        offsets = [len(weights), len(weights := weights + halves)]
        header[name] = {"dtype": "BF16", "shape": values.shape, "data_offsets": offsets}
    counts = (
        "num_hidden_layers hidden_size intermediate_size rms_norm_eps rope_theta bos_token_id eos_token_id"
    )
    config = dict.fromkeys(counts.split(), 1)
    config |= {"num_attention_heads": 4, "num_key_value_heads": 4, "max_position_embeddings": 512}
    tokenizer = {"model": {"vocab": {"b": 1, "a": 0}, "merges": ["a b"]}, "added_tokens": []}
    head = json.dumps(header).encode()
    mock.files = {
        SMOL.file: len(head).to_bytes(8, "little") + head + weights,
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
    }
    monkeypatch.setattr(downloads.packages, "install", lambda *_, **__: sysconfig.get_path("purelib"))
    downloads.add(SMOL, Listener())

    written = gguf.GGUFReader(SMOL.path)
    norm, query = written.tensors
    assert (norm.name, norm.data.tolist()) == ("output_norm.weight", list(range(32)))
    restored = gguf.dequantize(query.data, query.tensor_type)
    assert restored[:10, 0].round().tolist() == [0, 4, 1, 5, 2, 6, 3, 7, 8, 12]
    assert written.fields["tokenizer.ggml.tokens"].contents() == ["a", "b"]
    assert "<tools>" in written.fields["tokenizer.chat_template"].contents()
    assert context_length(SMOL.path) == 512
    assert list(stored(home)) == [os.path.basename(SMOL.path)]
