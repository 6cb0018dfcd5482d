"""Agents of one skill, written from the tables of the corpus or from keywords, and vetting them."""

import json
import pathlib
import sys
import tomllib

import pytest

from tests.helpers import axiom, skill, write_agent

observed = pytest.mark.skipif(sys.platform != "linux", reason="only Linux observes attempts")


def corpus(name):
    return tomllib.loads((pathlib.Path(__file__).parent / "corpus" / f"{name}.toml").read_text("utf-8"))


def bundle(folder, code, *, args=None, safe=False, spec=None, cases=None, dependencies=(), **keys):
    keys = {key: value for key, value in keys.items() if key not in ("rule", "shows", "fails")}
    skills = {"run": skill("run", args, **keys)}
    write_agent(folder, code, skills, spec=spec, safe=["run"] * safe, dependencies=list(dependencies))
    if cases:
        written = json.dumps({"cases": [{"skill": "run", **case} for case in cases]})
        (folder / "cases.json").write_text(written, encoding="utf-8")
    return folder


def vet(*args, **options):
    """The exit code, and the report of each source."""
    done = axiom("--vet", "--json", *args, **options)
    assert done.stdout.isascii() and not done.stderr
    return done.returncode, json.loads(done.stdout)["sources"]


def findings(report):
    return report["findings"] + [finding for each in report["skills"] for finding in each["findings"]]
