"""`axiom --list`."""

import json

import click

from axiom.agents.manage import listing
from axiom.cli import options
from axiom.cli.table import print_table
from axiom.text import one_line


@click.command()
@options.as_json
def command(as_json: bool) -> None:
    """List the stored and built-in agents."""
    agents = listing()
    if as_json:
        print(json.dumps(agents, indent=2))
        return
    rows = [["NAME", "VERSION", "MODEL", "SKILLS"]]
    for agent in agents:
        if "problem" in agent:
            rows.append([agent["name"], "", "", agent["problem"]])
        else:
            skills = f"{len(agent['skills'])}{' (built in)' * agent['builtin']}"
            rows.append(
                [agent["name"], one_line(agent["version"])[:20], one_line(agent["model"])[:60], skills]
            )
    print_table(rows)
