"""`axiom --lsgmod`."""

import json

import click

from axiom.cli import options
from axiom.cli.table import print_table
from axiom.cli.terminal import TerminalUser
from axiom.models.connect import recommended


@click.command()
@options.base_url
@options.as_json
def command(base_url: str | None, as_json: bool) -> None:
    """List the recommended models, with the size of each download. 'axiom --pull NAME' gets one."""
    models = recommended(base_url, TerminalUser())
    if as_json:
        listed = [{"name": m.name, "megabytes": m.megabytes, "installed": there} for m, there in models]
        print(json.dumps(listed, indent=2))
        return
    rows = [[model.name, model.size, "yes" if there else "no", model.note] for model, there in models]
    print_table([["NAME", "SIZE", "INSTALLED", "NOTE"], *rows])
