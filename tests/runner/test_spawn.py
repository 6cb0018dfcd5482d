"""The spawned worker that Windows and macOS build on. On Linux it stands in for the fork server."""

import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from runner import backend, canary
from tests.helpers import eventually
from tests.platforms import WINE, posix
from tests.runner.test_limits import gone, scratch_folders

UNCONFINED = {"unconfined": True}
SPAWNED = """
import sys
from runner import backend
if sys.platform == "linux":
    from runner.spawn.posix import PosixProcess
    backend.start = PosixProcess
"""
FAMILY = """
import subprocess
ticker = "import os, time\\nwhile True: open('ticks', 'a').write('.'); time.sleep(0.005)"
child = subprocess.Popen([sys._base_executable, "-I", "-S", "-c", ticker], stdin=subprocess.PIPE)
while not os.path.exists("ticks"):
    pass
result = [os.getpid(), child.pid]
"""


@pytest.fixture(autouse=True)
def spawned(monkeypatch):
    if sys.platform == "linux":
        from runner.spawn import keeper, posix

        monkeypatch.setattr(backend, "start", posix.PosixProcess)
        yield
        keeper.stop()
    else:
        yield


def test_one_warm_worker_serves_calls_of_any_size(box, workspace):
    skill = box(agent=UNCONFINED)
    text = "é\r\n\x1a" * 2**19
    assert skill.value("state['kept'] = text; result = text", text=text) == text
    assert skill.value("api.set('k', len(state['kept'])); result = api.get('k')") == len(text)
    assert skill.value("result = os.getcwd()") == str(workspace)
    assert "EOFError" in skill.run("input()").reason


def test_what_is_printed_comes_with_its_own_call(box):
    skill = box(agent=UNCONFINED)
    assert skill.run("print('x' * 3_000_000); print('é last')").output.endswith(f"é last{os.linesep}")
    for number in range(50):
        assert skill.run("print(number)", number=number).output.split() == [str(number)]


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("os._exit(4)", "exited with code 4"),
        ("while True: os.write(1, b'x' * 65536)", "timeout"),
        ("kept = b'x' * (200 << 20)\nimport time; time.sleep(600)", "memory"),
        (
            "out = api._request.__self__._outgoing\n"
            'while True: os.write(out, b\'\\0\\0\\0\\x12["Request","x",{}]\')',
            "out of turn",
        ),
    ],
)
def test_a_faulty_skill_costs_one_result(code, said, box, home):
    skill = box(agent=UNCONFINED, limits={"timeout": 0.3 if said == "timeout" else 60, "memory-mb": 128})
    assert said in skill.run(code).reason
    assert scratch_folders(home) == []
    assert skill.value("result = 7") == 7


def test_a_family_is_frozen_between_calls_and_ends_with_its_worker(box, workspace):
    skill = box(agent=UNCONFINED)
    pids = skill.value(FAMILY)
    ticks = workspace / "ticks"
    time.sleep(0.1)
    size = ticks.stat().st_size
    time.sleep(0.1)
    assert ticks.stat().st_size == size
    skill.value("while os.path.getsize('ticks') == size: pass", size=size)
    assert "exited" in skill.run("os._exit(1)").reason
    assert all(map(gone, pids))


def test_a_frozen_family_does_not_outlive_its_owner(tmp_path, workspace, home, box):
    program = SPAWNED + (
        "import os, pathlib; from tests.sandboxed import Box\n"
        "box = Box(pathlib.Path(sys.argv[1]), agent={'unconfined': True})\n"
        "print(os.getpid(), *box.value(sys.argv[2]), flush=True); input()"
    )
    env = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-c", program, tmp_path / "b", FAMILY]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as started:
        owner, *pids = map(int, started.stdout.readline().split())
        psutil.Process(owner).kill()
    eventually(lambda: all(map(gone, pids)))
    if sys.platform == "win32":  # There the next worker's start clears up.
        with (skill := box(agent=UNCONFINED)).skills:
            skill.value("")
    eventually(lambda: scratch_folders(home) == [])


def test_a_worker_that_died_while_idle_is_replaced(box):
    skill = box(agent=UNCONFINED)
    pid = skill.value("result = os.getpid()")
    psutil.Process(pid).kill()
    eventually(lambda: gone(pid))
    assert skill.value("result = os.getpid()") != pid


def test_closing_leaves_no_thread_or_file(box, home):
    with (skill := box(agent=UNCONFINED)).skills:
        for fresh in (False, True, True):
            skill.value("open(api.scratch + '/f', 'w').close(); os.chmod(api.scratch + '/f', 0)", fresh=fresh)
    eventually(lambda: all(thread.name != "axiom-pipe" for thread in threading.enumerate()))
    assert scratch_folders(home) == []


@pytest.mark.skipif(not (WINE or sys.platform == "linux"), reason="here a spawned worker can be confined")
def test_without_confinement_no_skill_runs(box, workspace, monkeypatch):
    monkeypatch.delenv("WINE_TESTS_UNCONFINED", raising=False)
    reason = box(code="open('ran', 'w')\ndef run(code, names): pass").run("").reason
    assert ("no AppContainer" if WINE else "could read a file outside") in reason and "--unconfined" in reason
    assert not (workspace / "ran").exists()


def test_a_listener_within_reach_fails_the_canary():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(backend.SandboxError, match="could connect"):
            canary.check_listener(port)


@posix
def test_a_listener_that_is_gone_proves_nothing():
    with pytest.raises(FileNotFoundError):
        canary.check_listener("/no-such-root/socket")
