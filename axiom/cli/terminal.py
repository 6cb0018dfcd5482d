"""The user of a one-off command: told things on stderr, and asked only at a terminal."""

import json
import sys

from axiom.contracts import Call
from axiom.text import one_line, printable
from axiom.user import User


def describe(call: Call) -> str:
    """A call with its real arguments, whole and on one line."""
    args = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.args.items())
    return one_line(f"{call.skill}({args})")


def quoted(skill: str, text: str) -> str:
    """A skill's words. Every row starts with a bar, as none of Axiom's do, even where a line is long."""
    import shutil

    from rich.cells import chop_cells

    prefix = f"  | {one_line(skill)[:24]}: "
    width = max(shutil.get_terminal_size().columns - len(prefix) - 1, 10)
    lines = printable(text).expandtabs().split("\n")
    return "\n".join(prefix + row for line in lines for row in chop_cells(line, width) or [""])


class TerminalUser(User):
    def __init__(self) -> None:
        self.present = all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))
        self._shown = -1

    def approve(self, call: Call) -> bool:
        return self.confirm(f"Run {describe(call)}?")

    def confirm(self, question: str) -> bool:
        if not self.present:
            return False
        print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    def skill_asks(self, skill: str, question: str) -> bool:
        if not self.present:
            return False
        self.skill_says(skill, question)
        return self.confirm(f"The skill {one_line(skill)} asks the question above. Tell it yes?")

    def skill_says(self, skill: str, text: str) -> None:
        print(quoted(skill, text), file=sys.stderr)

    def notice(self, text: str) -> None:
        print(printable(text), file=sys.stderr)

    def progress(self, label: str, done: int, total: int) -> None:
        # A terminal gets one line, redrawn; a log gets a line for each tenth.
        live = sys.stderr.isatty()
        percent = 100 * done // total if total else 100
        step = percent if live else percent // 10
        if step != self._shown:
            line = f"{one_line(label)}: {percent}% of {total / 1e6:,.0f} MB"
            print(line, end="\r" if live and done < total else "\n", file=sys.stderr, flush=True)
        self._shown = step if done < total else -1
