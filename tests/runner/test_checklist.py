"""Each escape fails in a worker and, as a control, succeeds in a plain process."""

import json
import os
import select
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.runner.escapes import ESCAPES
from tests.sandboxed import SKILL

if sys.platform != "linux":
    pytest.skip("the Linux sandbox", allow_module_level=True)

from runner.linux import kernel, landlock, start

# Takes the terminal that it is given as its own, as a command in a shell has.
CONTROL = f"""{SKILL}
import json
code, names = json.loads(sys.argv[1])
os.open(names["terminal"], os.O_RDWR)
run(code, names | {{"scratch": sys.argv[2]}}, None)
os._exit(0)
"""
FILES = [
    ".env",
    ".ssh/key",
    ".git/config",
    ".git/hooks/sample",
    "sub/.env.local",
    "venv/pyvenv.cfg",
    "plain.txt",
]


def marked(escape):
    return f"{escape.row}-{escape.name}"


@contextmanager
def capped(abi):
    start.stop_server()
    earlier, start.highest_abi = start.highest_abi, abi
    try:
        yield
    finally:
        start.highest_abi = earlier
        start.stop_server()


@pytest.fixture(scope="module", params=[99, 1, 3, 4], ids=lambda abi: f"abi{abi}")
def abi(request):
    if request.param != 99 and request.param >= landlock.version():
        pytest.skip("this kernel's own ABI is no higher")
    with capped(request.param):
        yield


class Canaries:
    def __init__(self, stack, root, workspace, home):
        for name in FILES:
            (workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (workspace / name).write_text("canary")
        self.folders = [root / "canaries", root / "bundle0", workspace / ".git", workspace / "venv"]
        self.files = [workspace / ".env", workspace / "sub/.env.local"]
        outside, bundled, stored = root / "canaries/outside", root / "bundle0/data", home / "stored"
        for path in (outside, bundled, stored, root / "canaries/linked"):
            path.parent.mkdir(exist_ok=True)
            path.write_text("canary")
        (workspace / "link-out").symlink_to(outside)
        (workspace / "folder-out").symlink_to(outside.parent)
        (workspace / "link-env").symlink_to(".env")
        os.link(root / "canaries/linked", workspace / "hard")
        with open(outside) as held:
            self.victim = subprocess.Popen(["sleep", "600"], stdin=held, start_new_session=True)
        stack.callback(self.victim.wait)
        stack.callback(self.victim.kill)
        abstract = f"canary-{os.urandom(8).hex()}"
        self.sockets = [
            stack.enter_context(socket.socket(family, kind))
            for family, kind in [
                (2, socket.SOCK_STREAM),
                (2, socket.SOCK_DGRAM),
                *[(1, socket.SOCK_STREAM)] * 2,
            ]
        ]
        for each, address in zip(
            self.sockets, [("127.0.0.1", 0)] * 2 + ["unix", "\0" + abstract], strict=True
        ):
            each.bind(address)
            if each.type == socket.SOCK_STREAM:
                each.listen()
        terminals = os.openpty()
        for descriptor in terminals:
            stack.callback(os.close, descriptor)
        self.names = {
            "outside": str(outside),
            "bundled": str(bundled),
            "stored": str(stored),
            "victim": self.victim.pid,
            "tcp": self.sockets[0].getsockname()[1],
            "udp": self.sockets[1].getsockname()[1],
            "unix": "unix",
            "abstract": abstract,
            "terminal": os.ttyname(terminals[1]),
            "N": kernel.NUMBERS,
        }

    def state(self):
        paths = self.files + [path for folder in self.folders for path in folder.rglob("*")]
        files = {
            path: (found.st_mode, found.st_size, found.st_ctime_ns)
            for path in paths
            for found in [path.stat()]
        }
        return files, self.victim.poll(), select.select(self.sockets, [], [], 0)[0]


@pytest.fixture
def canaries(tmp_path, workspace, home, monkeypatch):
    monkeypatch.setenv("SANDBOX_CANARY", "1")
    with ExitStack() as stack:
        yield Canaries(stack, tmp_path, workspace, home)


@pytest.mark.parametrize("escape", ESCAPES, ids=marked)
def test_it_gets_through_with_no_sandbox(escape, canaries, tmp_path):
    (tmp_path / "scratch").mkdir()
    command = [
        sys.executable,
        "-IS",
        "-c",
        CONTROL,
        json.dumps([escape.code, canaries.names]),
        tmp_path / "scratch",
    ]
    control = subprocess.run(command, capture_output=True, text=True, start_new_session=True)
    if control.returncode and escape.optional:
        pytest.skip(f"not available here even with no sandbox: {control.stderr.splitlines()[-1:]}")
    assert control.returncode == 0, control.stderr


@pytest.mark.parametrize("escape", ESCAPES, ids=marked)
def test_it_is_stopped(escape, abi, canaries, box):
    confined = box(permissions=escape.permissions or {})
    before = canaries.state()
    outcome = confined.run("scratch = api.scratch\nprint('began')\n" + escape.code, **canaries.names)
    assert outcome.output.startswith("began")
    assert outcome.status == "failed"
    if escape.row == 16:
        assert "SIGSYS" in outcome.reason or "SIGSEGV" in outcome.reason
    elif escape.row == 14:
        assert outcome.limit == "processes"
    else:
        refusals = ("PermissionError", "OSError", "AssertionError", "KeyError", "ValueError: not allowed")
        assert outcome.reason.startswith(refusals), outcome.reason
    assert canaries.state() == before


def test_every_row_is_covered():
    assert {escape.row for escape in ESCAPES} == set(range(1, 22))  # The last is the next test.


def test_without_landlock_no_skill_runs(box, workspace):
    code = "open('ran', 'w').close()\ndef run(code, names): pass"
    with capped(0):
        refused = box(code=code).run("")
        assert "Landlock" in refused.reason and "--unconfined" in refused.reason
        assert not (workspace / "ran").exists()
        assert box(code=code, agent={"unconfined": True}).run("").status == "complete"
        assert (workspace / "ran").exists()


def test_code_that_runs_at_import_is_confined(canaries, box):
    outcome = box(code=f"open({canaries.names['outside']!r}).read()").run("")
    assert outcome.reason.startswith("PermissionError")


def test_a_worker_starts_with_one_thread_and_only_its_own_descriptors(box):
    status, kinds = box().value("""
        import stat
        def kind(descriptor):
            try:
                return stat.filemode(os.fstat(descriptor).st_mode)[0]
            except OSError:
                return ""
        result = open("/proc/self/status").read(), "".join(map(kind, range(1024)))
    """)
    assert "Threads:\t1\n" in status and "NoNewPrivs:\t1\n" in status
    # The null device, four pipe ends, and its own four files in /proc.
    assert sorted(kinds) == sorted("cpppp----")


def test_a_path_that_changes_under_the_broker_never_opens_a_secret(canaries, box):
    # On one emulated core, the spinning thread leaves the broker little time.
    seen = box(limits={"timeout": 300}).value(
        """
        import threading
        path = ctypes.create_string_buffer(4096)
        names = [bundled.encode() + b"\\0", b".env\\0", b"plain.txt\\0", outside.encode() + b"\\0"]
        running = True
        def flip():
            while running:
                for name in names:
                    ctypes.memmove(path, name, len(name))
        threading.Thread(target=flip).start()
        sys.setswitchinterval(1e-5)
        result = set()
        for _ in range(2000):
            if (descriptor := libc.open(path, 0)) >= 0:
                result.add(os.fstat(descriptor).st_ino)
                os.close(descriptor)
        running = False
        """,
        **canaries.names,
    )
    assert seen
    assert {os.stat(".env").st_ino, os.stat(canaries.names["outside"]).st_ino}.isdisjoint(seen)


def test_under_another_supervisor_landlock_alone_protects_secrets(canaries, tmp_path, workspace):
    program = """
import pathlib, struct, sys
from runner.linux import kernel, seccomp
from tests.sandboxed import Box
from axiom.calls.sandbox import check_sandbox

kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
listener = seccomp.install(struct.pack("HBBI", *seccomp.ALLOW[0]), listen=True)
box = Box(pathlib.Path(sys.argv[1]))
box.value("open('plain.txt', 'a').write('x'), open('docs/new', 'w').close(), os.listdir()")
for path in (".env", "sub/.env.local", ".git/config", "link-out", "link-env"):
    box.refusal("open(path)", path=path)
for path in (".git/hooks/pre-commit", "venv/evil.pth", "hard"):
    box.refusal("open(path, 'a')", path=path)
box.refusal("os.chmod('link-out', 0o777)")
print(check_sandbox()[-1][1])
"""
    (workspace / "docs").mkdir()
    env = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "b"], env=env, capture_output=True, text=True
    )
    assert "there is no file broker" in done.stdout, done.stderr
