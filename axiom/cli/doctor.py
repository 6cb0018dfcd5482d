"""`axiom --doctor`."""

from collections.abc import Callable
from functools import partial

import click

from axiom.calls.sandbox import check_sandbox
from axiom.cli import options
from axiom.cli.terminal import TerminalUser
from axiom.errors import AxiomError
from axiom.models.checks import check_model, check_server
from axiom.text import one_line


@click.command()
@options.model
@options.base_url
def command(model: str | None, base_url: str | None) -> int:
    """Check the server, have a model answer, and try the sandbox. No model is downloaded."""
    user = TerminalUser()
    user.present = False
    checks: dict[str, Callable[[], list[tuple[bool, str]]]] = {
        "Server": partial(check_server, base_url, user),
        "Model": partial(check_model, model, base_url, user),
        "Sandbox": check_sandbox,
    }
    failed = False
    for title, check in checks.items():
        try:
            results = check()
        except (AxiomError, OSError) as error:
            results = [(False, str(error))]
        print(title)
        for holds, text in results:
            print(f"  {'ok  ' if holds else 'FAIL'}  {one_line(text)}", flush=True)
            failed |= not holds
    return int(failed)
