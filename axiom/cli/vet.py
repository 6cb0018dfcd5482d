"""`axiom --vet SOURCE...`."""

from contextlib import closing

import click

from axiom.cli import options
from axiom.errors import UsageError
from axiom.harness.vet import formats, table
from axiom.harness.vet.examine import TIMEOUT, vet
from axiom.harness.vet.verdicts import exit_code


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@options.as_json
@click.option("--sarif", is_flag=True, help="Print SARIF 2.1.0.")
@click.option("--with-deps", is_flag=True, help="Install each agent's dependencies into a throwaway folder.")
@click.option(
    "--timeout",
    type=click.IntRange(1, 86_400),
    default=TIMEOUT,
    metavar="SECONDS",
    help=f"The time for all the calls of one source (default: {TIMEOUT}).",
)
def command(sources: tuple[str, ...], as_json: bool, sarif: bool, with_deps: bool, timeout: int) -> int:
    """Run agents' skills on decoys, and report what they attempt. SOURCE is a folder, ZIP or stored name.

    The exit code is 0 for no findings, 1 for findings, and 2 if something could not be examined.
    """
    if as_json and sarif:
        raise UsageError("Choose one of --json and --sarif.")
    reports = []
    with closing(vet(sources, with_deps=with_deps, timeout=timeout)) as vetting:
        for report in vetting:
            reports.append(report)
            if not (as_json or sarif):
                print(table.describe(report), flush=True)
    print((formats.as_json if as_json else formats.as_sarif if sarif else table.summary)(reports))
    return exit_code(reports)
