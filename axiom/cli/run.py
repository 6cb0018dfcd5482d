"""`axiom --run AGENT`."""

from contextlib import closing
from functools import partial

import click

from axiom.agents.load import load
from axiom.cli import options
from axiom.cli.chat.chat import Chat
from axiom.cli.chat.view import View
from axiom.models.connect import connect


@click.command()
@click.argument("agent")
@options.session
@options.allow
@options.yes
@options.trust
@options.grant
@options.model
@options.base_url
@options.cwd
@options.unconfined
def command(
    agent: str,
    session: str | None,
    allow: tuple[str, ...],
    yes: bool,
    trust: bool,
    grant: tuple[str, ...],
    model: str | None,
    base_url: str | None,
    cwd: str | None,
    unconfined: bool,
) -> int:
    """Chat with AGENT, from where the last chat stopped. In the chat, 'help' lists its commands."""
    view = View()
    chat = Chat(
        view,
        load=partial(load, trust=trust, grant=grant, unconfined=unconfined, user=view),
        connect=partial(connect, chosen=model, base_url=base_url, user=view, download=yes),
        allow=allow,
        yes=yes,
        ref=agent,
        cwd=cwd,
        session=session,
    )
    with closing(chat):
        return chat.run()
