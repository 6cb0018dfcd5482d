"""`axiom --test AGENT [pytest options]`."""

import os
import signal
from typing import Any

import click

from axiom.cli import options
from axiom.cli.terminal import TerminalUser
from axiom.errors import AxiomError, UsageError


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("agent")
@click.argument("pytest_options", nargs=-1, type=click.UNPROCESSED)
@click.option("--live", is_flag=True, help="Make the grants that the agent declares real. It needs trust.")
@options.trust
@options.grant
@options.unconfined
@click.option(
    "--record", is_flag=True, help="Record the conversations that have no script from the real model."
)
@options.model
@options.base_url
@click.option("--yes", is_flag=True, help="Download the model for --record if it is missing.")
def command(agent: str, pytest_options: tuple[str, ...], model: str | None, **given: Any) -> int:
    """Run the cases in AGENT's cases.json, each in the sandbox and a temporary workspace.

    Options after AGENT go to pytest, such as -k WORD, -x, -v, --junitxml FILE and -n auto.
    """
    from axiom.harness.launch import run_pytest
    from axiom.harness.report import inert
    from axiom.harness.suite import Options, open_suite, require_cases

    if agent.startswith("-"):
        raise UsageError(f"Give the agent before pytest's options: axiom --test AGENT {agent} ...")
    model = model or os.environ.get("AXIOM_MODEL", "").strip() or None
    if model and model.lower().endswith(".gguf") and os.path.isfile(model):
        model = os.path.abspath(model)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with open_suite(agent, Options(model=model, **given), TerminalUser()) as suite:
            require_cases(suite.agent)
            return run_pytest(suite, pytest_options)
    except (AxiomError, OSError) as error:
        raise (UsageError if isinstance(error, UsageError) else AxiomError)(inert(str(error))) from None
