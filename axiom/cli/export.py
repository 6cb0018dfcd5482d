"""`axiom --export AGENT [ZIP]`."""

import click

from axiom.agents import manage
from axiom.text import one_line


@click.command()
@click.argument("agent")
@click.argument("target", metavar="[ZIP]", required=False)
@click.option("--force", is_flag=True, help="Replace the ZIP if it exists.")
def command(agent: str, target: str | None, force: bool) -> None:
    """Write an agent as a ZIP (default: NAME.zip), with no conversations, state or secrets."""
    print(f"Wrote {one_line(manage.export(agent, target, force=force))}.")
    if stored := manage.stored_options(agent):
        print(f"The options that you compiled it with are not in the ZIP: {stored}")
