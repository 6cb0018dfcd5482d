"""The measurements of `speed.py`. Every rival does the same job, and its answer is checked."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from operator import add
from pathlib import Path
from typing import Any

from _measure import BIN, medians, peak_mb, run, shown, write_agent

import axiom
from axiom.harness.scripted import Said, ScriptedModel, call, say

AXIOM = BIN / "axiom"
ADD = 'def add(a: int, b: int) -> int:\n    "Add two numbers"\n    return a + b\n'
PYDANTIC_AI = f"""{ADD}
import sys
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
model = OpenAIChatModel("test-model", provider=OpenAIProvider(base_url=sys.argv[1], api_key="none"))
print(Agent(model, tools=[add]).run_sync("Add 2 and 3").output)
"""
BARE_MCP = f"""{ADD}
from mcp.server import MCPServer
server = MCPServer("bare")
server.tool()(add)
server.run()
"""


def report(work: str, times: dict[str, float]) -> None:
    ours = times.pop("Axiom")
    for peer, theirs in times.items():
        print(f"| {work} | {shown(ours)} | {peer} | {shown(theirs)} | {theirs / ours:.2f} |", flush=True)


def five(result: object) -> None:
    assert result == 5, result


def reply(request: dict[str, Any]) -> Said:
    if request.get("logprobs"):  # Axiom's check of the call, unsure enough that it makes both its requests.
        first, second = ("<", "The") if request.get("tools") else ("yes", "no")
        return say(first, logprobs={first: -0.1, second: -3.0})
    last = request["messages"][-1]
    return say(f"The sum is {last['content']}.") if last["role"] == "tool" else call("add", a=2, b=3)


def ask() -> None:
    with ScriptedModel(reply) as server:
        model = {"model_id": "test-model", "model_name": "test-model", "supports_tools": True}
        settings = Path(os.environ["LLM_USER_PATH"])
        settings.mkdir(exist_ok=True)
        (settings / "extra-openai-models.yaml").write_text(json.dumps([model | {"api_base": server.url}]))
        commands: dict[str, list[object]] = {
            "Axiom": [AXIOM, "--ask", "Adder", "Add 2 and 3", "--base-url", server.url],
            "`llm --functions`": [BIN / "llm", "-m", "test-model", "--functions", ADD, "Add 2 and 3"],
            "pydantic-ai": [sys.executable, "-c", PYDANTIC_AI, server.url],
        }
        report("Whole `--ask`, one skill call", medians(_runners(commands, "The sum is 5."), 15))
        memory = {name: peak_mb(*command) for name, command in commands.items()}
    ours = memory.pop("Axiom")
    for peer, theirs in memory.items():
        print(f"| Its peak memory | {ours:.0f} MB | {peer} | {theirs:.0f} MB | {theirs / ours:.2f} |")


def warm() -> None:
    from pydantic_monty import Monty

    with ProcessPoolExecutor(1) as pool:
        pool.submit(add, 2, 3).result()
        with axiom.open_agent("Adder") as agent, Monty() as monty, monty.checkout() as session:
            session.feed_run(ADD)
            rivals = {
                "Axiom": lambda: five(agent.call("add", {"a": 2, "b": 3}).data["result"]),
                "pydantic-monty": lambda: five(session.feed_run("add(a, b)", inputs={"a": 2, "b": 3})),
                "`ProcessPoolExecutor`": lambda: five(pool.submit(add, 2, 3).result()),
            }
            report("Call to a warm worker", medians(rivals, 20, batch=500))


def fresh() -> None:
    from sandlock import Sandbox

    python = [os.path.realpath(sys.executable), "-I", "-c", ADD + "print(add(2, 3))"]
    readable = [path for path in ("/usr", "/lib", "/lib64", sys.base_prefix) if os.path.exists(path)]
    binds = [word for path in readable for word in ("--ro-bind", path, path)]
    with axiom.open_agent("Adder") as agent:
        rivals: dict[str, Callable[[], object]] = {
            "Axiom": lambda: five(agent.call("add", {"a": 2, "b": 3}, fresh=True).data["result"]),
            "sandlock + Python": lambda: five(int(Sandbox(fs_readable=readable).run(python).stdout)),
        }
        if shutil.which("bwrap"):
            rivals["bubblewrap + Python"] = lambda: run("bwrap", "--unshare-all", *binds, *python, expect="5")
        else:
            print("bubblewrap is not installed, so it is left out.", file=sys.stderr)
        report("Call in a fresh confined worker", medians(rivals, 5, batch=40))


def usage() -> None:
    commands: dict[str, list[object]] = {"Axiom": [AXIOM, "--help"], "`axm`": [BIN / "axm", "--help"]}
    report("`--help` with tools installed", medians(_runners(commands, "read_file"), 25))


def command() -> None:
    Path("note.txt").write_text("the contents\n")
    words = ["read_file", "--path", ".", "--file", "note.txt"]
    commands: dict[str, list[object]] = {"Axiom": [AXIOM, *words], "`axm`, unconfined": [BIN / "axm", *words]}
    report("`read_file` as a command", medians(_runners(commands, "the contents"), 25))


def mcp() -> None:
    with _mcp_client(AXIOM, "--mcp", "Adder") as ours, _mcp_client(sys.executable, "-c", BARE_MCP) as bare:
        report("MCP tool call", medians({"Axiom": ours, "Bare SDK server, unconfined": bare}, 20, batch=100))


def _runners(commands: dict[str, list[object]], expect: str) -> dict[str, Callable[[], object]]:
    return {name: lambda words=words: run(*words, expect=expect) for name, words in commands.items()}


@contextmanager
def _mcp_client(*words: object) -> Iterator[Callable[[], None]]:
    """The least client there can be, so that the time is the server's."""
    with subprocess.Popen([*map(str, words)], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        numbers = iter(range(1, 10**9))

        def send(method: str, params: object, **fields: object) -> None:
            message = {"jsonrpc": "2.0", "method": method, "params": params, **fields}
            server.stdin.write(json.dumps(message).encode() + b"\n")
            server.stdin.flush()

        def request(method: str, params: object) -> Any:
            send(method, params, id=next(numbers))
            return json.loads(server.stdout.readline())["result"]

        client = {"name": "bench", "version": "1"}
        request("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        send("notifications/initialized", {})
        adding = {"name": "add", "arguments": {"a": 2, "b": 3}}
        yield lambda: five(request("tools/call", adding)["structuredContent"]["result"])


if __name__ == "__main__":
    works = {"ask": ask, "warm": warm, "fresh": fresh, "help": usage, "command": command, "mcp": mcp}
    run(AXIOM, "--compile", "Adder", write_agent(Path("../Adder"), ADD, {"add": {"a": "int", "b": "int"}}))
    print("| Work | Axiom | Peer | Peer's figure | Peer ÷ Axiom |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or works:
        works[name]()
