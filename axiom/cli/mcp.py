"""`axiom --mcp`."""

import signal
from contextlib import ExitStack
from importlib.util import find_spec

import click

from axiom.cli import options
from axiom.errors import AxiomError
from axiom.user import NOBODY


@click.command()
@click.argument("agent", required=False)
@options.allow
@click.option("--yes", is_flag=True, help="Approve every call.")
@options.trust
@options.cwd
@options.grant
@options.unconfined
def command(
    agent: str | None,
    allow: tuple[str, ...],
    yes: bool,
    trust: bool,
    cwd: str | None,
    grant: tuple[str, ...],
    unconfined: bool,
) -> None:
    """Serve AGENT's skills, or else the installed tools, to an MCP client on stdin and stdout."""
    if find_spec("mcp") is None:
        raise AxiomError(
            "Serving MCP needs an extra. Run ./install again, or pip install 'axiom-agents[mcp]'."
        )
    from axiom.agents.load import load
    from axiom.calls.skills import Skills, approver
    from axiom.cli.terminal import TerminalUser, describe
    from axiom.library.installed import Installed
    from axiom.mcp.exchange import ClientUser
    from axiom.mcp.offers import AgentOffer, InstalledOffer, Offer

    terminal = TerminalUser()
    user = ClientUser(terminal)
    offer: Offer
    with ExitStack() as stack:
        if agent is None:
            installed = stack.enter_context(Installed(cwd=cwd, grant=grant, unconfined=unconfined, user=user))
            options.check_allowed(allow, installed.known, "no such tool is installed")
            name, offer = "axiom", InstalledOffer(installed)
        else:
            loaded = load(agent, trust=trust, grant=grant, unconfined=unconfined, user=terminal)
            options.check_allowed(allow, loaded.manifest.skills, f"{agent} has no such skill")
            skills = stack.enter_context(Skills(loaded, cwd=cwd, user=user))
            for error in skills.broken.values():
                terminal.notice(str(error))
            skills.warm()
            name, offer = loaded.name, AgentOffer(skills)
        # Last, so that tools are described during the second that the SDK takes to load.
        from axiom.mcp.server import serve

        # The SDK's reader cannot be interrupted until a line comes. Workers end with this process.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        serve(offer, name, approver(NOBODY, allow, yes), describe)
