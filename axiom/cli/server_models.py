"""`axiom --list-lms`."""

import json

import click

from axiom.cli import options
from axiom.cli.table import print_table
from axiom.cli.terminal import TerminalUser
from axiom.models.connect import survey

_WORDS = {True: "yes", False: "no", None: "-"}


@click.command()
@options.base_url
@options.as_json
def command(base_url: str | None, as_json: bool) -> None:
    """List the chat models that the server offers. A dash stands for what it does not tell."""
    user = TerminalUser()
    place, offered = survey(base_url, start=True, user=user)
    if as_json:
        fields = ("name", "kind", "loaded", "context", "tools")
        print(json.dumps([{field: getattr(offer, field) for field in fields} for offer in offered], indent=2))
    elif offered:
        rows = [[o.name, _WORDS[o.loaded], str(o.context or "-"), _WORDS[o.tools], o.kind] for o in offered]
        print_table([["NAME", "LOADED", "CONTEXT", "TOOLS", "SERVER"], *rows])
    else:
        user.notice(f"There are no models in {place}. See 'axiom --lsgmod', then 'axiom --pull NAME'.")
