"""The pytest plugin. Every project's pytest loads it, so it imports nothing of Axiom until that is used."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from axiom.harness.authors import AgentFixture, ModelFixture

#: Lines for the end of the report.
NOTES = pytest.StashKey[set[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("axiom", "Axiom agents").addoption
    add("--axiom-live", action="store_true", help="Make the grants that agents declare real.")
    add("--axiom-trust", action="store_true", help="Accept those grants.")
    add("--axiom-unconfined", action="store_true", help="Run skills without the sandbox.")
    add("--axiom-record", action="store_true", help="Record conversations from the real model.")
    add("--axiom-model", metavar="NAME_OR_GGUF", help="Record from this model.")
    add("--axiom-base-url", metavar="URL", help="Record from this OpenAI-compatible server.")
    # The file in which `axiom --test` hands over the agent that it has checked.
    add("--axiom-suite", help=argparse.SUPPRESS)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "axiom(agent, env, api): what the axiom_agent fixture opens, and is given"
    )
    config.stash[NOTES] = set()
    if config.option.axiom_suite:
        from axiom.harness.collect import isolate

        isolate(config)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    # Other projects have files named cases.json, and agent.json too, so only our own name for it counts.
    if file_path.name == "cases.json" and (
        parent.config.option.axiom_suite or file_path.with_name(".agent.json").is_file()
    ):
        from axiom.harness.collect import CasesFile

        return CasesFile.from_parent(parent, path=file_path)
    return None


def pytest_collection_finish(session: pytest.Session) -> None:
    # Under pytest-xdist, the process that reports does not collect.
    if (output := getattr(session.config, "workeroutput", None)) is not None:
        output["axiom"] = sorted(session.config.stash[NOTES])


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    node.config.stash[NOTES].update(getattr(node, "workeroutput", {}).get("axiom", ()))


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for note in sorted(config.stash[NOTES]):
        terminalreporter.write_line(note, yellow=True)


@pytest.fixture
def axiom_workspace(tmp_path: Path) -> Path:
    """The empty folder that the skills of `axiom_agent` work in."""
    path = tmp_path.resolve() / "axiom-workspace"
    path.mkdir()
    return path


@pytest.fixture
def axiom_model() -> Iterator[ModelFixture]:
    """The model that `axiom_agent` talks to. Give it replies with `.script(...)`; it keeps `.requests`."""
    from axiom.harness.authors import ModelFixture

    with ModelFixture() as model:
        yield model


@pytest.fixture
def axiom_agent(
    request: pytest.FixtureRequest, axiom_workspace: Path, axiom_model: ModelFixture
) -> Iterator[AgentFixture]:
    """The agent that the test lies in or names with `@pytest.mark.axiom`, granted what a case would be."""
    from axiom.harness.authors import open_fixture

    with open_fixture(request.node, axiom_workspace, axiom_model) as agent:
        yield agent
