"""`axiom --ask`. Stdout gets exactly one JSON object, whatever goes wrong."""

import contextlib
import json
import signal
import sys
from typing import Any, TextIO

import click

from axiom.cli import options
from axiom.errors import AxiomError, UsageError
from axiom.text import is_option

MAX_INPUT = 16 * 2**20


def main(args: list[str]) -> int:
    # What the command has to report so far. The calls that ran are reported even if it is interrupted.
    report: dict[str, Any] = {}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        command = _command(report)
        # A prompt may start with a dash. Only then does click lose its hints for misspelt options.
        dashed = any(word[:1] == "-" and word != "-" and not is_option(word) for word in args)
        command.ignore_unknown_options = dashed
        options.invoke(command, "--ask", args)
        code = int(report.get("status") == "failed")
    except (Exception, KeyboardInterrupt) as error:
        code = 130 if isinstance(error, KeyboardInterrupt) else 2 if isinstance(error, UsageError) else 1
        if "status" in report:
            # Only the clearing up failed.
            code = int(report["status"] == "failed")
        else:
            report = {"status": "failed", "reason": _reason(error), **report}
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    if report:
        print(json.dumps(report), flush=True)
    return code


def _command(report: dict[str, Any]) -> click.Command:
    @click.command()
    @click.argument("agent")
    @click.argument("prompt")
    @click.option("--schema", metavar="FILE", help="Add the answer as `data` that fits this JSON Schema.")
    @options.session
    @options.allow
    @options.yes
    @options.trust
    @options.model
    @options.base_url
    @options.cwd
    @options.grant
    @options.unconfined
    def command(**given: Any) -> None:
        """Ask AGENT once and print one JSON object. With PROMPT '-' the prompt is read from stdin."""
        with contextlib.redirect_stdout(sys.stderr):
            _ask(report, **given)

    return command


def _ask(
    report: dict[str, Any],
    agent: str,
    prompt: str,
    schema: str | None,
    allow: tuple[str, ...],
    yes: bool,
    **settings: Any,
) -> None:
    from axiom.calls.skills import approver
    from axiom.cli.terminal import TerminalUser
    from axiom.conversation.events import Event, Finished
    from axiom.library.agent import open_agent

    user = TerminalUser()

    def watch(event: Event) -> None:
        if isinstance(event, Finished):
            report.setdefault("calls", []).append(event.outcome.summary())
            if event.outcome.status == "denied" and not user.present:
                user.notice(f"{event.outcome.skill} needs approval. {event.outcome.hint}")

    if prompt == "-":
        prompt = _text(sys.stdin, "The prompt on stdin") if sys.stdin else ""
    shape = None if schema is None else _schema(schema)
    with open_agent(agent, download=yes, user=user, **settings) as opened:
        options.check_allowed(allow, opened.skills.agent.manifest.skills, f"{agent} has no such skill")
        answer = opened.ask(prompt, approve=approver(user, allow, yes), schema=shape, on_event=watch)
        report.clear()
        report.update(answer.summary(with_data=schema is not None))


def _text(stream: TextIO, what: str) -> str:
    data = stream.buffer.read(MAX_INPUT + 1)
    if len(data) > MAX_INPUT:
        raise UsageError(f"{what} is larger than {MAX_INPUT >> 20} MB. Shorten it.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UsageError(f"{what} is not UTF-8 text. Save or send it as UTF-8.")
    return text.replace("\r\n", "\n")


def _schema(path: str) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            schema = json.loads(file.read(MAX_INPUT))
    except OSError as error:
        raise UsageError(f"Cannot read the schema {path}: {error.strerror}. Name a JSON file.") from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The schema {path} is not valid JSON: {error}. Correct it.") from None
    if not isinstance(schema, dict):
        raise UsageError(f'The schema {path} must hold a JSON object, such as {{"type": "object"}}.')
    return schema


def _reason(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted before the answer came."
    if isinstance(error, AxiomError | OSError):
        return str(error)
    return f"Axiom itself failed ({type(error).__name__}: {error}). 'axiom --doctor' checks the setup."
