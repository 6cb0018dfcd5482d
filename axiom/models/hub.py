"""Files from the Hugging Face hub: resumed where they stopped, and checked before they get their name."""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from msgspec import Struct

from axiom.models.chat import ModelError
from axiom.models.http import client, httpx
from axiom.user import User

MAX_REDIRECTS = 10
#: Tries in a row that bring no new bytes.
MAX_STALLS = 3


class Refused(ModelError):
    """The hub is there, but does not serve this file."""


class Remote(Struct, frozen=True):
    url: str
    size: int
    #: The SHA-256 of a large file, or git's SHA-1 of a small one.
    digest: str


def locate(repository: str, name: str) -> Remote:
    endpoint = os.environ.get("HF_ENDPOINT") or "https://huggingface.co"
    url = f"{endpoint.rstrip('/')}/{repository}/resolve/main/{name}"
    try:
        with _open("HEAD", url, {}) as response:
            headers = response.headers
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ModelError(
            f"Could not reach {endpoint} ({error}). Check the network, or use --model with a GGUF file."
        ) from None
    digest = (headers.get("x-linked-etag") or headers.get("etag", "")).removeprefix("W/").strip('"')
    size = headers.get("x-linked-size") or headers.get("content-length", "")
    if not (re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", digest) and size.isdecimal()):
        raise ModelError(f"{url} comes with no size or checksum. Check HF_ENDPOINT and any proxy.")
    return Remote(url, int(size), digest)


def download(remote: Remote, folder: str, label: str, user: User) -> str:
    """The path of the checked file. It is named by its digest, so a changed file is never continued."""
    path = os.path.join(folder, remote.digest)
    if os.path.exists(path):
        return path
    part = f"{path}.part"
    with open(part, "ab"):
        stalls, best = 0, os.path.getsize(part)
    while os.path.getsize(part) < remote.size:
        reason = "it ended early"
        try:
            _continue(remote, part, label, user)
        except httpx.HTTPError as error:
            reason = str(error)
        reached = os.path.getsize(part)
        stalls, best = (0, reached) if reached > best else (stalls + 1, best)
        if stalls == MAX_STALLS:
            raise ModelError(f"The download stopped ({reason}). Run the command again to continue it.")
        time.sleep(0.2 * stalls)
    digest = hashlib.sha256() if len(remote.digest) == 64 else hashlib.sha1(b"blob %d\0" % remote.size)
    with open(part, "rb") as file:
        intact = hashlib.file_digest(file, lambda: digest).hexdigest() == remote.digest
    if not intact:
        os.remove(part)
        raise ModelError(f"{remote.url} did not match its checksum and was deleted. Run the command again.")
    os.replace(part, path)
    return path


def _continue(remote: Remote, part: str, label: str, user: User) -> None:
    done = os.path.getsize(part)
    with _open("GET", remote.url, {"Range": f"bytes={done}-"} if done else {}) as response:
        done = done if response.status_code == 206 else 0
        with open(part, "ab" if done else "wb") as file:
            for chunk in response.iter_raw():
                done += file.write(chunk)
                if done > remote.size:
                    return
                user.progress(label, done, remote.size)


@contextmanager
def _open(method: str, url: str, headers: dict[str, str]) -> Iterator[httpx.Response]:
    """Each hop has its own client, since each host may need another proxy."""
    asked = url
    for _ in range(MAX_REDIRECTS):
        with client(url, timeout=60) as http:
            request = http.build_request(method, url, headers={**headers, "Accept-Encoding": "identity"})
            with closing(http.send(request, stream=True)) as response:
                # The hub tells a large file's checksum as it redirects. The storage behind it does not.
                told = method == "HEAD" and "x-linked-size" in response.headers
                if response.next_request and not told:
                    url = str(response.next_request.url)
                    continue
                if response.status_code in (401, 403, 404, 410, 451):
                    raise Refused(
                        f"The hub refused {asked} (HTTP {response.status_code}). "
                        "'axiom --lsgmod' lists other models."
                    )
                if response.is_error:
                    raise httpx.HTTPError(f"HTTP {response.status_code}")
                yield response
                return
    raise httpx.HTTPError("too many redirects")
