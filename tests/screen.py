"""The command in a real pseudo-terminal, and what a person would see of it."""

import contextlib
import os

import pexpect
import pyte

from tests.helpers import AXIOM, eventually


class Screen:
    def __init__(self, *args, env=None, rows=60, columns=80):
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        inherited.pop("NO_COLOR", None)
        self.child = pexpect.spawn(
            AXIOM,
            [str(arg) for arg in args],
            env={**inherited, "TERM": "xterm-256color", **(env or {})},
            dimensions=(rows, columns),
            encoding="utf-8",
        )
        self.child.delaybeforesend = None
        self.cells = pyte.Screen(columns, rows)
        self._stream = pyte.Stream(self.cells)
        #: All that was written, escape codes included.
        self.raw = ""

    @property
    def rows(self):
        with contextlib.suppress(pexpect.TIMEOUT, pexpect.EOF):
            while True:
                data = self.child.read_nonblocking(65536, 0)
                self.raw += data
                self._stream.feed(data)
        return "\n".join(row.rstrip() for row in self.cells.display).rstrip().split("\n")

    @property
    def text(self):
        return "\n".join(self.rows)

    def wait(self, condition):
        try:
            eventually(condition)
        except AssertionError:
            raise AssertionError(f"The screen stayed at:\n{self.text}") from None

    def sees(self, text):
        self.wait(lambda: text in self.text)

    def prompted(self, ending=">"):
        """Wait until the last row is a prompt with this ending."""
        self.wait(lambda: self.rows[-1].endswith(ending) and not self.rows[-1].startswith(" "))

    def enter(self, text, at=">"):
        """Type a line at a prompt, and wait until the prompt has taken it."""
        self.prompted(at)
        seen = len(self.raw)
        self.child.send(text + "\r")
        self.wait(lambda: self.rows and "\x1b[?2004l" in self.raw[seen:])

    def exit_code(self):
        self.wait(lambda: self.rows and not self.child.isalive())
        return self.child.exitstatus

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.child.close(force=True)
