"""`open_agent`: an agent in a Python program."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from axiom.agents.load import load
from axiom.calls.skills import Approve, Skills, direct
from axiom.contracts import ToolResult
from axiom.errors import AxiomError
from axiom.user import NOBODY, User

if TYPE_CHECKING:
    from axiom.conversation.events import Answer, OnEvent
    from axiom.conversation.loop import Conversation
    from axiom.models.client import Model


class OpenAgent:
    """Safe to use from threads. The model is first contacted by `ask`, so `call` works without one."""

    def __init__(
        self,
        skills: Skills,
        *,
        model: str | None = None,
        base_url: str | None = None,
        session: str | None = None,
        download: bool = False,
        user: User = NOBODY,
    ) -> None:
        self.skills = skills
        self._chosen = model
        self._base_url = base_url
        self._session = session
        self._download = download
        self._user = user
        self._model: Model | None = None
        self._conversation: Conversation | None = None
        self._closed = False
        self._connecting = threading.Lock()
        self._talking = threading.RLock()

    def call(self, name: str, args: dict[str, Any] | None = None, *, fresh: bool = False) -> ToolResult:
        """Run one skill, which needs no approval. With `fresh` it runs in a new worker."""
        self._require_open()
        return self.skills.call(name, {} if args is None else args, approve=direct, fresh=fresh).result()

    def ask(
        self,
        prompt: str,
        *,
        approve: Approve | None = None,
        schema: dict[str, Any] | None = None,
        on_event: OnEvent | None = None,
    ) -> Answer:
        """One turn. Without `approve`, calls that are not on the safe list are denied.

        Turns are independent, unless the agent was opened with a `session`. Raises `AxiomError` if the turn
        cannot begin; a turn that goes wrong gives a failed answer, with the calls that it made.
        """
        self._require_open()
        # The sandbox starts while the HTTP client is imported.
        self.skills.warm()
        from axiom.conversation.loop import Conversation, check_request

        check_request(prompt, schema)
        approve = approve or self._user.approve
        if self._session is None:
            conversation = Conversation(self.skills, self._connected(), user=self._user)
            return conversation.ask(prompt, approve=approve, schema=schema, on_event=on_event)
        with self._talking:
            if self._conversation is None:
                from axiom.conversation.history import open_session

                transcript = open_session(self.skills.agent.key, self._session)
                self._conversation = Conversation(self.skills, self._connected(), transcript, user=self._user)
            return self._conversation.ask(prompt, approve=approve, schema=schema, on_event=on_event)

    def close(self) -> None:
        """End the workers and the connection to the model."""
        self._closed = True
        self.skills.close()
        if self._model is not None:
            self._model.close()

    def __enter__(self) -> OpenAgent:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _require_open(self) -> None:
        if self._closed:
            raise AxiomError(f"The agent {self.skills.agent.name} is closed. Open it again.")

    def _connected(self) -> Model:
        with self._connecting:
            if self._model is None:
                from axiom.models.connect import connect

                self._model = connect(
                    self.skills.agent.manifest.model.name,
                    chosen=self._chosen,
                    base_url=self._base_url,
                    user=self._user,
                    download=self._download,
                )
            return self._model


def open_agent(
    ref: str | os.PathLike[str],
    *,
    cwd: str | os.PathLike[str] | None = None,
    trust: bool = False,
    grant: str | Iterable[str] = (),
    model: str | os.PathLike[str] | None = None,
    base_url: str | None = None,
    unconfined: bool = False,
    session: str | None = None,
    download: bool = False,
    user: User = NOBODY,
) -> OpenAgent:
    """Open a stored agent by its name, or a folder or ZIP by its path. The options are the command line's.

    Where the command line would ask whether to trust an agent or download a model, this raises `AxiomError`
    unless `trust` or `download` is set.
    """
    agent = load(
        ref if isinstance(ref, str) else os.path.abspath(ref),
        trust=trust,
        grant=[grant] if isinstance(grant, str) else grant,
        unconfined=unconfined,
        user=user,
    )
    return OpenAgent(
        Skills(agent, cwd=cwd, user=user),
        model=None if model is None else os.fspath(model),
        base_url=base_url,
        session=session,
        download=download,
        user=user,
    )
