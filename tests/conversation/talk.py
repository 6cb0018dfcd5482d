"""An agent with real workers, talking to a scripted server that is as strict as real ones."""

import json
from contextlib import contextmanager
from itertools import pairwise

import msgspec

from axiom.agents.agent import Agent
from axiom.agents.manifest import Manifest
from axiom.calls.skills import Skills, direct
from axiom.conversation.events import Delta
from axiom.conversation.loop import Conversation
from axiom.harness.scripted import ScriptedModel, error
from axiom.models.connect import connect
from axiom.user import User
from tests.helpers import skill, write_agent

CODE = """
    runs = 0

    def add(a, b):
        return a + b

    def echo(text):
        return text

    def count():
        global runs
        runs += 1
        return runs

    def rows(n):
        return "first " + "row " * n + "last"

    def secret(fail):
        return {"status": "failed" if fail else "complete", "reason": "it broke", "content": "hunter2"}
"""
SKILLS = {
    "add": skill("add", {"a": "int", "b": "int"}),
    "echo": skill("echo", {"text": "string"}),
    "now": skill("count"),
    "read-rows": skill("rows", {"n": "int"}),
    "secret": skill("secret", {"fail": "bool"}, **{"return-content-to-model": False}),
}


def rejection(messages):
    """Why a strict server would refuse this history, if it would."""
    roles = [message["role"] for message in messages]
    if "system" in roles[1:] or roles[roles[0] == "system"] != "user":
        return "it must start with one system message at most, then the user"
    if {("user", "user"), ("tool", "user"), ("assistant", "assistant")} & set(pairwise(roles)):
        return "roles must alternate"
    if not all(
        isinstance(each["content"], str) and (each["content"] or each.get("tool_calls")) for each in messages
    ):
        return "a message is empty"
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    ids = [call["id"] for call in calls]
    if ids != [each["tool_call_id"] for each in messages if each["role"] == "tool"] or len({"", *ids}) <= len(
        ids
    ):
        return "calls and results do not pair up"
    if not all(isinstance(json.loads(call["function"]["arguments"]), dict) for call in calls):
        return "arguments must be an object"
    return None


class Talk(User):
    def __init__(self):
        self.notices, self.events = [], []

    def notice(self, text):
        self.notices.append(text)

    def ask(self, prompt="Go", approve=direct, **options):
        return self.conversation.ask(prompt, approve=approve, on_event=self.events.append, **options)

    @property
    def shown(self):
        return "".join(
            each.text for each in self.events if isinstance(each, Delta) and each.kind == "content"
        )

    @property
    def results(self):
        messages = self.conversation.transcript.messages
        return [json.loads(each["content"]) for each in messages if each["role"] == "tool"]


@contextmanager
def talking(folder, script, *, skills=SKILLS, spec=("Be brief.",), transcript=None, settings=None, **server):
    """`script` is a list of steps, or one function. Calls are checked only if `settings` say so."""
    model = {"name": "test-model", "check-calls": False, **(settings or {})}
    bundle = write_agent(folder / "agent", CODE, skills, spec=spec, model=model)
    manifest = msgspec.json.decode((bundle / ".agent.json").read_bytes(), type=Manifest)
    (folder / "work").mkdir(exist_ok=True)
    steps = None if callable(script) else iter(script)
    refused = []

    def strictly(request):
        if why := rejection(request["messages"]):
            refused.append(why)
            return error(why)
        return script if steps is None else next(steps, error("the script has ended"))

    talk = Talk()
    with (
        ScriptedModel(strictly, **server) as scripted,
        connect("test-model", base_url=scripted.url) as client,
        Skills(Agent("Test", "Test", manifest, str(bundle)), cwd=folder / "work") as running,
    ):
        talk.requests = scripted.requests
        talk.conversation = Conversation(running, client, transcript, user=talk)
        yield talk
    assert not refused


def statuses(answer):
    return [call["status"] for call in answer.calls]
