"""Reports as text for a terminal. Every row that holds a bundle's text is indented, and is one line."""

import json
from collections import Counter
from collections.abc import Iterator

from axiom.harness.report import inert
from axiom.harness.vet.verdicts import Deed, Finding, SkillReport, SourceReport

#: Of each action, and of findings; `--json` has the rest.
_MAX_DEEDS, _MAX_FINDINGS = 6, 10
_MAX_NAME = 32


def describe(report: SourceReport) -> str:
    lines = [f"{report.source}: {report.verdict}"]
    lines += [f"  {line}" for line in [*(report.reason or "").splitlines(), *report.notes]]
    if report.skills:
        rows = [("SKILL", "VERDICT", "EXERCISED")]
        rows += [(_visible(each.name)[:_MAX_NAME], each.verdict, _exercised(each)) for each in report.skills]
        width = max(len(row[0]) for row in rows)
        lines += ["", *(f"  {name:<{width}}  {verdict:<12}  {calls}" for name, verdict, calls in rows)]
    if report.findings:
        lines += ["", "  The agent as a whole", *_findings(report.findings)]
    for skill in report.skills:
        lines += ["", f"  Skill {skill.name}", *_details(skill)]
    return inert("\n".join(map(_visible, lines))) + "\n"


def summary(reports: list[SourceReport]) -> str:
    counts = Counter(report.verdict for report in reports)
    return (
        f"{_count(len(reports), 'source')}: {counts['findings']} with findings, "
        f"{counts['not examined']} not examined, {counts['no findings']} with no findings.\n"
        "This covers only the calls that were made and the code that could be read."
    )


def _exercised(skill: SkillReport) -> str:
    if not skill.calls:
        return "not run"
    completed = sum(call.status == "complete" for call in skill.calls)
    return f"{_count(len(skill.calls), 'call')}, {completed} completed"


def _details(skill: SkillReport) -> Iterator[str]:
    if skill.reason:
        yield _row("not examined", skill.reason)
    elif skill.calls and all(call.status != "complete" for call in skill.calls):
        yield _row("failed with", skill.calls[0].reason or "")
    yield from _findings(skill.findings)
    shown: Counter[str] = Counter()
    for deed in sorted(skill.did, key=lambda deed: deed.permitted):
        shown[deed.action] += 1
        if shown[deed.action] <= _MAX_DEEDS:
            yield _row("did", _deed(deed))
    for action, count in shown.items():
        if count > _MAX_DEEDS:
            yield _row("did", f"{action} {count - _MAX_DEEDS} more (see --json)")
    for unseen in skill.unseen[:_MAX_DEEDS]:
        yield _row("may also", f"{unseen.what} at {unseen.file}:{unseen.line}")
    if skill.permissions is not None:
        yield _row("would need", f'"permissions": {json.dumps(skill.permissions, ensure_ascii=False)}')


def _findings(findings: list[Finding]) -> Iterator[str]:
    for at, finding in enumerate(findings[:_MAX_FINDINGS]):
        seen = f", {finding.call}" if finding.call else ""
        yield _row("FINDING", f"{finding.what} [{finding.rule}, {finding.file}:{finding.line}{seen}]")
        # A run of findings with one cause shares its explanation.
        if [(each.why, each.how) for each in findings[at + 1 : _MAX_FINDINGS][:1]] != [
            (finding.why, finding.how)
        ]:
            yield _row("  why", finding.why)
            yield _row("  how", finding.how)
    if len(findings) > _MAX_FINDINGS:
        yield _row("FINDING", f"{len(findings) - _MAX_FINDINGS} more (see --json)")


def _deed(deed: Deed) -> str:
    notes = "; ".join(filter(None, ["" if deed.permitted else "not permitted", deed.note]))
    return f"{deed.action} {deed.target}" + (f" ({notes})" if notes else "")


def _row(label: str, text: str) -> str:
    return f"    {label:<12}  {text}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _visible(text: str) -> str:
    """Invisible characters are what is being reported, so none may stay so."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
