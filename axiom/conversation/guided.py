"""Skills for a model whose template has no tools: it picks one or none, then fills in the arguments."""

import contextlib
from collections.abc import Sequence

import msgspec

from axiom.calls.arguments import parse_json
from axiom.conversation.budget import clip
from axiom.conversation.speaker import OnDelta, Speaker, said, shaped
from axiom.conversation.structured import unfenced
from axiom.conversation.transcript import Message
from axiom.models.chat import ModelError, Reply, ToolCall

_CHOOSE = (
    'Which skill is needed next for my request? Reply with JSON: {{"skill": NAME}}. '
    'If no skill is needed, or the results above are enough to answer, reply {{"skill": "{none}"}}.'
)
_FILL = (
    "Write the arguments of {name} as one JSON object with the keys {keys}. Leave out an optional one that "
    "has no value. Take the values from any results above and from my request, which was: {request}"
)
_ANSWER = "Now answer my request in words, from the results above."


def guided_reply(speaker: Speaker, aside: Sequence[Message], on_delta: OnDelta) -> Reply:
    """What the model would have replied had it been able to call tools."""
    functions = {each["function"]["name"]: each["function"] for each in speaker.toolbox.definitions}
    name = _choose(speaker, aside, list(functions))
    if name is None:
        after_result = speaker.transcript.messages[-1]["role"] == "tool"
        return speaker.send(aside or ([said(_ANSWER)] if after_result else []), on_delta=on_delta)
    schema = {**functions[name]["parameters"], "additionalProperties": False}
    if not schema["properties"]:
        return Reply("", "", [ToolCall("", name, "{}")], "tool_calls", None, None)
    request = next(
        each["content"] for each in reversed(speaker.transcript.messages) if each["role"] == "user"
    )
    keys = ", ".join(
        f'"{key}"{"" if key in schema.get("required", ()) else " (optional)"}' for key in schema["properties"]
    )
    question = said(_FILL.format(name=name, keys=keys, request=clip(request, 200)))
    reply = speaker.send([*aside, question], response_format=shaped("arguments", schema))
    return msgspec.structs.replace(reply, content="", calls=[ToolCall("", name, unfenced(reply.content))])


def _choose(speaker: Speaker, aside: Sequence[Message], names: list[str]) -> str | None:
    none = "no skill" if "none" in names else "none"
    schema = {
        "type": "object",
        "properties": {"skill": {"type": "string", "enum": [*names, none]}},
        "required": ["skill"],
        "additionalProperties": False,
    }
    for _ in range(2):
        question = said(_CHOOSE.format(none=none))
        reply = speaker.send([*aside, question], response_format=shaped("choice", schema))
        with contextlib.suppress(ValueError, TypeError, KeyError):
            chosen = parse_json(unfenced(reply.content))["skill"]
            if chosen == none:
                return None
            if skill := speaker.toolbox.find(chosen):
                return names[list(speaker.toolbox.skills).index(skill)]
    raise ModelError(
        "The model has no support for tools, and its server did not hold it to a JSON Schema, so it cannot "
        "use skills. Choose another with --model; 'axiom --lsgmod' lists some."
    )
