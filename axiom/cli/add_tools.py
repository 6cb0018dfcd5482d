"""`axiom --add-tools`."""

import click

from axiom.errors import AxiomError
from axiom.text import printable


@click.command()
@click.argument("packages", metavar="PACKAGE...", nargs=-1, required=True)
@click.option("--editable", "-e", is_flag=True, help="Use a project folder in place, so that edits apply.")
def command(packages: tuple[str, ...], editable: bool) -> None:
    """Install a package that provides tools. PACKAGE is a name on PyPI, or the path of a wheel or project."""
    from axiom.agents import providers
    from axiom.agents.add_tools import add_tools

    added = add_tools(packages, editable=editable)
    if not added:
        raise AxiomError(
            f"Installed {', '.join(packages)}, but it publishes no tools. "
            "A provider lists them in the entry-point group axm.tools."
        )
    for package, names in added.items():
        print(printable(f"{package} provides: {', '.join(names)}"))
    known = providers.catalogue()
    for name in (name for names in added.values() for name in names):
        providers.find(name, known)
