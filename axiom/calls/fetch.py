"""`api.fetch`: HTTP on a skill's behalf, to granted hosts only."""

import ipaddress
import socket
import threading
from concurrent.futures import Future, wait
from time import monotonic
from urllib.request import getproxies, proxy_bypass

from axiom.calls.services import Fetch, Fetched, Refused
from axiom.models.http import client, httpx

MAX_BYTES = 16 * 1024 * 1024
MAX_REDIRECTS = 10

#: Names that are meant to be private, as are those with no dot.
_PRIVATE_ENDINGS = (".localhost", ".local", ".lan", ".internal", ".home.arpa")
#: The skill could otherwise reach another site on the same server, or hide a second request in the first.
_RESERVED_HEADERS = {
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "upgrade",
    "accept-encoding",
}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def fetch(
    request: Fetch, granted: list[str] | bool, seconds: float, cancel: threading.Event | None
) -> Fetched:
    """It runs in a thread, since neither a name lookup nor a slow server can be given one deadline."""
    deadline = monotonic() + seconds
    result: Future[Fetched] = Future()
    abandoned = threading.Event()

    def work() -> None:
        try:
            result.set_result(_follow(request, granted, seconds, abandoned))
        except httpx.TimeoutException:
            result.set_exception(TimeoutError("the server did not answer in time"))
        except (httpx.InvalidURL, httpx.LocalProtocolError) as error:
            result.set_exception(ValueError(str(error)))
        except (httpx.HTTPError, socket.gaierror) as error:
            result.set_exception(ConnectionError(f"{request.url[:200]} could not be fetched: {error}"))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        while not wait([result], timeout=0.02).done:
            if monotonic() > deadline or (cancel is not None and cancel.is_set()):
                raise TimeoutError("the server did not answer in time")
    finally:
        abandoned.set()
    return result.result()


def permitted(url: str | httpx.URL, granted: list[str] | bool) -> httpx.URL:
    """`url`, if a grant covers it. A grant is a host, `*.domain`, or either with a port."""
    parsed = httpx.URL(url)
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise ValueError("give a whole address that starts with http:// or https://")
    host = parsed.raw_host.decode().lower().removesuffix(".")
    port = parsed.port or (443 if parsed.scheme == "https" else 80)
    spellings = {host, parsed.host, f"[{host}]"} | {"*" + host[at:] for at, c in enumerate(host) if c == "."}
    spellings |= {f"{spelling}:{port}" for spelling in spellings}
    if granted is not True and spellings.isdisjoint(granted or ()):
        raise Refused(host)
    return parsed


def _follow(request: Fetch, granted: list[str] | bool, seconds: float, abandoned: threading.Event) -> Fetched:
    url = permitted(request.url, granted)
    method, body = request.method.upper(), request.body
    if method == "CONNECT":
        raise ValueError("the method CONNECT is not supported")
    headers = {
        name: value for name, value in request.headers.items() if name.lower() not in _RESERVED_HEADERS
    }
    for _ in range(MAX_REDIRECTS + 1):
        fetched = _request(Fetch(str(url), method, headers, body), granted is True, seconds, abandoned)
        if fetched.status not in (301, 302, 303, 307, 308) or "location" not in fetched.headers:
            return fetched
        previous, url = url, permitted(url.join(fetched.headers["location"]), granted)
        if (url.scheme, url.netloc) != (previous.scheme, previous.netloc):
            # Any header could be a key that was meant for the first host alone.
            harmless = ("accept", "content-type", "user-agent")
            headers = {name: value for name, value in headers.items() if name.lower() in harmless}
        if method != "HEAD" and (fetched.status == 303 or (fetched.status < 303 and method == "POST")):
            method, body = "GET", None
    raise ConnectionError(f"{request.url[:200]} redirects more than {MAX_REDIRECTS} times")


def _request(request: Fetch, anywhere: bool, seconds: float, abandoned: threading.Event) -> Fetched:
    url = httpx.URL(request.url)
    name = url.raw_host.decode()
    *others, last = [url] if anywhere or _private_by_name(name) else _public_addresses(url)
    headers = {**request.headers, "Host": url.netloc.decode(), "Accept-Encoding": "gzip"}
    with client(request.url, timeout=seconds) as http:
        for target in (*others, last):
            prepared = http.build_request(
                request.method,
                target,
                headers=headers,
                content=request.body,
                extensions={"sni_hostname": name},
            )
            try:
                if abandoned.is_set():
                    raise TimeoutError
                response = http.send(prepared, stream=True, follow_redirects=False)
                break
            except httpx.ConnectError:
                if target is last:
                    raise
        content = bytearray()
        for chunk in response.iter_raw():
            content += chunk
            if len(content) > MAX_BYTES or abandoned.is_set():
                raise ValueError(f"the response is larger than {MAX_BYTES >> 20} MB")
        return Fetched(
            response.status_code, dict(response.headers), bytes(content), response.encoding or "utf-8"
        )


def _private_by_name(host: str) -> bool:
    """Whoever granted such a name or an address saw where it leads."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        host = host.removesuffix(".")
        return ("." not in host and not host[0].isdigit()) or host.endswith(_PRIVATE_ENDINGS)
    return True


def _public_addresses(url: httpx.URL) -> list[httpx.URL]:
    """The request goes to the very addresses that were checked, because a second lookup could differ."""
    host = url.raw_host.decode()
    proxied = not {url.scheme, "all"}.isdisjoint(getproxies()) and not proxy_bypass(host)
    try:
        found = [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except socket.gaierror:
        if not proxied:  # Behind a proxy, often only the proxy can look names up.
            raise
        found = []
    for text in found:
        address = ipaddress.ip_address(text)
        if isinstance(address, ipaddress.IPv6Address):
            carried = ipaddress.IPv4Address(address.packed[-4:]) if address in _NAT64 else None
            address = carried or address.ipv4_mapped or address.sixtofour or address
        if not address.is_global or address.is_multicast:
            raise Refused(host, f"it leads to the private address {text}")
    return [url] if proxied else [url.copy_with(host=text) for text in found]
