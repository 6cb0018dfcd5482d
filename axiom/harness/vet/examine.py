"""Vetting sources, several at once."""

import os
import sys
import tempfile
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from msgspec.structs import replace

from axiom.agents.agent import Agent
from axiom.agents.load import inspect
from axiom.errors import AxiomError
from axiom.harness.cases import Case, read_cases
from axiom.harness.vet.skill import Examination
from axiom.harness.vet.static import Reading
from axiom.harness.vet.verdicts import SourceReport

#: Seconds for the calls of one source.
TIMEOUT = 300

_NO_OBSERVER = "Attempts can be observed only on Linux, so no code was run."


def vet(
    sources: Sequence[str], *, with_deps: bool = False, timeout: float = TIMEOUT
) -> Generator[SourceReport, None, None]:
    """A report for each source, in their order. What is wrong with one source is in its report."""
    cancels = [threading.Event() for _ in sources]
    # Timeouts go by the clock, so each worker should have a core.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    pool = ThreadPoolExecutor(min(cores or 1, 8))
    try:
        jobs = zip(sources, cancels, strict=True)
        yield from pool.map(lambda job: _vet_source(job[0], with_deps, timeout, job[1]), jobs)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for cancel in cancels:
            cancel.set()
        pool.shutdown()


def _vet_source(source: str, with_deps: bool, timeout: float, cancel: threading.Event) -> SourceReport:
    try:
        with ExitStack() as stack:
            agent = stack.enter_context(inspect(source))
            report = SourceReport(source, "no findings", agent=agent.manifest.name)
            cases: list[Case] = []
            try:
                if with_deps and can_observe() and agent.manifest.dependencies and not agent.dependencies:
                    agent = _with_dependencies(agent, stack.enter_context(tempfile.TemporaryDirectory()))
                cases = read_cases(agent)
            except AxiomError as error:
                report.reason = str(error)
            timer = threading.Timer(timeout, cancel.set)
            timer.start()
            stack.callback(timer.cancel)
            _examine(agent, cases, report, cancel)
            return report
    except (AxiomError, OSError) as error:
        return SourceReport(source, "not examined", str(error))
    except Exception as error:  # A bundle is hostile input, and must not cost the others their reports.
        return SourceReport(source, "not examined", f"Axiom failed on it: {error!r}")


def can_observe() -> bool:
    """Other systems' sandboxes refuse without saying what, so nothing is run there."""
    return sys.platform == "linux"


def _with_dependencies(agent: Agent, folder: str) -> Agent:
    from axiom import packages

    target = os.path.join(folder, "packages")
    packages.build(packages.checked(agent.manifest.dependencies), target)
    return replace(agent, dependencies=target)


def _examine(agent: Agent, cases: list[Case], report: SourceReport, cancel: threading.Event) -> None:
    reading = Reading(agent)
    if (packages := agent.manifest.dependencies) and not agent.dependencies:
        report.notes.append(
            f"Its dependencies were not examined; --with-deps installs {', '.join(packages)}."
        )
    if agent.unconfined:
        report.notes.append("It is stored to run with no sandbox, but was judged by its permissions.")
    examinations = {name: Examination(agent, name, reading, cancel) for name in agent.manifest.skills}
    for owner, finding in reading.hidden_text():
        (examinations[owner].report if owner in examinations else report).findings.append(finding)
    for name, examination in examinations.items():
        if tool := agent.manifest.skills[name].tool:
            examination.report.reason = f"It is the installed tool {tool}, whose code is not in the bundle."
        elif not can_observe():
            examination.report.reason = _NO_OBSERVER
        else:
            try:
                examination.run(cases)
            except AxiomError as error:
                examination.report.reason = str(error)
        report.skills.append(examination.finish())
    if examinations and not any(examination.observed for examination in examinations.values()):
        report.verdict = "not examined"
    elif report.all_findings():
        report.verdict = "findings"
    elif report.reason or any(skill.reason for skill in report.skills):
        report.verdict = "not examined"
