"""`axiom --mcp`, through the SDK's own client."""

import asyncio
import os

import psutil
import pytest
from mcp import Client, StdioServerParameters, types

from tests import providers
from tests.helpers import AXIOM, axiom, eventually, skill, write_agent
from tests.providers import write_provider

site = providers.site
revisions = pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])

CODE = """
import os, time

def add(a, b):
    print("noise")
    return {"content": f"It is {a + b}.", "sum": a + b}

def secret():
    return "canary"

def touch(name, api):
    if api.confirm("Really?"):
        open(name, "w").close()

def hang(api):
    with open("pid.part", "w") as file:
        file.write(str(os.getpid()))
    os.rename("pid.part", "pid")
    time.sleep(600)
"""


@pytest.fixture
def agent(tmp_path, workspace):
    skills = {
        "add up": skill("add", {"a": "int", "b": "int"}),
        "secret": skill("secret", **{"return-content-to-model": False}),
        "touch": skill("touch", {"name": "string"}),
        "hang": skill("hang"),
    }
    return write_agent(tmp_path / "A", CODE, skills, safe=["add up", "secret"])


def talk(conversation, *words, **options):
    async def run():
        server = StdioServerParameters(command=AXIOM, args=["--mcp", *map(str, words)], env=dict(os.environ))
        async with asyncio.timeout(120), Client(server, **options) as client:
            await conversation(client)

    asyncio.run(run())


@revisions
def test_a_client_that_cannot_ask(agent, workspace, mode):
    async def conversation(client):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["add_up", "secret", "touch", "hang"]
        assert tools["add_up"].input_schema["required"] == ["a", "b"]
        added = await client.call_tool("add_up", {"a": 1, "b": "2"})
        assert (added.content[0].text, added.structured_content["sum"]) == ("It is 3.", 3)
        assert "canary" not in (await client.call_tool("secret")).model_dump_json()
        for name, args, said in [
            ("add_up", {"a": 1}, "'b' is required"),
            ("tuoch", {}, "Did you mean 'touch'"),
            ("touch", {"name": "x"}, "--allow touch"),
        ]:
            result = await client.call_tool(name, args)
            assert result.is_error and said in result.content[0].text

        hanging = asyncio.create_task(client.call_tool("hang"))
        await asyncio.to_thread(eventually, (workspace / "pid").exists)
        assert not (await client.call_tool("add_up", {"a": 1, "b": 1})).is_error
        pid = int((workspace / "pid").read_text())
        assert psutil.pid_exists(pid)
        hanging.cancel()
        await asyncio.to_thread(eventually, lambda: not psutil.pid_exists(pid), 15)

    talk(conversation, agent, "--allow", "hang", mode=mode)
    assert not (workspace / "x").exists()


@revisions
def test_a_client_that_asks_its_user(agent, workspace, mode):
    asked, answers = [], ["decline", "accept", "cancel", "accept", "accept"]

    async def user(context, params):
        asked.append(params.message)
        action = answers.pop(0)
        return types.ElicitResult(action=action, content={} if action == "accept" else None)

    async def conversation(client):
        assert not (await client.call_tool("secret")).is_error
        results = [await client.call_tool("touch", {"name": name}) for name in "abc"]
        assert [result.is_error for result in results] == [True, False, False]
        if mode == "legacy":
            return
        # A yes is for the call that was shown, and counts once.
        send = client.session.call_tool
        first = await send("touch", {"name": "shown"}, allow_input_required=True)
        yes = dict.fromkeys(first.input_requests, types.ElicitResult(action="accept", content={}))
        again = {"input_responses": yes, "request_state": first.request_state, "allow_input_required": True}
        for name in ("other", "shown"):
            [request] = (await send("touch", {"name": name}, **again)).input_requests.values()
            assert request.params.message == f'Run touch(name="{name}")?'

    talk(conversation, agent, mode=mode, elicitation_callback=user)
    assert asked[:3] == [
        'Run touch(name="a")?',
        'Run touch(name="b")?',
        "The skill touch is running, and asks: Really?",
    ]
    assert os.listdir(workspace) == ["c"]


def test_installed_tools_are_found_by_searching(site):
    write_provider(site, "bad", "import absent", {"boom": "bad:boom"})

    async def conversation(client):
        async def data(tool, **args):
            return (await client.call_tool(tool, args)).structured_content

        names = [tool.name for tool in (await client.list_tools()).tools]
        assert names == ["count", "axiom_search", "axiom_describe", "axiom_call"]
        assert await data("count", file="a.txt") == {"count": 4}
        for search in (
            {"query": "Spelling"},
            {"domain": "checks"},
            {"query": "a mistake", "domain": "checks"},
        ):
            assert [tool["name"] for tool in (await data("axiom_search", **search))["tools"]] == ["lint"]
        properties = (await data("axiom_describe", name="kinds"))["inputSchema"]["properties"]
        assert properties["depth"] == {"type": ["integer", "null"], "default": 1}
        assert await data("axiom_call", name="lint", arguments={"text": "teh"}) == {"wrong": ["teh"]}
        for name, said in [("who", "--allow who"), ("boom", "No module named 'absent'"), ("x", "No tool")]:
            result = await client.call_tool("axiom_call", {"name": name})
            assert result.is_error and said in result.content[0].text

    talk(conversation, "--allow", "count", "--allow", "lint")


def test_a_mistake_is_reported_before_serving(agent):
    done = axiom("--mcp", agent, "--allow", "tuoch")
    assert (done.returncode, done.stdout) == (2, "") and "Did you mean 'touch'?" in done.stderr
