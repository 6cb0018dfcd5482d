"""An agent's skills as a model sees them: their names, definitions and results."""

import re
from binascii import crc32
from typing import Any

import msgspec

from axiom.agents.manifest import Skill
from axiom.calls.arguments import parameters
from axiom.calls.outcome import Outcome
from axiom.errors import AxiomError

# Servers read these as the chat template's own tokens, even in the middle of a result.
_CONTROL = r"<(?=[|\uff5c]|/?(?:tool_call|tool_response|function|think|s>|(?:start|end)_of_turn))"


def wire_name(name: str) -> str:
    """LM Studio rewrites any other character, and may not write it back."""
    if not name.isascii():
        # Names in another script would all become the same row of underscores.
        readable = name.encode("ascii", "ignore").decode().strip("-_ ")[:50]
        name = f"{readable or 'skill'}_{crc32(name.encode(errors='replace')):08x}"
    return re.sub(r"[^A-Za-z0-9]", "_", name)[:64]


class Toolbox:
    def __init__(self, skills: dict[str, Skill]) -> None:
        self.skills = skills
        self._by_wire: dict[str, str] = {}
        for name in skills:
            other = self._by_wire.setdefault(wire_name(name), name)
            if other != name:
                raise AxiomError(
                    f"A model cannot tell the skills {other!r} and {name!r} apart. Rename one in .agent.json."
                )
        self.definitions: list[dict[str, Any]] = [
            {
                "type": "function",
                "function": {
                    "name": wire,
                    "description": skills[name].desc,
                    "parameters": parameters(skills[name]),
                },
            }
            for wire, name in self._by_wire.items()
        ]

    def in_words(self) -> list[str]:
        """The skills as a list to read. Shown them as JSON, a model copies that into its arguments."""
        lines = []
        for name, skill in self.skills.items():
            lines.append(f"- {wire_name(name)}: {skill.desc}")
            for each in skill.args or ():
                notes = [each.type.strip("<>"), "" if each.required else "optional", each.desc]
                notes.append(f"one of {msgspec.json.encode(each.choices).decode()}" if each.choices else "")
                lines.append(f"  Argument {each.name} ({', '.join(filter(None, notes))})")
        return lines

    def find(self, written: str) -> str | None:
        """The skill that a model means. Only its spelling may differ: a near miss is no match."""
        bare = re.sub(r"^(functions?|tools?)[.:/]", "", written.partition("<|")[0].strip())
        for wire in (wire_name(written), wire_name(bare)):
            if wire in self._by_wire:
                return self._by_wire[wire]
        alike = [name for wire, name in self._by_wire.items() if wire.lower() == wire_name(bare).lower()]
        return alike[0] if len(alike) == 1 else None

    def unknown(self, written: str) -> str:
        offered = ", ".join(self._by_wire) or "none"
        return f"There is no skill named {written[:64]!r}. The skills are: {offered}."

    def result(self, outcome: Outcome) -> str:
        """What the model is told, as JSON."""
        skill = self.skills.get(outcome.skill)
        shared = skill is not None and skill.return_content_to_model
        told: Any = {"status": outcome.status}
        if outcome.status != "complete":
            details = outcome.value if shared and isinstance(outcome.value, dict) else {}
            told = {**details, **told, "reason": outcome.reason}
        elif shared:
            told = outcome.value
        # JSON reads the escape as the same character.
        return re.sub(_CONTROL, r"\\u003c", msgspec.json.format(msgspec.json.encode(told), indent=0).decode())
