"""`axiom --pull`."""

import click

from axiom.cli.terminal import TerminalUser
from axiom.models.local import pull
from axiom.text import one_line


@click.command()
@click.argument("model")
def command(model: str) -> None:
    """Download MODEL: through LM Studio where that is installed, else for the embedded engine.

    'auto' is the first recommended model that can be had. A download that was stopped continues.
    """
    print(one_line(pull(model.strip(), TerminalUser())))
