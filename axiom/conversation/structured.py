"""Answers that fit a JSON Schema."""

import json
import re
from typing import Any

from axiom.calls.arguments import parse_json
from axiom.conversation.budget import clip
from axiom.conversation.speaker import Speaker, said, shaped
from axiom.conversation.transcript import Message
from axiom.errors import UsageError
from axiom.models.chat import ModelError

_TRIES = 3
_ASK = "Give the answer to my request as JSON, and nothing else. It must fit this JSON Schema: {}"


class Shape:
    """A schema that has been found sound."""

    def __init__(self, schema: object) -> None:
        import jsonschema
        import referencing

        if not isinstance(schema, dict):
            raise UsageError('A schema must be a JSON object, such as {"type": "object"}.')
        try:
            self._text = json.dumps(schema, ensure_ascii=False, allow_nan=False)
            jsonschema.Draft202012Validator.check_schema({"$schema": schema.get("$schema", "")})
            dialect = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
            dialect.check_schema(schema)
        except jsonschema.SchemaError as error:
            raise UsageError(
                f"The schema is not valid at {error.json_path}: {error.message[:200]}."
            ) from None
        except (TypeError, ValueError, RecursionError) as error:
            raise UsageError(f"The schema is not JSON: {error}.") from None
        self._schema = schema
        # An empty registry, because the default one fetches whatever a $ref names.
        self._validator = dialect(schema, registry=referencing.Registry())

    def read(self, text: str) -> Any:
        """The value in `text`. Raises `ValueError`, saying why, unless it fits."""
        from jsonschema.exceptions import best_match
        from referencing.exceptions import Unresolvable

        value = parse_json(unfenced(text))
        try:
            error = best_match(self._validator.iter_errors(value))
        except Unresolvable as missing:
            raise UsageError(
                f"The schema refers to {missing.ref!r}, which is not in it. Put that part under $defs."
            ) from None
        except RecursionError:
            raise ValueError("it, or the schema, is nested too deeply") from None
        if error is not None:
            raise ValueError(f"at {error.json_path}, {error.message[:300]}")
        return value

    def obtain(self, speaker: Speaker, words: str | None) -> tuple[str, Any]:
        """The answer as text and as a value. `words` is what the model has answered so far."""
        aside: list[Message] = [said(_ASK.format(self._text))]
        if words is not None:
            try:
                return words, self.read(words)
            except ValueError:
                aside.insert(0, {"role": "assistant", "content": words})
        options: dict[str, Any] = {"response_format": shaped("answer", self._schema)}
        retry: list[Message] = []
        for attempt in range(_TRIES):
            try:
                reply = speaker.send([*aside, *retry], **options)
            except ModelError:
                if attempt:
                    raise
                # Servers refuse schemas that they cannot turn into a grammar. The prompt still holds it.
                options = {}
                continue
            try:
                if reply.finish == "length":
                    raise ValueError("it was cut off")
                return words or unfenced(reply.content), self.read(reply.content)
            except ValueError as error:
                problem = str(error)
                retry = [
                    {"role": "assistant", "content": clip(reply.content, 200) or "(nothing)"},
                    said(f"That does not fit the schema: {problem}. Send the corrected JSON alone."),
                ]
        raise ModelError(
            f"The model's answer did not fit the schema in {_TRIES} tries: {problem}. "
            "Simplify the schema, or choose a stronger model with --model."
        )


def unfenced(text: str) -> str:
    """JSON without the code fence that a model may have put around it."""
    text = text.strip()
    fenced = re.fullmatch(r"(?si)```(?:json)?(.*)```", text)
    return fenced[1].strip() if fenced else text
