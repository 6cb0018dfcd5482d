"""Mistakes in an agent's files, gathered so that one run reports them all."""

from collections.abc import Iterable
from dataclasses import dataclass

from axiom.errors import AxiomError
from axiom.text import one_line

MAX_SHOWN = 100


@dataclass(frozen=True, order=True)
class Problem:
    file: str
    line: int
    #: The place in the manifest, the cause and the fix.
    text: str

    def __str__(self) -> str:
        return one_line(f"{self.file}:{self.line}: {self.text}")


class InvalidAgent(AxiomError):
    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        lines = [str(problem) for problem in self.problems[:MAX_SHOWN]]
        if len(self.problems) > MAX_SHOWN:
            lines.append(f"and {len(self.problems) - MAX_SHOWN:,} more")
        if len(lines) > 1:
            lines.insert(0, f"The agent has {len(self.problems):,} mistakes:")
        super().__init__("\n  ".join(lines))


def brief(value: object) -> str:
    """A value as it is quoted in a message."""
    text = repr(value)
    return text if len(text) <= 80 else text[:77] + "..."
