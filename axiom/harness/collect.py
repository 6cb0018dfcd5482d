"""`cases.json` as pytest sees it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec
import pytest

from axiom.errors import AxiomError
from axiom.harness.cases import Case
from axiom.harness.play import Player
from axiom.harness.plugin import NOTES
from axiom.harness.report import inert
from axiom.harness.suite import Options, Suite, open_suite, require_cases, untested
from axiom.user import User

_STACK = pytest.StashKey[ExitStack]()
_SUITES = pytest.StashKey[dict[str, Suite]]()


def stack_of(config: pytest.Config) -> ExitStack:
    """It closes when the run ends."""
    if _STACK not in config.stash:
        config.stash[_STACK] = ExitStack()
        config.add_cleanup(config.stash[_STACK].close)
    return config.stash[_STACK]


def suite_of(config: pytest.Config, ref: str) -> Suite:
    """Each agent is checked and copied once a run."""
    suites = config.stash.setdefault(_SUITES, {})
    if ref not in suites:
        names = ("live", "trust", "record", "model", "base_url", "unconfined")
        options = Options(**{name: config.getoption(f"axiom_{name}") for name in names})
        suites[ref] = stack_of(config).enter_context(open_suite(ref, options, User()))
    return suites[ref]


def isolate(config: pytest.Config) -> None:
    """Under `axiom --test`: collect nothing but the prepared suite, and write reports where the user is."""
    path = Path(config.option.axiom_suite)
    for operand in config.args:
        if operand.partition("::")[0] != path.name:
            raise pytest.UsageError(
                f"{operand!r} is not an option. 'axiom --test' runs one agent's cases; -k picks among them."
            )
    folder = msgspec.json.decode(path.read_bytes(), type=Suite).folder
    for name in ("xmlpath", "log_file"):
        if written := getattr(config.option, name, None):
            setattr(config.option, name, os.path.join(folder, os.path.expanduser(written)))


class CasesFile(pytest.File):
    def collect(self) -> Iterator["CaseItem"]:
        try:
            if self.config.option.axiom_suite:
                suite = msgspec.json.decode(self.path.read_bytes(), type=Suite)
            else:
                suite = suite_of(self.config, str(self.path.parent))
            cases = require_cases(suite.agent)
        except (AxiomError, OSError) as error:
            raise self.CollectError(inert(str(error))) from None
        if names := untested(suite.agent, cases):
            self.config.stash[NOTES].add(
                inert(f"Skills of {suite.agent.name} with no case: {', '.join(names)}")
            )
        player = Player(suite, stack_of(self.config))
        for case in cases:
            # A node's id uses :: between its parts.
            name = inert(case.name.replace("::", ":\\x3a"))
            yield CaseItem.from_parent(self, name=name, case=case, player=player)


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, player: Player, **options: Any) -> None:
        super().__init__(**options)
        self._case = case
        self._player = player
        self.extra_keyword_matches.add(case.skill or "conversation")

    def runtest(self) -> None:
        self._player.play(self._case)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> str:
        known = isinstance(excinfo.value, AxiomError)
        return inert(str(excinfo.value if known else excinfo.getrepr(style="native")))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
