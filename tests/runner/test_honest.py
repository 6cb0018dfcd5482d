"""Ordinary code works unchanged in a worker."""
# ruff: noqa: E501

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import skill, write_agent

posix = pytest.mark.skipif(os.name != "posix", reason="modes, links and programs of POSIX")

ORDINARY = {
    "pathlib": """
        from pathlib import Path
        Path("a/b").mkdir(parents=True)
        Path("a/b").mkdir(exist_ok=True)
        Path("a/b/é.txt").touch()
        Path("a/b/é.txt").write_text("x")
        Path("a/b").rename("a/c")
        result = [path.read_text() for path in Path().rglob("*.txt")] == ["x"]
    """,
    "shutil": """
        import shutil
        os.makedirs("tree/deep")
        open("tree/deep/a", "w").close()
        os.utime("tree/deep/a", (5, 5))
        shutil.copy2("tree/deep/a", "copy")
        shutil.copytree("tree", api.scratch + "/tree")
        shutil.move(api.scratch + "/tree", "moved")
        shutil.rmtree("tree")
        result = os.stat("copy").st_mtime == os.stat("moved/deep/a").st_mtime == 5 and not os.path.exists("tree")
    """,
    "tempfile": """
        import tempfile
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as nameless:
            nameless.write(b"x")
            for place in (folder, "."):
                with tempfile.NamedTemporaryFile("w", dir=place, delete=False) as file:
                    file.write(place)
                os.replace(file.name, "final")
        result = open("final").read() == "." and folder.startswith(api.scratch)
    """,
    "sqlite3": """
        import sqlite3
        result = True
        for mode in ("delete", "wal"):
            database = sqlite3.connect(mode + ".db")
            database.executescript(f"pragma journal_mode={mode}; create table t(a); insert into t values (1); vacuum")
            result &= database.execute("select a from t").fetchall() == [(1,)]
            database.close()
    """,
    "archives": """
        import tarfile, zipfile
        with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("in/side.txt", "x")
        zipfile.ZipFile("a.zip").extractall("out")
        with tarfile.open("a.tgz", "w:gz") as archive:
            archive.add("out")
        tarfile.open("a.tgz").extractall("again")
        result = open("again/out/in/side.txt").read() == "x"
    """,
    "zoneinfo": """
        import datetime, zoneinfo
        result = datetime.datetime(2020, 1, 1, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo")).utcoffset().seconds == 32400
    """,
    "asyncio": """
        import asyncio
        async def main():
            return await asyncio.gather(asyncio.to_thread(os.listdir), asyncio.sleep(0, 2))
        result = asyncio.run(main()) == [[], 2]
    """,
    "threads": """
        from concurrent.futures import ThreadPoolExecutor
        def work(n):
            with open(f"{n}.txt", "w") as file:
                file.write(str(n))
            api.set(str(n), n)
            return api.get(str(n))
        result = list(ThreadPoolExecutor(8).map(work, range(40))) == list(range(40))
    """,
    "odds and ends": """
        import locale, logging, mimetypes, platform, secrets, ssl, uuid
        logging.basicConfig(filename="log.txt")
        logging.error("x")
        ssl.create_default_context(), uuid.uuid4(), secrets.token_hex(), platform.system(), os.cpu_count()
        if os.name != "nt":  # An AppContainer cannot open NUL.
            open(os.devnull, "w").write("x")
        result = mimetypes.guess_type("a.html")[0] == "text/html" and "x" in open("log.txt").read()
    """,
    "psutil": """
        import psutil
        result = psutil.Process().memory_info().rss > 0 and psutil.virtual_memory().total > 0
    """,
    "numpy and pandas": """
        import numpy, pandas
        pandas.DataFrame(numpy.eye(200) @ numpy.ones((200, 2))).to_csv("a.csv", index=False)
        result = pandas.read_csv("a.csv").sum().sum() == 400
    """,
}


@pytest.mark.parametrize("name", ORDINARY)
def test_under_the_default_policy(name, box):
    assert box().value(ORDINARY[name]) is True


@posix
def test_modes_links_and_errors_are_as_without_a_sandbox(box, tmp_path):
    code = """
import errno, signal
def attempt(action, *args):
    try:
        return str(action(*args) is not None)
    except OSError as error:
        return errno.errorcode[error.errno]
os.umask(0o027)
os.makedirs("d/e")
open("f", "w").close()
os.symlink("f", "relative"), os.symlink(os.path.abspath("d"), "absolute"), os.symlink("loop", "loop")
os.symlink("later", "dangling")
signal.signal(signal.SIGUSR1, lambda *_: None)
result = [oct(os.stat(name).st_mode) for name in "df"] + [attempt(*step) for step in [
    (open, "relative"), (os.listdir, "absolute/"), (open, "loop"), (open, "dangling", "w"), (os.stat, "later"),
    (open, "f", "x"), (open, "relative", "x"), (open, "d", "w"), (open, "f/"), (open, "missing/", "w"),
    (open, "f/g"), (open, ""), (open, "n" * 300, "w"), (os.open, "relative", os.O_NOFOLLOW), (os.listdir, "f"),
    (os.mkdir, "d"), (os.mkdir, "/"), (os.mkdir, "x/y"), (os.mkdir, "slash/"), (os.rmdir, "d"), (os.rmdir, "f"),
    (os.unlink, "d"), (os.unlink, "f/"), (os.unlink, "missing"), (os.rename, "d", "d/e/in"), (os.rename, "f", "d"),
    (os.rename, "d", "f"), (os.rename, "f", "f"), (os.rename, "d/e", "slash"), (os.truncate, "f", 3),
    (os.chmod, "relative", 0o600), (os.utime, "f"), (os.unlink, "relative"), (os.listdir, "d/../d/."),
    (lambda: os.utime("dangling", (1, 1), follow_symlinks=False),), (open, "/dev/stdout", "w"),
    (os.kill, os.getpid(), signal.SIGUSR1), (signal.raise_signal, signal.SIGUSR1),
]] + [sorted(os.listdir()), oct(os.stat("f").st_mode), os.path.getsize("f"), int(os.lstat("dangling").st_mtime)]
"""
    (tmp_path / "plain").mkdir()
    plain = [sys.executable, "-c", f"import os\n{code}\nprint(result)"]
    expected = subprocess.run(plain, cwd=tmp_path / "plain", capture_output=True, text=True, check=True)
    assert str(box().value(code)) == expected.stdout.strip()


def test_name_resolution_and_https_with_a_network_grant(box, https):
    got = box(permissions={"network": True}).value(
        """
        import ssl, urllib.request
        result = urllib.request.urlopen(url, context=ssl.create_default_context(cadata=authority)).read().decode()
        """,
        url=https.url("localhost", "/hello"),
        authority=https.authority,
    )
    assert got == "hello"


@posix
@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_git_and_other_children_with_a_subprocess_grant(box, workspace):
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "the first"], check=True)
    outcome = box(permissions={"subprocess": True}).run("""
        import subprocess
        def say(*command):
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
        sleeper = subprocess.Popen(["sleep", "60"])
        sleeper.terminate()
        result = [
            say("git", "log", "--format=%s"),
            say(sys.executable, "-c", "print(6 * 7)"),
            say("sh", "-c", "echo b a | tr ' ' '\\n' | sort > sorted; cat sorted"),
            sleeper.wait(),
        ]
    """)
    assert outcome.value == ["the first", "42", "a\nb", -15], outcome.reason


@pytest.mark.parametrize(
    "module", ["skills.py", "runner.py", "json.py", "my skills.py", "tools/inner/main.py"]
)
def test_a_bundle_imports_its_own_modules_whatever_they_are_called(module, tmp_path, workspace):
    import axiom

    code = """
import os, axiom, beside
from runner import worker

async def names():
    with open(os.path.join(os.path.dirname(__file__), "data.txt")) as file:
        return [axiom.MINE, worker, beside.MINE, file.read()]
""".replace(
        "from runner import worker", "worker = 2" if module == "runner.py" else "from runner import worker"
    )
    folder = write_agent(tmp_path / "A", "", {"names": skill("names", module=module)}, safe=["names"])
    place = (folder / module).parent
    place.mkdir(parents=True, exist_ok=True)
    files = {
        folder / "axiom.py": "MINE = 1",
        folder / "runner.py": "worker = 2",
        place / "beside.py": "MINE = 3",
    }
    for path, text in (files | {place / "data.txt": "4", folder / module: code}).items():
        path.write_text(text)
    with axiom.open_agent(str(folder)) as agent:
        result = agent.call("names", {})
    assert result.data == {"result": [1, 2, 3, "4"]}, result.error


def test_axiom_itself_imports_in_a_worker(box):
    assert box().value("from axiom import ToolResult\nresult = ToolResult(True).success") is True
