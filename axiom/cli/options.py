"""Options that several verbs share, and running a click command under Axiom's exit codes."""

from collections.abc import Collection, Iterable

import click

from axiom.errors import UsageError
from axiom.text import did_you_mean

allow = click.option("--allow", multiple=True, metavar="SKILL", help="Approve calls to SKILL (repeatable).")
yes = click.option("--yes", is_flag=True, help="Approve every call, and any model download.")
trust = click.option("--trust", is_flag=True, help="Accept the permissions that the agent asks for.")
session = click.option("--session", metavar="NAME", help="Continue the conversation of this name.")
model = click.option("--model", metavar="NAME_OR_GGUF", help="Use this model instead of the agent's.")
base_url = click.option("--base-url", metavar="URL", help="Use this OpenAI-compatible server.")
cwd = click.option(
    "--cwd",
    type=click.Path(exists=True, file_okay=False),
    metavar="DIR",
    help="The workspace (default: the current folder).",
)
unconfined = click.option("--unconfined", is_flag=True, help="Run skills without the sandbox.")
grant = click.option(
    "--grant",
    multiple=True,
    metavar="GRANT",
    help="Allow read=PATH, write=PATH, network[=HOST], env=NAME or subprocess (repeatable).",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def check_allowed(allowed: Iterable[str], known: Collection[str], problem: str) -> None:
    """A misspelt --allow would otherwise show only as a denied call."""
    for name in allowed:
        if name not in known:
            hint = did_you_mean(name, known) or f" There are: {', '.join(known) or 'none'}."
            raise UsageError(f"--allow names {name!r}, but {problem}.{hint}")


def invoke(command: click.Command, name: str, args: list[str]) -> int:
    """Run `command` and return its exit code. Bad usage raises `UsageError`."""
    try:
        return command.main(args, f"axiom {name}", standalone_mode=False) or 0
    except click.ClickException as error:
        raise UsageError(f"{error.format_message()} See 'axiom {name} --help'.") from None
    except click.Abort:
        raise KeyboardInterrupt from None
