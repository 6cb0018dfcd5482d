"""`axiom --show AGENT`."""

import json

import click

from axiom.agents import manage
from axiom.cli import options


@click.command()
@click.argument("agent")
@options.as_json
def command(agent: str, as_json: bool) -> None:
    """Show an agent's skills, what each may do, and what runs unasked. None of its code runs."""
    print(json.dumps(manage.facts(agent), indent=2) if as_json else manage.describe(agent))
