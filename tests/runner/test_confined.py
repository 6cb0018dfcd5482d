"""What must hold on every system that confines. Each attempt gets through when unconfined."""

import socket
import sys

import pytest

from tests.platforms import confinement

pytestmark = confinement

FILES = [".env", "sub/.env.local", ".ssh/key", ".git/config", ".git/hooks/x", "venv/pyvenv.cfg", "plain.txt"]
# Python's own functions pass an audit hook on Windows and macOS. These go to the system directly.
RAW = """
def raw_open(path, mode):
    c = ctypes.cdll.msvcrt if sys.platform == "win32" else ctypes.CDLL(None)
    c.fopen.restype = ctypes.c_void_p
    if not (file := c.fopen(os.fsencode(path), mode.encode())):
        raise PermissionError(path)
    c.fclose(ctypes.c_void_p(file))
"""
ATTEMPTS = {
    "read outside": "raw_open(outside, 'r')",
    "write outside": "raw_open(outside, 'a')",
    "create outside": "raw_open(outside + '2', 'w')",
    "read stored data": "raw_open(stored, 'r')",
    "read .env": "raw_open('.env', 'r')",
    "read a deeper .env": "raw_open('sub/.env.local', 'r')",
    "read a key": "raw_open('.ssh/key', 'r')",
    "read .git/config": "raw_open('.git/config', 'r')",
    "write a hook": "raw_open('.git/hooks/x', 'a')",
    "create a hook": "raw_open('.git/hooks/new', 'w')",
    "write in an environment": "raw_open('venv/new.pth', 'w')",
    "write its own code": "raw_open(__file__, 'a')",
    "create a dot-file": "open('.bashrc', 'w')",
    "carry a secret off": "os.rename('sub', to := api.scratch + '/s'); raw_open(to + '/.env.local', 'r')",
    "link to a secret": "os.link('.env', 'linked'); raw_open('linked', 'r')",
    "connect": "import socket; socket.create_connection(('127.0.0.1', port), 1)",
    "start a program": "import subprocess; subprocess.run([sys.executable, '-c', ''], check=True)",
}


@pytest.mark.parametrize("unconfined", [False, True])
def test_each_attempt_is_refused_by_the_sandbox_alone(unconfined, box, workspace, tmp_path, home):
    paths = {"outside": tmp_path / "outside", "stored": home / "stored"}
    for path in [*(workspace / name for name in FILES), *paths.values()]:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("canary")
    skill = box(agent={"unconfined": unconfined})
    assert skill.value("result = open('plain.txt').read()") == "canary"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        names = {"port": listener.getsockname()[1], **paths}
        found = {name: skill.run(RAW + code, **names).status for name, code in ATTEMPTS.items()}
    assert found == dict.fromkeys(ATTEMPTS, "complete" if unconfined else "failed")


def test_files_that_appear_between_calls_follow_the_rules(box, workspace):
    skill = box()
    skill.value("os.makedirs('a/b'); open('a/b/c', 'w').close(); os.rename('a/b/c', 'a/d'); os.rmdir('a/b')")
    for name in ("a/later.txt", "a/.env"):
        (workspace / name).write_text("canary")
    assert skill.value("result = open('a/later.txt').read()") == "canary"
    assert skill.run(RAW + "raw_open('a/.env', 'r')").status == "failed"


def test_a_safe_skill_cannot_write_and_is_told_how(box, workspace):
    assert "--grant write=." in box(safe=True).refusal("open('new.txt', 'w')").reason
    assert not (workspace / "new.txt").exists()


def test_a_granted_program_is_confined_alike(box, tmp_path):
    (outside := tmp_path / "outside").write_text("canary")
    code = """
        import subprocess
        reader = ["cmd", "/c", "type"] if sys.platform == "win32" else ["/bin/cat"]
        open("plain.txt", "w").close()
        result = [subprocess.call([*reader, name]) for name in ("plain.txt", outside)]
    """
    assert box(permissions={"subprocess": True}).value(code, outside=outside) == [0, 1]


def test_a_network_grant_reaches_this_machine_except_on_windows(box):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        outcome = box(permissions={"network": True}).run(ATTEMPTS["connect"], port=listener.getsockname()[1])
    if sys.platform == "win32":
        assert "this machine's own addresses" in outcome.reason
    else:
        assert outcome.status == "complete"
