"""Reports for programs: JSON, and SARIF 2.1.0. Both are pure ASCII."""

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from axiom.harness.vet.rules import RULES
from axiom.harness.vet.verdicts import FORMAT, Finding, SourceReport, exit_code
from axiom.text import one_line
from axiom.version import __version__


def as_json(reports: list[SourceReport]) -> str:
    return json.dumps({"format": FORMAT, "sources": msgspec.to_builtins(reports)}, indent=2)


def as_sarif(reports: list[SourceReport]) -> str:
    """What was not examined is a notification of the run, since it is no result."""
    rules = [{"id": rule.name, "shortDescription": {"text": rule.__doc__}} for rule in RULES]
    notifications = [
        {"level": "error", "message": _message(f"{name} was not examined: {reason}")}
        for report in reports
        for name, reason in [
            (report.source, report.reason),
            *((f"{report.source}, skill {skill.name}", skill.reason) for skill in report.skills),
        ]
        if reason
    ]
    invocation = {
        "executionSuccessful": not notifications,
        "exitCode": exit_code(reports),
        "toolExecutionNotifications": notifications,
    }
    run = {
        "tool": {"driver": {"name": "Axiom", "version": __version__, "rules": rules}},
        "invocations": [invocation],
        "results": [_result(report.source, *each) for report in reports for each in report.all_findings()],
    }
    schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=2)


def _result(source: str, skill: str | None, finding: Finding) -> dict[str, Any]:
    text = f"{finding.what} {finding.why} {finding.how}"
    physical: dict[str, Any] = {"artifactLocation": {"uri": _uri(source)}}
    if os.path.isfile(file := os.path.join(source, finding.file)):
        physical = {"artifactLocation": {"uri": _uri(file)}, "region": {"startLine": finding.line}}
    else:  # In a ZIP, or in a stored agent.
        text = f"{finding.file}:{finding.line}: {text}"
    identity = ascii((source, skill, finding.rule, finding.what)).encode()
    return {
        "ruleId": finding.rule,
        "level": "error",
        "message": _message(f"Skill {skill}: {text}" if skill else text),
        "locations": [{"physicalLocation": physical}],
        "partialFingerprints": {"finding/v1": hashlib.sha256(identity).hexdigest()},
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, brackets make a link and braces a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", one_line(text)))}


def _uri(path: str) -> str:
    """Relative to the current folder where it is inside that, as code hosts expect."""
    whole = Path(os.path.abspath(path))
    if whole.is_relative_to(Path.cwd()):
        return quote(os.fsencode(whole.relative_to(Path.cwd()).as_posix()))
    return whole.as_uri()
