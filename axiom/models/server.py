"""Requests to one OpenAI-compatible server: its address, key, timeouts and retries."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from axiom.models import tuning
from axiom.models.chat import ModelError, Unreachable
from axiom.models.faults import fault
from axiom.models.http import client, httpx
from axiom.models.stream import MAX_EVENT_BYTES, parse
from axiom.user import User

CONNECT_SECONDS = 5
#: For questions that need no model, such as the list of them.
LOOKUP_SECONDS = 15
LOADING_SECONDS = 120
BUSY_RETRIES = 3


class Server:
    def __init__(self, address: str, key: str | None, user: User) -> None:
        url = _url(address)
        path = url.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/models") or "/v1"
        #: Where the OpenAI routes are. It holds no password, so messages may show it.
        self.url = str(url.copy_with(userinfo=b"", path=path, query=None, fragment=None))
        #: Where the routes of the server's own API are.
        self.root = self.url.removesuffix("/v1")
        self.timeout = tuning.timeout()
        self.user = user
        key = (key or "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ModelError("AXIOM_API_KEY holds a character that no key has. Copy the key again.")
        self._http = client(
            self.url,
            # Uncompressed, so that the size limits count what ends up in memory.
            headers={"Accept-Encoding": "identity", **({"Authorization": f"Bearer {key}"} if key else {})},
            auth=(url.username, url.password) if url.userinfo else None,
            params=url.params,
        )

    def close(self) -> None:
        self._http.close()

    def ask(self, url: str, body: object = None, *, slow: bool = False) -> dict[str, Any]:
        """The object at `url`, or an empty one where this server has no such route."""
        try:
            with self.open(url, body, self.timeout if slow else LOOKUP_SECONDS) as response:
                value = _read(response)
        except ModelError as error:
            # Only the OpenAI routes are sure to exist, and a gateway may forbid all others.
            refused = error.status in (401, 403, 503) and url.startswith(self.url)
            if error.status is None or refused:
                raise
            return {}
        return value if isinstance(value, dict) else {}

    @contextmanager
    def open(self, url: str, body: object, seconds: float) -> Iterator[httpx.Response]:
        """A successful response to a POST of `body`, or to a GET if there is none."""
        request = self._http.build_request(
            "GET" if body is None else "POST",
            url,
            content=None if body is None else json.dumps(body, ensure_ascii=False).encode("utf-8", "replace"),
            headers={"Content-Type": "application/json"},
            timeout=httpx.Timeout(seconds, connect=CONNECT_SECONDS),
        )
        try:
            with closing(self._send(request)) as response:
                yield response
        except httpx.TimeoutException:
            raise self.silent(seconds) from None
        except httpx.HTTPError:
            raise self.cut_off() from None

    def silent(self, seconds: float) -> ModelError:
        advice = "Raise AXIOM_TIMEOUT if the model is that slow" if seconds == self.timeout else "Restart it"
        return ModelError(f"The model server at {self.url} sent nothing for {seconds:g} s. {advice}.")

    def cut_off(self) -> ModelError:
        return ModelError(
            f"The model server at {self.url} broke off, so its reply is incomplete. Its log may say why."
        )

    def _send(self, request: httpx.Request) -> httpx.Response:
        """Tries again only while nothing of a reply has come, so no caller sees anything twice."""
        deadline = time.monotonic() + min(self.timeout, LOADING_SECONDS)
        attempt = 0
        while True:
            attempt += 1
            try:
                response = self._http.send(request, stream=True)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
                raise Unreachable(
                    f"No model server answers at {self.url} ({error}). "
                    "Start it, or correct --base-url or AXIOM_BASE_URL."
                ) from None
            except (httpx.NetworkError, httpx.RemoteProtocolError):
                if attempt == 1:  # The server may have just closed a connection that we had kept.
                    continue
                raise Unreachable(
                    f"The model server at {self.url} hung up without a reply. Check its address and its log."
                ) from None
            if response.is_success:
                return response
            with closing(response):
                refusal = fault(_read(response), response.status_code)
            busy = response.status_code in (429, 502, 503)
            loading = busy and "loading" in str(refusal).lower()
            wait = response.headers.get("retry-after", "")
            pause = min(float(wait), 10) if wait.isdecimal() else min(0.1 * 2 ** min(attempt - 1, 4), 1)
            if not (loading or (busy and attempt <= BUSY_RETRIES)) or time.monotonic() + pause > deadline:
                raise refusal
            if loading and attempt == 1:
                self.user.notice("Waiting for the server to load its model.")
            time.sleep(pause)


def _url(address: str) -> httpx.URL:
    address = address.strip().strip("\"'")
    try:
        url = httpx.URL(address if "://" in address else f"http://{address}")
        valid = url.scheme in ("http", "https") and url.host and "%" not in url.host
        if valid and (url.port or 0) < 65536 and url.raw_host.decode().encode("idna"):
            return url
    except (httpx.InvalidURL, UnicodeError):
        pass
    shown = address.rpartition("@")[2]
    raise ModelError(f"{shown!r} is not a server's address. Give one such as http://127.0.0.1:1234/v1.")


def _read(response: httpx.Response) -> Any:
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > MAX_EVENT_BYTES:
            break
    return parse(bytes(data))
