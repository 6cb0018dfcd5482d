"""The user of a one-off command: told things on stderr, and asked only at a terminal."""

import json
import os
import sys

from axiom.contracts import Call
from axiom.text import one_line, printable
from axiom.user import User

YES = ("y", "yes")


def describe(call: Call) -> str:
    """A call with its real arguments, whole and on one line."""
    args = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in call.args.items())
    return _visible(f"{call.skill}({args})")


def quoted(skill: str, text: str) -> str:
    """A skill's words. Every row starts with a bar, as none of Axiom's do, even where a line is long."""
    return barred(f"{one_line(skill)[:24]}: ", text)


def barred(label: str, text: str) -> str:
    """Foreign text, cut into rows here so that the terminal never wraps any of it to the margin."""
    import textwrap

    from rich.cells import cell_len, chop_cells

    prefix = f"  | {label}"
    width = columns() - 1
    if cell_len(prefix) > width - 10:
        prefix, text = "  | ", label + text
    room = max(width - cell_len(prefix), 2)
    # By words first, then by cells, as a word may be long and a character wide.
    wrapper = textwrap.TextWrapper(
        room, drop_whitespace=False, break_long_words=False, break_on_hyphens=False
    )
    lines = (part for line in printable(text).split("\n") for part in wrapper.wrap(line) or [""])
    return "\n".join(prefix + row for line in lines for row in chop_cells(line, room) or [""])


def columns() -> int:
    """The width of stderr's terminal. Stdout may be a pipe."""
    try:
        return os.get_terminal_size(sys.stderr.fileno()).columns or 80
    except (OSError, ValueError):
        return 80


def _visible(text: str) -> str:
    """Spell out even harmless invisible characters, since the user must see all that they approve."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


class TerminalUser(User):
    def __init__(self) -> None:
        self.present = all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stderr))
        self._shown = -1

    def approve(self, call: Call) -> bool:
        return self.present and self.confirm(self.present_call(call))

    def present_call(self, call: Call) -> str:
        """The question that approves `call`. Arguments that do not fit in its row are printed first."""
        from rich.cells import cell_len

        question = f"Run {describe(call)}?"
        if cell_len(question) < columns() - len(" [y/N/a] yes"):
            return question
        texts = {
            _visible(name): value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for name, value in call.args.items()
        }
        # The longest first, so that it cannot push a short one, such as a path, off the screen.
        for name, text in sorted(texts.items(), key=lambda item: -len(item[1])):
            self.notice(barred(f"{name}: ", "\n".join(map(_visible, text.split("\n")))))
        return f"Run {_visible(call.skill)} with the arguments above?"

    def confirm(self, question: str) -> bool:
        return self.present and self.ask(question, "[y/N]") in YES

    def ask(self, question: str, choices: str) -> str:
        """The reply, in lower case. Call it only where the user is present."""
        from axiom.cli.keyboard import answer

        preamble, _, last = printable(question).rpartition("\n")
        if preamble:
            self.notice(preamble)
        return answer(last, choices)

    def skill_asks(self, skill: str, question: str) -> bool:
        if not self.present:
            return False
        self.skill_says(skill, question)
        return self.confirm(f"The skill {one_line(skill)} asks the question above. Tell it yes?")

    def skill_says(self, skill: str, text: str) -> None:
        self.notice(quoted(skill, text))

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
