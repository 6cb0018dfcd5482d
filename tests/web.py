"""A web server on loopback for skills to reach."""

import gzip
import json
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.server.seen.append(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        route, _, rest = self.path[1:].partition("?")
        self.send_response(302 if route in ("redirect", "loop") else 200)
        self.send_header("Location", unquote(rest) or "/loop")
        self.send_header("Content-Type", "text/plain; charset=latin-1")
        if route == "packed":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        with suppress(OSError):
            while route in ("endless", "drip") and not self.server.closing.wait(0.01 * (route == "drip")):
                self.wfile.write(b"x" * (1 if route == "drip" else 2**20))
            echo = json.dumps({"method": self.command, "headers": dict(self.headers), "body": body.decode()})
            self.wfile.write(
                {"echo": echo.encode(), "packed": gzip.compress(b"caf\xe9")}.get(route, b"hello")
            )

    do_GET = do_POST = answer

    def log_message(self, *args):
        pass


class Web(ThreadingHTTPServer):
    def __init__(self, secure=False):
        super().__init__(("127.0.0.1", 0), Handler)
        self.seen = []
        self.closing = threading.Event()
        self.scheme = "https" if secure else "http"
        if secure:
            import trustme

            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("localhost").configure_cert(context)
            self.authority = authority.cert_pem.bytes().decode()
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def url(self, host, path):
        return f"{self.scheme}://{host}:{self.server_port}{path}"

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()
