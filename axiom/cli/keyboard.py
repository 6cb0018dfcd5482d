"""Reading the keyboard, so that only keys pressed for a question can answer it."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import Input, create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import Output, create_output
from prompt_toolkit.output.plain_text import PlainTextOutput
from prompt_toolkit.output.vt100 import Vt100_Output
from prompt_toolkit.utils import is_dumb_terminal

#: A question waits for the keyboard to be still this long: more than the gap between a typist's keys.
STILL_SECONDS = 0.4


def screen() -> Output:
    """Prompts go to stderr, so that stdout can be a file."""
    if is_dumb_terminal():
        return PlainTextOutput(sys.stderr)
    output = create_output(sys.stderr)
    if isinstance(output, Vt100_Output):
        # Asking where the cursor is would stall each prompt on a terminal that does not reply.
        output.enable_cpr = False
    return output


def answer(question: str, choices: str) -> str:
    """Ask, and return the reply in lower case. Whatever was typed before, or is pasted, is dropped."""
    keys = KeyBindings()
    keys.add(Keys.BracketedPaste)(lambda event: None)
    with closing(create_input()) as keyboard, keyboard.raw_mode(), create_app_session(keyboard, screen()):
        _drain(keyboard)
        # Nothing else is ever drawn in reverse video.
        message = [("bold", f"{question} "), ("reverse", choices), ("", " ")]
        session: PromptSession[str] = PromptSession(key_bindings=keys)
        try:
            return session.prompt(list(message)).strip().lower()
        except EOFError:
            return ""


def _drain(keyboard: Input) -> None:
    clear_typeahead(keyboard)
    last = time.monotonic()
    while time.monotonic() - last < STILL_SECONDS and not keyboard.closed:
        pressed = keyboard.read_keys()
        if any(press.key == Keys.ControlC for press in pressed):
            raise KeyboardInterrupt
        if pressed:
            last = time.monotonic()
        else:
            time.sleep(0.01)
    keyboard.flush_keys()


@contextmanager
def unechoed() -> Iterator[None]:
    """Keep keys typed meanwhile off the screen, and a paste in one piece, for the next prompt."""
    if sys.platform == "win32":  # A console echoes only while it is being read.
        yield
    else:
        import termios

        output, before = screen(), termios.tcgetattr(sys.stdin)
        during = list(before)
        during[3] &= ~(termios.ECHO | termios.ICANON)
        termios.tcsetattr(sys.stdin, termios.TCSANOW, during)
        output.enable_bracketed_paste()
        output.flush()
        try:
            yield
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSANOW, before)
            output.disable_bracketed_paste()
            output.flush()
