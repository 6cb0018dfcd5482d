"""From a folder or ZIP to an agent that the user has agreed to run."""

import atexit
from contextlib import ExitStack

import msgspec

from axiom.agents.agent import Agent
from axiom.agents.draft import open_draft
from axiom.agents.manifest import Permissions
from axiom.agents.trust import needs_trust, requests
from axiom.errors import AxiomError
from axiom.user import User


def open_uncompiled(path: str, *, trust: bool, grants: Permissions, unconfined: bool, user: User) -> Agent:
    """An agent whose snapshot lasts as long as this process, and whose trust is not remembered."""
    with ExitStack() as stack:
        agent = stack.enter_context(open_draft(path)).agent
        if needs_trust(agent.manifest) and not trust:
            raise AxiomError(f"{agent.name!r} asks for {requests(agent.manifest)}. Pass --trust.")
        atexit.register(stack.pop_all().close)
    return msgspec.structs.replace(agent, grants=grants, unconfined=unconfined)
