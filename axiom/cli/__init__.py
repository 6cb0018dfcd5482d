"""The `axiom` command. The first word picks one module, and only that module is imported."""

import gc
import io
import sys
from importlib import import_module

from axiom.cli.verbs import VERBS
from axiom.errors import AxiomError, UsageError


def main() -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        # Pipes carry UTF-8 whatever the code page is.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    # Most of a command's objects are modules' and last until it ends, so looking for garbage among them,
    # while importing and again on leaving, only costs time.
    gc.set_threshold(100_000)
    code = run_words(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


def run_words(words: list[str]) -> int:
    """Run one command line and return its exit code."""
    try:
        return _dispatch(*words)
    except (AxiomError, OSError) as error:
        from axiom.text import printable

        if not isinstance(error, BrokenPipeError):
            print(f"axiom: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130


def _dispatch(word: str = "--help", *args: str) -> int:
    """A verb's module has `main(args)`, or a click `command`. Either returns the exit code, or None for 0."""
    if not word.startswith("-"):
        import runner

        # The sandbox starts while the rest is imported.
        runner.prepare()
        return import_module("axiom.cli.tool").main([word, *args]) or 0
    verb = next((verb for verb in VERBS if word in verb.flags), None)
    if verb is None:
        from axiom.text import did_you_mean

        hint = did_you_mean(word, (flag for verb in VERBS for flag in verb.flags))
        raise UsageError(f"There is no command {word!r}.{hint} 'axiom --help' lists them.")
    module = import_module(f"axiom.cli.{verb.module}")
    if hasattr(module, "main"):
        return module.main(list(args)) or 0
    from axiom.cli.options import invoke

    return invoke(module.command, verb.flags[0], list(args))
