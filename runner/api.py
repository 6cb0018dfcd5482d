"""In the worker: the `api` that a skill may ask for. Its owner checks and serves every request."""

import binascii
import json
from collections.abc import Callable, Mapping
from typing import Any


class Headers(dict[str, str]):
    """Names are in lower case, and may be looked up in any."""

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(name.lower())

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name.lower(), default)


class Response:
    def __init__(self, status: int, headers: dict[str, str], content: str, encoding: str) -> None:
        self.status = status
        self.headers = Headers(headers)
        self.content = binascii.a2b_base64(content)
        if self.content and self.headers.get("content-encoding", "").lower() == "gzip":
            import gzip

            self.content = gzip.decompress(self.content)
        self._encoding = encoding

    @property
    def text(self) -> str:
        return self.content.decode(self._encoding, errors="replace")

    def json(self) -> Any:
        return json.loads(self.content)


class Api:
    def __init__(self, request: Callable[[str, dict[str, Any]], Any], cwd: str, scratch: str) -> None:
        self._request = request
        self.cwd = cwd
        self.scratch = scratch

    def log(self, text: object) -> None:
        """Show a line to the user."""
        self._request("log", {"text": str(text)})

    def confirm(self, question: object) -> bool:
        """Ask the user. False where nobody can be asked."""
        return bool(self._request("confirm", {"question": str(question)}))

    def get(self, key: str, default: Any = None) -> Any:
        """What any skill of this agent last stored under `key`."""
        found = self._request("get", {"key": key})
        return found[0] if found else default

    def set(self, key: str, value: Any) -> None:
        self._request("set", {"key": key, "value": value})

    def fetch(
        self, url: str, method: str = "GET", headers: Mapping[str, str] | None = None, body: Any = None
    ) -> Response:
        """An HTTP request to a granted host. A body that is neither text nor bytes is sent as JSON."""
        headers = dict(headers or {})
        if body is not None and not isinstance(body, (str, bytes, bytearray)):
            body = json.dumps(body)
            if "content-type" not in map(str.lower, headers):
                headers["Content-Type"] = "application/json"
        if isinstance(body, str):
            body = body.encode()
        args = {"url": url, "method": method, "headers": headers, "body": body}
        return Response(**self._request("fetch", args))
