"""All the installed tools at once. Each package is described on its own thread, so none holds up another."""

import os
import threading
import time
from collections.abc import Iterable

from axiom.agents import providers
from axiom.agents.agent import Agent
from axiom.agents.providers import Published
from axiom.agents.tools import provider_agent
from axiom.calls.skills import Skills
from axiom.errors import AxiomError
from axiom.user import NOBODY, User


class Installed:
    """Creating it does not wait."""

    def __init__(
        self,
        *,
        cwd: str | os.PathLike[str] | None = None,
        grant: Iterable[str] = (),
        unconfined: bool = False,
        user: User = NOBODY,
    ) -> None:
        self.known = providers.catalogue()
        self._cwd = cwd
        self._user = user
        self._opened: dict[str, Skills | AxiomError] = {}
        self._threads: dict[str, threading.Thread] = {}
        packages: dict[str, list[Published]] = {}
        for tool, *_ in self.known.values():
            packages.setdefault(tool.package, []).append(tool)
        grants = list(grant)
        for package, tools in packages.items():
            agent = provider_agent(tools, grant=grants, unconfined=unconfined)
            self._threads[package] = threading.Thread(target=self._open, args=[agent], daemon=True)
            self._threads[package].start()

    def skills(self, name: str) -> Skills:
        """What holds this tool, once its package is described. Raises `AxiomError` if it cannot run."""
        package = providers.find(name, self.known).package
        self._threads[package].join()
        opened = self._opened[package]
        if isinstance(opened, AxiomError):
            raise AxiomError(str(opened))
        opened.require(name)
        return opened

    def ready(self, deadline: float | None = None) -> dict[str, Skills]:
        """The tools that can run. Packages still loading at `deadline`, by `time.monotonic`, are left out."""
        return {name: each for name, each in self._all(deadline).items() if isinstance(each, Skills)}

    def problems(self) -> dict[str, str]:
        """Why each of the others cannot."""
        return {name: each for name, each in self._all(None).items() if isinstance(each, str)}

    def close(self) -> None:
        for opened in list(self._opened.values()):
            if isinstance(opened, Skills):
                opened.close()

    def __enter__(self) -> "Installed":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _open(self, agent: Agent) -> None:
        try:
            self._opened[agent.name] = Skills(agent, cwd=self._cwd, user=self._user)
        except (AxiomError, OSError) as error:
            self._opened[agent.name] = AxiomError(str(error))

    def _all(self, deadline: float | None) -> dict[str, Skills | str]:
        for thread in self._threads.values():
            thread.join(None if deadline is None else deadline - time.monotonic())
        found: dict[str, Skills | str] = {}
        for name, (tool, *_) in self.known.items():
            try:
                if tool.package in self._opened:
                    found[name] = self.skills(name)
            except AxiomError as error:
                found[name] = str(error)
        return found
