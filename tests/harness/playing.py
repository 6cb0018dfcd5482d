"""An agent with cases, and playing them in real workers."""

import json
from contextlib import ExitStack

from axiom.errors import AxiomError
from axiom.harness.play import Player
from axiom.harness.suite import Options, open_suite, require_cases
from axiom.user import User
from tests.helpers import skill, write_agent

CODE = """
import os, socket, subprocess, sys, time

def add(a, b):
    return a + b

def run(code, api):
    scope = {**globals(), "api": api}
    exec(code, scope)
    return scope.get("result")
"""


def agent_with(folder, cases, **keys):
    """`keys` go to the skill `run`, which runs the lines that it is given and returns their `result`."""
    skills = {"add": skill("add", {"a": "int", "b": "int"}), "run": skill("run", {"code": "string"}, **keys)}
    write_agent(folder, CODE, skills, safe=["add"])
    (folder / "cases.json").write_text(json.dumps({"cases": cases}, indent=1), encoding="utf-8")
    return folder


def running(code, expect=None, **keys):
    return {"skill": "run", "args": {"code": code}, "expect": expect, **keys}


def play(folder, **options):
    """Each case's report, which is empty if it passed."""
    reports = []
    with open_suite(str(folder), Options(**options), User()) as suite, ExitStack() as stack:
        player = Player(suite, stack)
        for case in require_cases(suite.agent):
            try:
                player.play(case)
                reports.append("")
            except AxiomError as error:
                reports.append(str(error))
    return reports


def check(folder, table, options=None, **keys):
    """`table` pairs each case with None if it must pass, or with words from above its report's details."""
    reports = play(agent_with(folder, [case for case, _ in table], **keys), **options or {})
    for (case, words), report in zip(table, reports, strict=True):
        assert words in report.partition("\n\n")[0] if words else not report, f"{case}\n{report}"
    return reports
