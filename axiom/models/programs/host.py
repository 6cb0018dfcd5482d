"""The embedded engine: llama.cpp's server for one model, until nobody has used it for a while.

Its address and key go into the record file, which clients touch before each request. It also ends when
that file is deleted or another engine replaces it.
"""

import json
import os
import secrets
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection
from importlib import import_module
from typing import Any


def serve(model: str, context: int, threads: int, cache_mb: int, key: str) -> Any:
    xllamacpp = import_module("xllamacpp")
    params = xllamacpp.CommonParams()
    params.model.path = model
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [key]
    params.n_ctx = context
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    # A prompt that another one displaces is kept in memory, so one slot serves a conversation and its
    # side questions without either being read twice. A second slot would double the memory in use.
    params.n_parallel, params.cache_ram_mib = 1, cache_mb
    params.use_jinja, params.endpoint_slots = True, True
    params.ui, params.warmup, params.verbosity = False, False, 2
    return xllamacpp.Server(params)


def busy(port: int, key: str) -> bool:
    """The server answers between batches of tokens, so a slow answer also means that it is working."""
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request("GET", "/slots", headers={"Authorization": f"Bearer {key}"})
        return any(slot["is_processing"] for slot in json.load(connection.getresponse()))
    except TimeoutError:
        return True
    finally:
        connection.close()


def last_touched(record: str) -> float | None:
    """None once the record is no longer ours."""
    with suppress(OSError, ValueError), open(record, encoding="utf-8") as file:
        if json.load(file).get("pid") == os.getpid():
            return os.path.getmtime(record)
    return None


def main(packages: str, record: str, model: str, options: str) -> None:
    sys.path.append(packages)
    chosen = json.loads(options)
    idle, key = chosen.pop("idle"), secrets.token_urlsafe(32)
    server = serve(model, key=key, **chosen)
    port = int(server.listening_address.rpartition(":")[2])
    draft = f"{record}.{os.getpid()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
        json.dump({"version": 1, "pid": os.getpid(), "port": port, "key": key}, file)
    os.replace(draft, record)

    used, seen = time.monotonic(), None
    while (touched := last_touched(record)) is not None:
        if touched != seen or busy(port, key):
            used, seen = time.monotonic(), touched
        elif time.monotonic() - used > idle:
            with suppress(OSError):
                os.remove(record)
        time.sleep(min(idle / 4, 2))
    # A client may have touched the record a moment ago. No later one can find us.
    time.sleep(1)
    while busy(port, key):
        time.sleep(1)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
