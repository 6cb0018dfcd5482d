"""What the fixtures give to tests that are written in Python."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
import pytest

from axiom.agents import store
from axiom.agents.sources import MANIFEST_NAMES
from axiom.errors import AxiomError
from axiom.harness.cases import Canned, Case
from axiom.harness.collect import suite_of
from axiom.harness.report import inert
from axiom.harness.scene import Scene, Theatre
from axiom.harness.scripted import Json, ScriptedModel, Step, error
from axiom.library.agent import OpenAgent


class ModelFixture(ScriptedModel):
    """A scripted server whose steps are added during the test."""

    def __init__(self) -> None:
        self._script: deque[Step] = deque()
        super().__init__(self._next, context=32_768)

    def script(self, *steps: Step) -> None:
        self._script.extend(steps)

    def _next(self, request: Json) -> Step:
        if self._script:
            return self._script.popleft()
        return error("The script has run out. Add steps with axiom_model.script(...)", 400)


class AgentFixture(OpenAgent):
    """`services` has what its skills logged, asked, stored and requested."""

    def __init__(self, scene: Scene, model: ModelFixture) -> None:
        super().__init__(scene, model="test-model", base_url=model.url)
        self.services = scene.services
        #: Each call so far, with its output, traceback and attempts.
        self.outcomes = scene.outcomes


class _Marker(msgspec.Struct, forbid_unknown_fields=True):
    env: dict[str, str] = {}
    api: Canned = Canned()


@contextmanager
def open_fixture(item: pytest.Item, workspace: Path, model: ModelFixture) -> Iterator[AgentFixture]:
    # The nearest marker wins, key by key, so a module can name the agent and a test its answers.
    markers = list(item.iter_markers("axiom"))
    keys = {key: value for marker in reversed(markers) for key, value in marker.kwargs.items()}
    try:
        given = msgspec.convert(keys, _Marker)
        suite = suite_of(item.config, _ref(item, next((mark.args[0] for mark in markers if mark.args), None)))
    except msgspec.ValidationError as problem:
        raise pytest.fail.Exception(f"@pytest.mark.axiom: {problem}", pytrace=False) from None
    except AxiomError as problem:
        raise pytest.fail.Exception(inert(str(problem)), pytrace=False) from None
    case = Case(env=given.env, api=given.api)
    with Theatre(suite).scene(case, scripted=True, workspace=str(workspace)) as scene:
        scene.watch = lambda outcome: item.add_report_section("call", "skill", inert(scene.account(outcome)))
        agent = AgentFixture(scene, model)
        with agent:
            yield agent


def _ref(item: pytest.Item, named: str | os.PathLike[str] | None) -> str:
    """A path is relative to the test's file."""
    if isinstance(named, str) and not store.is_path(named):
        return named
    if named is not None:
        return os.path.realpath(item.path.parent / os.path.expanduser(named))
    for folder in item.path.parents:
        if any((folder / name).is_file() for name in MANIFEST_NAMES):
            return os.path.realpath(folder)
    raise AxiomError(
        f"There is no .agent.json beside or above {item.path.name}. "
        'Name the agent with @pytest.mark.axiom("path/to/agent").'
    )
