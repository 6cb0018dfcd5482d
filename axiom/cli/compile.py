"""`axiom --compile NAME SOURCE`."""

from typing import Any

import click

from axiom.agents.compiler import Choices, compile_agent
from axiom.cli import options
from axiom.cli.terminal import TerminalUser

extras = click.option(
    "--with", "extras", multiple=True, metavar="PACKAGE", help="Install PACKAGE for this agent (repeatable)."
)


@click.command()
@click.argument("name")
@click.argument("source")
@click.option(
    "--force", is_flag=True, help="Replace an agent of this name. Its conversations and state stay."
)
@options.trust
@options.grant
@extras
@options.unconfined
def command(name: str, source: str, **choices: Any) -> None:
    """Check the ZIP or folder SOURCE and store it as NAME.

    --grant, --with and --unconfined are stored with the agent, until it is compiled again.
    """
    print(compile_agent(name, source, Choices(**choices), TerminalUser()))
