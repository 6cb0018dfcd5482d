"""`axiom --undo`."""

import click

from axiom.calls.undo import undo
from axiom.cli import options
from axiom.text import one_line


@click.command()
@options.cwd
def command(cwd: str | None) -> None:
    """Put back the files that the last changing skill call in this workspace changed.

    A file that has changed again since is left alone. Run it again to undo the call before.
    """
    for line in undo(cwd or "."):
        print(one_line(line))
