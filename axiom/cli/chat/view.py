"""What the user sees of a chat: the answer on stdout, all else on stderr."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.segment import Segment, Segments
from rich.spinner import Spinner
from rich.text import Text

from axiom.calls.outcome import Outcome
from axiom.cli.chat.markdown import Blocks, rows
from axiom.cli.keyboard import unechoed
from axiom.cli.terminal import YES, TerminalUser, barred, describe
from axiom.contracts import Call
from axiom.conversation.events import Finished, Started
from axiom.models.chat import Delta
from axiom.text import one_line, printable

FRAME_SECONDS = 0.1
MAX_CALL = 300
MAX_REASON = 2000
MAX_CHANGES = 10
_MARKS = {
    "complete": ("✓", "green"),
    "failed": ("✗", "red"),
    "denied": ("✗", "yellow"),
    "skipped": ("-", "yellow"),
}


class View(TerminalUser):
    def __init__(self) -> None:
        super().__init__()
        #: The skills that the user approved for the rest of this chat.
        self.always: set[str] = set()
        #: The reasoning of the last turn.
        self.thoughts: list[str] = []
        self._console = Console(stderr=True, markup=False, emoji=False, highlight=False)
        self._draws = sys.stdout.isatty() and sys.stderr.isatty()
        self._live: Live | None = None
        self._spinner = Spinner("dots", style="dim")
        self._status = ""
        self._blocks = Blocks()
        self._preview: tuple[str, list[list[Segment]]] = ("", [])
        self._settled = 0.0
        self._thinking_since: float | None = None
        self._is_answering = False

    def approve(self, call: Call) -> bool:
        if call.skill in self.always or not self.present:
            return call.skill in self.always
        self.end_text()
        question = self.present_call(call)
        self.say(f"y: yes   n: no   a: always run {call.skill} in this chat", "dim")
        reply = self.ask(question, "[y/N/a]")
        if reply in ("a", "always"):
            self.always.add(call.skill)
        return reply in YES or call.skill in self.always

    def ask(self, question: str, choices: str) -> str:
        was_live = self._stop()
        reply = super().ask(question, choices)
        if was_live:
            self._start()
        return reply

    def notice(self, text: str) -> None:
        self.end_text()
        self._console.print(Text(printable(text)), soft_wrap=True)

    def progress(self, label: str, done: int, total: int) -> None:
        if self._live and done < total:
            self._status = f"{label}: {100 * done // total}% of {total / 1e6:,.0f} MB"
        elif self._live:
            self._status = "Getting the model ready"
        else:
            super().progress(label, done, total)

    def say(self, text: str | Text, style: str = "") -> None:
        """Axiom's own words. They may quote others', so only the first row starts at the margin."""
        self.end_text()
        line = Text(printable(text), style) if isinstance(text, str) else text
        if self._console.is_terminal:
            line = Text("\n  ").join(line.wrap(self._console, max(self._console.width - 3, 2)))
        self._console.print(line, soft_wrap=True)

    @contextmanager
    def working(self, status: str) -> Iterator[None]:
        """Show that something is under way, and keep what is typed meanwhile off the screen."""
        self._status = status
        with unechoed() if self.present else nullcontext():
            self._start()
            try:
                yield
            finally:
                try:
                    self.end_text()
                finally:
                    self._stop()

    def show(self, event: Delta | Started | Finished) -> None:
        if isinstance(event, Started):
            self.end_text()
            self._status = f"Running {event.call.skill}"
        elif isinstance(event, Finished):
            self._outcome(event.outcome)
            self._status = "Waiting for the model"
        elif event.kind == "reasoning":
            self._thinking_since = self._thinking_since or time.monotonic()
            self._status = "Thinking"
            self.thoughts.append(event.text)
        else:
            self.write(event.text)

    def write(self, text: str) -> None:
        """More of the answer."""
        text = printable(text.removesuffix("\r"))  # Its line feed may be in the next piece.
        if not self._is_answering:
            text = text.lstrip("\n")
            if not text:
                return
            self.end_text()
        self._is_answering, self._status = True, ""
        if not self._draws:
            print(text, end="", flush=True)
            return
        eager = time.monotonic() - self._settled > FRAME_SECONDS
        for piece, ends_block in self._blocks.add(text, eager=eager):
            self._draw(piece, gap=ends_block)
        if eager:
            self._settled = time.monotonic()

    def end_text(self) -> None:
        """Finish the answer or the reasoning that is under way, before anything else is shown."""
        if self._is_answering:
            self._is_answering = False
            if self._draws:
                rest, self._blocks = self._blocks.unfinished, Blocks()
                self._draw(rest, gap=False)
            else:
                print(flush=True)
        if since := self._thinking_since:
            self._thinking_since = None
            self.say(f"Thought for {_duration(time.monotonic() - since)} (/thoughts shows it)", "dim")

    def _outcome(self, outcome: Outcome) -> None:
        mark, colour = _MARKS[outcome.status]
        call = _clipped(describe(Call(outcome.skill, outcome.args)), MAX_CALL)
        took = f" in {_duration(outcome.seconds)}" if outcome.seconds else ""
        self.say(Text.assemble((mark, colour), f" {call} ", (f"{outcome.status}{took}", "dim")))
        details = [f"{change.kind} {one_line(change.path)}" for change in outcome.changed[:MAX_CHANGES]]
        if len(outcome.changed) > MAX_CHANGES:
            details.append(f"and {len(outcome.changed) - MAX_CHANGES:,} more")
        if outcome.status == "denied":
            details += [] if self.present else [outcome.hint or ""]
        elif outcome.reason:
            details.append(_clipped(outcome.reason, MAX_REASON))
        if details:
            self.notice(barred("", "\n".join(details)))

    def _draw(self, source: str, gap: bool) -> None:
        drawn = [segment for row in rows(self._console, source) for segment in row]
        self._console.print(Segments(drawn + [Segment.line()] * gap), end="")

    def _frame(self) -> RenderableType:
        """The part of the screen that is redrawn, by rich's own thread. It must never outgrow the screen."""
        source, preview = self._blocks.unfinished, self._preview
        if preview[0] != source:
            preview = self._preview = (source, rows(self._console, source))
        visible = preview[1][-max(self._console.height - 3, 1) :]
        status = Text(one_line(self._status)[: max(self._console.width - 3, 0)], "dim")
        self._spinner.update(text=status)
        return Group(Segments(segment for row in visible for segment in row), self._spinner)

    def _start(self) -> None:
        if self._draws and not self._console.is_dumb_terminal:
            self._live = Live(
                console=self._console,
                get_renderable=self._frame,
                refresh_per_second=1 / FRAME_SECONDS,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._live.start(refresh=True)

    def _stop(self) -> bool:
        live, self._live = self._live, None
        if live:
            live.stop()
        return live is not None


def _clipped(text: str, size: int) -> str:
    return text if len(text) <= size else f"{text[:size]}… ({len(text) - size:,} more characters)"


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
