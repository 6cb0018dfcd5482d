"""`axiom --remove NAME`."""

import click

from axiom.agents import store, upkeep
from axiom.calls import state
from axiom.cli.terminal import TerminalUser
from axiom.conversation import history
from axiom.errors import AxiomError


@click.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def command(name: str, yes: bool) -> None:
    """Delete a stored agent, with its conversations and state. The folder or ZIP that it came from stays."""
    name, user = store.canonical(name), TerminalUser()
    upkeep.check_removable(name)
    if user.present and not yes and not user.confirm(f"Delete {name!r}, with its conversations and state?"):
        raise AxiomError("Nothing was deleted.")
    # The agent goes last, so that a later one of this name can never inherit its data.
    history.erase(name)
    state.erase(name)
    upkeep.delete(name)
    print(f"Removed {name}.")
