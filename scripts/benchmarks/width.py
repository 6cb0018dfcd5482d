"""Each feature through the interface that users call, on a large input and on a tenth of it.

A growth of 10 or less means that the time grows no faster than the job. Linux only.
"""

import json
import os
import pty
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from _measure import BIN, medians, peak_mb, run, shown, write_agent

from axiom.conversation.history import open_session
from axiom.harness.scripted import ScriptedModel, delta, say, stream

AXIOM = BIN / "axiom"
ADD = "def add(a, b):\n    return a + b\n"
ADDER = {"add": {"a": "int", "b": "int"}}
Command = list[object]


@contextmanager
def compile_files(size: int) -> Iterator[Command]:
    folder = write_agent(Path("A"), ADD, ADDER)
    for number in range(size):
        (folder / f"data{number % 50}").mkdir(exist_ok=True)
        (folder / f"data{number % 50}/{number}.txt").write_text(f"{number} " * 400)
    yield [AXIOM, "--compile", "A", "./A", "--force"]


@contextmanager
def stored_agents(size: int) -> Iterator[Command]:
    write_agent(Path("A"), ADD, ADDER)
    compiling = "from axiom.cli import run_words\nfor n in range({}): run_words(['-c', f'A{{n}}', './A'])"
    run(sys.executable, "-c", compiling.format(size))
    yield [AXIOM, "-ls"]


@contextmanager
def many_skills(size: int) -> Iterator[Command]:
    names = [f"add{number}" for number in range(size)]
    code = "".join(ADD.replace("add", name) for name in names)
    run(AXIOM, "-c", "A", write_agent(Path("A"), code, dict.fromkeys(names, ADDER["add"])))
    with ScriptedModel(lambda _: say("Hello."), context=65_536) as server:
        yield [AXIOM, "--ask", "A", "Hello", "--base-url", server.url]


@contextmanager
def resume(size: int) -> Iterator[Command]:
    run(AXIOM, "-c", "A", write_agent(Path("A"), ADD, ADDER))
    transcript = open_session("A", "long")
    for number in range(size // 2):
        words = f"Message {number}, which is about as long as most are. " * 3
        transcript.add({"role": "user", "content": words}, {"role": "assistant", "content": words})
    with ScriptedModel(lambda _: say("Hello.")) as server:
        yield [AXIOM, "--ask", "A", "Hello", "--session", "long", "--base-url", server.url]


@contextmanager
def streaming(size: int) -> Iterator[Command]:
    run(AXIOM, "-c", "A", write_agent(Path("A"), ADD, ADDER))
    part = "## Part\n\nSome **bold** words and `code`.\n\n- one\n- two\n\n```python\nx = 1\n```\n\n"
    text = (part * (size * 1000 // len(part))) + "FINISHED"
    events = [delta({"content": text[at : at + 4]}) for at in range(0, len(text), 4)]
    with ScriptedModel(lambda _: stream(*events), context=131_072) as server:
        yield [sys.executable, __file__, "--in-terminal", AXIOM, "--run", "A", "--base-url", server.url]


@contextmanager
def large_result(size: int) -> Iterator[Command]:
    code = "def rows(mb):\n    return [{'id': n, 'text': 'x' * 78} for n in range(mb * 10_000)]"
    run(AXIOM, "-c", "A", write_agent(Path("A"), code, {"rows": {"mb": "int"}}))
    yield [AXIOM, "A/rows", size]


@contextmanager
def reading(size: int) -> Iterator[Command]:
    code = "import glob\ndef read():\n    return sum(len(open(name).read()) for name in glob.glob('*.txt'))"
    run(AXIOM, "-c", "A", write_agent(Path("A"), code, {"read": {}}))
    for number in range(size):
        Path(f"{number}.txt").write_text("x" * 1000)
    yield [AXIOM, "A/read"]


@contextmanager
def cases(size: int) -> Iterator[Command]:
    rows = [
        {"name": f"case {n}", "skill": "add", "args": {"a": n, "b": 1}, "expect": {"result": n + 1}}
        for n in range(size)
    ]
    (write_agent(Path("A"), ADD, ADDER) / "cases.json").write_text(json.dumps({"cases": rows}))
    yield [AXIOM, "--test", "./A", "-q"]


@contextmanager
def bundles(size: int) -> Iterator[Command]:
    yield [AXIOM, "--vet", *(f"./{write_agent(Path(f'A{n}'), f'{ADD}# {n}', ADDER)}" for n in range(size))]


WORKS: dict[str, tuple[Callable[[int], object], int, str]] = {
    "compile": (compile_files, 5000, "`--compile`, {:,} files"),
    "agents": (stored_agents, 500, "`-ls`, {:,} stored agents"),
    "skills": (many_skills, 200, "`--ask`, an agent with {:,} skills"),
    "resume": (resume, 10_000, "`--ask --session`, resuming {:,} messages"),
    "stream": (streaming, 100, "`--run` in a terminal, streaming {:,} kB of Markdown"),
    "result": (large_result, 10, "A skill as a command, a {:,} MB result"),
    "read": (reading, 10_000, "A skill as a command, reading {:,} files"),
    "test": (cases, 1000, "`--test`, {:,} cases"),
    "vet": (bundles, 100, "`--vet`, {:,} bundles"),
}


def measure(prepare: Callable[..., object], size: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as root:
        os.environ["AXIOM_HOME"] = f"{root}/home"
        os.mkdir(f"{root}/work")
        os.chdir(f"{root}/work")
        with prepare(size) as command:
            return medians({"": lambda: run(*command)}, 3)[""], peak_mb(*command)


def in_terminal(command: list[str]) -> None:
    """Say hello in a new conversation, and leave once the whole answer is shown."""
    os.environ["TERM"] = "xterm-256color"
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(command[0], [*command, "--session", os.urandom(4).hex()])
    # Each is awaited in turn, and then answered. The first is the prompt's switch to bracketed paste.
    script, seen = [(b"\x1b[?2004h", b"Hello\r"), (b"FINISHED", b""), (b"\x1b[?2004h", b"exit\r")], b""
    with suppress(OSError):
        while chunk := os.read(terminal, 65536):
            seen = seen[-16:] + chunk
            if b"\x1b[6n" in chunk:
                os.write(terminal, b"\x1b[1;1R")
            while script and script[0][0] in seen:
                awaited, answer = script.pop(0)
                seen = seen.partition(awaited)[2]
                os.write(terminal, answer)
    sys.exit(bool(os.waitpid(pid, 0)[1] or script))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--in-terminal"]:
        in_terminal(sys.argv[2:])
    if not set(sys.argv[1:]) <= set(WORKS):
        sys.exit(f"{__doc__}\nName any of: {', '.join(WORKS)}")
    print("| Work | Time | At a tenth | Growth | Peak memory | At a tenth |\n|---|---|---|---|---|---|")
    for name in sys.argv[1:] or WORKS:
        prepare, size, label = WORKS[name]
        (small, small_mb), (large, large_mb) = measure(prepare, size // 10), measure(prepare, size)
        cells = [
            shown(large),
            shown(small),
            f"{large / small:.1f}",
            f"{large_mb:.0f} MB",
            f"{small_mb:.0f} MB",
        ]
        print(f"| {' | '.join([label.format(size), *cells])} |", flush=True)
