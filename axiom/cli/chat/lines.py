"""Where the user's messages come from: an edited line at a terminal, else each line of stdin."""

import sys
from collections.abc import Iterable

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings

from axiom.cli.keyboard import screen

MAX_RECALLED = 1000


class Lines:
    def __init__(self, is_terminal: bool, earlier: list[str], commands: Iterable[str]) -> None:
        """The up arrow recalls `earlier`. There is no history file, so `forget` leaves nothing behind."""
        self._editor: PromptSession[str] | None = None
        if is_terminal:
            keys = KeyBindings()
            keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
            with create_app_session(output=screen()):
                self._editor = PromptSession(
                    [("bold ansicyan", "> ")],
                    history=InMemoryHistory(earlier[-MAX_RECALLED:]),
                    completer=WordCompleter([f"/{name}" for name in commands], sentence=True),
                    complete_while_typing=False,
                    reserve_space_for_menu=0,
                    key_bindings=keys,
                )

    def read(self) -> str:
        """The next message. Raises EOFError when there are no more."""
        if self._editor:
            with create_app_session(output=self._editor.output):
                return self._editor.prompt().strip()
        if line := sys.stdin.readline():
            # Windows programs start what they write with a byte-order mark.
            return line.removeprefix("\ufeff").strip()
        raise EOFError
