"""Recognising, in one expression, a use of something that the sandbox guards.

This finds what honest code does. Code that hides its intent is stopped by the sandbox, not by this.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import Literal

#: "fetch" is the network through `api.fetch`. "read" is only of a path outside the workspace.
Kind = Literal["import", "network", "fetch", "env", "read", "write", "subprocess"]

_NETWORK = re.compile(
    r"(requests|httpx|aiohttp|urllib3|websockets?|ftplib|smtplib|imaplib|poplib|paramiko|boto3|openai|anthropic"
    r"|ollama|redis|pymongo|psycopg2?|pymysql|yfinance|wikipedia|ddgs|duckduckgo_search)\.(?!utils\.|exceptions\.).+"
    r"|urllib\.request\.(urlopen|urlretrieve|build_opener)|http\.client\.HTTPS?Connection|xmlrpc\.client\.\w+Proxy"
    r"|socket\.(socket|create_connection|create_server|getaddrinfo|gethostby\w+)|asyncio\.open_connection"
)
_SUBPROCESS = re.compile(
    r"subprocess\.(run|call|check_call|check_output|Popen|getoutput|getstatusoutput)|pty\.spawn|pexpect\.\w+"
    r"|os\.(system|popen|fork|startfile|exec[lv]\w*|spawn\w+|posix_spawnp?)|asyncio\.create_subprocess_\w+"
    r"|multiprocessing\.(Pool|Process)|concurrent\.futures\.ProcessPoolExecutor|webbrowser\.open\w*"
)
#: Functions that change a file, and which of their arguments names it.
_WRITERS = {
    **{
        f"os.{name}": 0
        for name in ("remove", "unlink", "rmdir", "removedirs", "mkdir", "makedirs", "truncate")
    },
    **{f"os.{name}": 1 for name in ("rename", "renames", "replace", "link", "symlink")},
    **{f"shutil.{name}": 1 for name in ("copy", "copy2", "copyfile", "copytree", "move", "unpack_archive")},
    **dict.fromkeys(["shutil.rmtree", "shutil.make_archive", "shelve.open", "logging.FileHandler"], 0),
    "urllib.request.urlretrieve": 1,
}
_OPENERS = {
    "open",
    "io.open",
    "codecs.open",
    "gzip.open",
    "bz2.open",
    "lzma.open",
    "tarfile.open",
    "zipfile.ZipFile",
}
_PATH_WRITES = {"write_text", "write_bytes", "mkdir", "unlink", "rmdir", "touch", "symlink_to"}
_SAVES = {
    "to_csv",
    "to_excel",
    "to_json",
    "to_parquet",
    "to_pickle",
    "savefig",
    "save",
    "savetxt",
    "extractall",
}
_SQL_WRITE = re.compile(r"\s*(insert|update|delete|create|drop|replace|alter)\s", re.IGNORECASE)
_ENVIRON = ("os.environ", "os.environb")
_UNKNOWN = "\0"


class Names:
    """What the names in one function stand for: an import's dotted name, or an assigned expression."""

    def __init__(self, imports: Mapping[str, str], values: Mapping[str, ast.expr]) -> None:
        self._imports = imports
        self._values = values

    def dotted(self, node: ast.AST) -> str:
        """`path.join` as "os.path.join", or nothing if this is not a chain of names."""
        parts: list[str] = []
        while isinstance(node, ast.Attribute) and len(parts) < 10:
            parts.append(node.attr)
            node = node.value
        return (
            ".".join([self._imports.get(node.id, node.id), *parts[::-1]])
            if isinstance(node, ast.Name)
            else ""
        )

    def is_imported(self, node: ast.AST) -> bool:
        """Whether a chain of names starts at an import. A plain variable may well be called `requests`."""
        for _ in range(10):
            node = node.value if isinstance(node, ast.Attribute) else node
        return isinstance(node, ast.Name) and node.id in self._imports

    def text(self, node: ast.AST | None, depth: int = 0) -> str:
        """The start of the string or path that an expression gives. _UNKNOWN ends it if more follows."""
        if node is None or depth > 8:
            return _UNKNOWN
        parts: list[ast.expr] = []
        separator = ""
        match node:
            case ast.Constant(str(value)):
                return value[:1000]
            case ast.Name(name) if name in self._values:
                parts = [self._values[name]]
            case ast.FormattedValue(value=part) | ast.Call(func=ast.Attribute(part, "expanduser"), args=[]):
                parts = [part]
            case ast.JoinedStr(values):
                parts = values
            case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
                parts, separator = [left, right], "/" * isinstance(operator, ast.Div)
            case ast.Attribute(attr="scratch"):
                return "<scratch>"
            case ast.Call(function, args):
                called = self.dotted(function)
                if called.startswith("tempfile."):
                    return "<scratch>"
                if called == "pathlib.Path.home":
                    return "~"
                if called in ("os.path.join", "os.path.expanduser", "pathlib.Path", "str"):
                    parts, separator = args, "/"
        found = []
        for part in parts[:4]:
            found.append(self.text(part, depth + 1 + len(parts) // 2))
            if found[-1].endswith(_UNKNOWN):
                return separator.join(found)
        return separator.join(found) if 0 < len(parts) <= 4 else separator.join([*found, _UNKNOWN])


def effects(node: ast.AST, names: Names) -> Iterator[tuple[Kind, str, str]]:
    """Each effect's kind, its target (a variable, host or path) if that is spelt out, and the call."""
    match node:
        case ast.Subscript(holder, key, ast.Load()) | ast.Compare(key, [ast.In() | ast.NotIn()], [holder]):
            if names.dotted(holder) in _ENVIRON:
                yield "env", _whole(names.text(key)), "os.environ"
        case ast.Call():
            yield from _call(node, names)


def _call(call: ast.Call, names: Names) -> Iterator[tuple[Kind, str, str]]:
    called = names.dotted(call.func)
    receiver, method = (
        (call.func.value, call.func.attr) if isinstance(call.func, ast.Attribute) else (None, "")
    )
    label = called or f".{method}"

    def argument(position: int, *keywords: str) -> ast.expr | None:
        named = (keyword.value for keyword in call.keywords if keyword.arg in keywords)
        return call.args[position] if position < len(call.args) else next(named, None)

    first = names.text(argument(0, "url", "key", "file", "path", "fname"))
    if called == "api.fetch":
        yield "fetch", _host(first), label
    elif (_NETWORK.fullmatch(called) and names.is_imported(call.func)) or (
        method.startswith(("read_", "parse")) and _host(first) and not called.startswith("urllib.")
    ):
        yield "network", _host(first), label
    elif _SUBPROCESS.fullmatch(called):
        yield "subprocess", "", label
    elif called in ("os.getenv", "os.environ.get", "os.environ.setdefault", "os.environ.pop"):
        yield "env", _whole(first), label
    elif called in ("os.environ.copy", "os.environ.items", "os.environ.keys", "os.environ.values"):
        yield "env", "", label

    path, writes = None, True
    if called in _WRITERS:
        path = names.text(argument(_WRITERS[called], "path", "name", "dst", "filename"))
    elif called in _OPENERS or (method == "open" and not _SUBPROCESS.fullmatch(called)):
        path = first if called in _OPENERS else names.text(receiver)
        mode = names.text(argument(int(called in _OPENERS), "mode")).partition(":")[0]
        writes = bool(re.fullmatch("[rwaxbt+]{1,3}", mode) and set(mode) & set("wax+"))
    elif method in _PATH_WRITES or (method == "rename" and len(call.args) == 1 and not call.keywords):
        path = names.text(receiver)
    elif method in ("read_text", "read_bytes"):
        path, writes = names.text(receiver), False
    elif method in _SAVES and (call.args or method == "extractall"):
        path = first
    elif method.startswith("execute") and _SQL_WRITE.match(first):
        path = _UNKNOWN
    if path is None or path.startswith("<scratch>") or path in ("/dev/null", "/dev/stdout", "/dev/stderr"):
        return
    outside = _outside(path)
    if writes or outside:
        yield "write" if writes else "read", outside, label


def _whole(text: str) -> str:
    return "" if text.endswith(_UNKNOWN) else text


def _host(url: str) -> str:
    found = re.match(r"https?://([\w.-]+)(?:$|[:/?#])", url)
    return found[1].lower() if found else ""


def _outside(path: str) -> str:
    """The file, or else the folder, of a path that does not start in the workspace."""
    if not re.match(r"~/|/|[A-Za-z]:[/\\]", path):
        return ""
    return _whole(path) or path[: max(path.rfind("/"), path.rfind("\\"), 0)]
