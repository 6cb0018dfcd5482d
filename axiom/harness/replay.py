"""The models of conversation cases: a script, a recording, or the real one while it is recorded."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from typing import Any

import msgspec

from axiom.agents import bundle
from axiom.conversation.toolbox import wire_name
from axiom.errors import AxiomError
from axiom.harness.cases import Case, Step
from axiom.harness.differ import differences
from axiom.harness.report import as_json, short
from axiom.harness.scene import Scene
from axiom.models.chat import ContextOverflow, Delta, ModelError, Reply, ToolCall
from axiom.models.client import Model
from runner.rules import inside

FOLDER = "recordings"
FORMAT = 1

OnDelta = Callable[[Delta], None] | None
_AGAIN = "Run 'axiom --test FOLDER --record'"


class Exchange(msgspec.Struct, omit_defaults=True):
    request: dict[str, Any]
    reply: Reply | None = None
    #: Why no reply came and, if the request was too long, the context and the tokens that the server named.
    error: str = ""
    overflow: tuple[int | None, int | None] | None = None


class Recording(msgspec.Struct):
    format: int
    model: str
    context: int
    native_tools: bool
    exchanges: list[Exchange]


class _Version(msgspec.Struct):
    format: int


class StandIn(Model):
    """What a conversation uses of a model, with no server of its own."""

    def __init__(self, name: str, context: int, native_tools: bool) -> None:
        self.name, self.context, self.native_tools = name, context, native_tools

    def finish(self) -> None:
        """The conversation is over. Raises `AxiomError` if it did not go as this model foresaw."""


class Script(StandIn):
    def __init__(self, steps: list[Step]) -> None:
        super().__init__("script", 32_768, True)
        self._steps = steps
        self._taken = 0

    def chat(self, request: dict[str, Any], on_delta: OnDelta = None) -> Reply:
        if self._taken == len(self._steps):
            raise AxiomError(
                f"The script has no step {self._taken + 1}, to follow {short(request['messages'][-1])}. "
                'Each turn ends with a {"say": ...}.'
            )
        step = self._steps[self._taken]
        self._taken += 1
        if step.call is None:
            return Reply(step.say or "", finish="stop")
        call = ToolCall(f"call_{self._taken}", wire_name(step.call), as_json(step.args))
        return Reply(calls=[call], finish="tool_calls")

    def finish(self) -> None:
        if self._taken < len(self._steps):
            raise AxiomError(
                f"The conversation ended after {self._taken} of the script's {len(self._steps)} steps. "
                "Delete the rest, or add a prompt to 'ask'."
            )


class Replay(StandIn):
    def __init__(self, case: Case, scene: Scene) -> None:
        path = _path(case)
        try:
            data = bundle.read(scene.agent.snapshot, path)
            if msgspec.json.decode(data, type=_Version).format > FORMAT:
                raise AxiomError(f"{path} was recorded by a newer Axiom. Update this one.")
            recording = msgspec.json.decode(data, type=Recording)
        except FileNotFoundError:
            raise AxiomError(f"It has no 'script' and no recording. {_AGAIN}, or write a script.") from None
        except (OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
            raise AxiomError(f"{path} is not a recording: {error}. {_AGAIN}.") from None
        super().__init__(recording.model, max(recording.context, 1), recording.native_tools)
        self._left = recording.exchanges[::-1]
        self._number = 0
        self._scene = scene

    def chat(self, request: dict[str, Any], on_delta: OnDelta = None) -> Reply:
        self._number += 1
        stale = f"Request {self._number} to the model no longer matches the recording. {_AGAIN}."
        if not self._left:
            raise AxiomError(f"{stale}\nThe recording ends before it.")
        exchange = self._left.pop()
        if changes := differences("request", exchange.request, _comparable(request, self._scene)):
            raise AxiomError("\n".join([stale, *changes]))
        if exchange.overflow:
            raise ContextOverflow(exchange.error, *exchange.overflow)
        if exchange.reply is None:
            raise ModelError(exchange.error)
        places = {mark: path for path, mark in _places(self._scene).items()}
        return _with(exchange.reply, places)

    def finish(self) -> None:
        if self._left:
            raise AxiomError(f"The conversation no longer matches the recording, which goes on. {_AGAIN}.")


class Recorder(StandIn):
    def __init__(self, model: Model, case: Case, scene: Scene) -> None:
        super().__init__(model.name, model.context, model.native_tools)
        self._model = model
        self._case = case
        self._scene = scene
        self._exchanges: list[Exchange] = []

    def chat(self, request: dict[str, Any], on_delta: OnDelta = None) -> Reply:
        exchange = Exchange(_comparable(request, self._scene))
        self._exchanges.append(exchange)
        try:
            reply = self._model.chat(request)
        except ModelError as error:
            exchange.error = str(error)
            if isinstance(error, ContextOverflow):
                exchange.overflow = (error.context, error.prompt_tokens)
            raise
        exchange.reply = _with(reply, _places(self._scene))
        return reply

    def finish(self) -> None:
        """Save the recording. An earlier one stays if the server failed."""
        if self._exchanges and (last := self._exchanges[-1]).reply is None and not last.overflow:
            raise AxiomError(f"Nothing was recorded. {last.error}")
        recording = Recording(FORMAT, self.name, self.context, self.native_tools, self._exchanges)
        data = msgspec.json.format(msgspec.json.encode(recording)) + b"\n"
        if len(data) > bundle.MAX_TEXT:
            raise AxiomError(f"The recording is larger than {bundle.MAX_TEXT >> 20} MB. Shorten the case.")
        source = self._scene.agent.source
        assert source is not None
        target = os.path.join(source, _path(self._case))
        folder = os.path.dirname(target)
        if not inside(os.path.realpath(folder), source):
            raise AxiomError(f"{folder} leads out of the agent's folder. Make it an ordinary folder.")
        os.makedirs(folder, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as private:
            with open(draft := os.path.join(private, "new"), "wb") as file:
                file.write(data)
            os.replace(draft, target)


def _path(case: Case) -> str:
    words = "-".join(re.findall("[a-z0-9]+", case.name.lower()))[:60] or "case"
    return f"{FOLDER}/{words}-{hashlib.sha256(case.name.encode()).hexdigest()[:6]}.json"


def _places(scene: Scene) -> dict[str, str]:
    """The folders that differ from run to run, and what a recording calls them."""
    places = {
        scene.workspace: "<axiom:workspace>",
        scene.setting.data or "": "<axiom:data>",
        os.path.realpath(scene.agent.snapshot): "<axiom:bundle>",
        scene.setting.home: "<axiom:home>",
    }
    places = {path: mark for path, mark in places.items() if path != os.path.dirname(path)}
    # In code, and in an error's message, a Windows path has its backslashes doubled once more.
    doubled = {path.replace("\\", "\\\\"): f"{mark[:-1]}:escaped>" for path, mark in places.items()}
    return doubled | places


def _swap(text: str, places: dict[str, str], *, quoted: bool) -> str:
    """`quoted`: the text is JSON, where a Windows path has its backslashes doubled."""
    for old, new in places.items():
        text = text.replace(as_json(old)[1:-1], as_json(new)[1:-1]) if quoted else text.replace(old, new)
    return text


def _with(reply: Reply, places: dict[str, str]) -> Reply:
    calls = [ToolCall(each.id, each.name, _swap(each.arguments, places, quoted=True)) for each in reply.calls]
    content = _swap(reply.content, places, quoted=False)
    return msgspec.structs.replace(reply, content=content, calls=calls, reasoning="", cached_tokens=None)


def _comparable(request: dict[str, Any], scene: Scene) -> dict[str, Any]:
    """Without what is new on every run: temporary folders and the ids of calls."""
    places = _places(scene)

    def steady(value: Any) -> Any:
        if isinstance(value, dict):
            ids = ("id", "tool_call_id")
            return {key: steady(item) for key, item in value.items() if key not in ids}
        if isinstance(value, list):
            return [steady(item) for item in value]
        if not isinstance(value, str):
            return value
        text = _swap(_swap(value, places, quoted=True), places, quoted=False)
        return re.sub(r"<axiom:data(:escaped)?>[/\\]+scratch[/\\]+[0-9a-f]+", "<axiom:scratch>", text)

    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(request))
    return {**plain, "messages": steady(plain["messages"])}
