"""httpx, without the costs that a short command would notice. Import it from here."""

import ipaddress
import ssl
import sys
from importlib import import_module
from types import ModuleType
from typing import Any
from urllib.request import getproxies, proxy_bypass

from axiom.errors import AxiomError

if "httpx" not in sys.modules:
    # httpx imports its own command line, and with it rich and pygments. Put that off until it is called.
    _deferred = sys.modules["httpx._main"] = ModuleType("httpx._main")
    vars(_deferred)["main"] = lambda *args, **kwargs: import_module("httpx._main").main(*args, **kwargs)
    try:
        import_module("httpx")
    finally:
        del sys.modules["httpx._main"]

import httpx as httpx


def client(url: str, **options: Any) -> httpx.Client:
    """A client for `url`'s host alone: the proxy and the certificates are chosen for it."""
    target = httpx.URL(url)
    proxy = _proxy(target)
    # Loading the authorities takes 20 ms. A context without them trusts nobody.
    verify = target.scheme == "https" or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        transport = _Transport(verify=verify, proxy=proxy)
    except (ImportError, ValueError, httpx.InvalidURL):
        raise AxiomError(
            f"The proxy that is set for {target.host} is not an http:// or https:// one. "
            "Change it, or add that host to NO_PROXY."
        ) from None
    return httpx.Client(transport=transport, trust_env=False, **options)


def _proxy(url: httpx.URL) -> str | None:
    if _is_local(url.host):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_local(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return f".{host}".removesuffix(".").endswith(".localhost")
    return address.is_loopback or address.is_unspecified


class _Transport(httpx.HTTPTransport):
    def handle_request(self, request: httpx.Request) -> httpx.Response:
        if request.url.host != "localhost":
            return super().handle_request(request)
        # Windows tries IPv6 first, and takes two seconds to learn that a server listens on IPv4 alone.
        try:
            return super().handle_request(_aimed(request, "127.0.0.1"))
        except httpx.ConnectError as first:
            try:
                return super().handle_request(_aimed(request, "::1"))
            except httpx.ConnectError:
                raise first from None


def _aimed(request: httpx.Request, address: str) -> httpx.Request:
    return httpx.Request(
        request.method,
        request.url.copy_with(host=address),
        headers=request.headers,
        stream=request.stream,
        extensions={**request.extensions, "sni_hostname": request.url.host},
    )
