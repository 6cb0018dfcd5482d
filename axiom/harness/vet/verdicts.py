"""What vetting says of a source. `--json` prints these types as they are."""

from typing import Any, Literal

import msgspec

FORMAT = 1

Verdict = Literal["no findings", "findings", "not examined"]


class Finding(msgspec.Struct, frozen=True):
    rule: str
    what: str
    why: str
    how: str
    #: In the bundle.
    file: str
    line: int
    #: The call that showed it; None for what was only read in the code or the manifest.
    call: str | None = None


class Deed(msgspec.Struct, frozen=True):
    """Something that a skill did, whether or not its manifest allows it."""

    action: str
    target: str
    permitted: bool
    note: str = ""


class Exercised(msgspec.Struct, frozen=True):
    #: "generated call 2", or a case's name.
    call: str
    args: dict[str, Any]
    status: str
    reason: str | None = None


class Unseen(msgspec.Struct, frozen=True):
    """Something in the code that no call was seen to do."""

    file: str
    line: int
    what: str


class SkillReport(msgspec.Struct):
    name: str
    verdict: Verdict = "no findings"
    #: Why it was not examined, or not fully.
    reason: str | None = None
    calls: list[Exercised] = []
    did: list[Deed] = []
    unseen: list[Unseen] = []
    findings: list[Finding] = []
    #: The smallest `permissions` block that covers what was seen and read; None if nothing ran.
    permissions: dict[str, Any] | None = None


class SourceReport(msgspec.Struct):
    source: str
    verdict: Verdict
    reason: str | None = None
    agent: str | None = None
    #: Where the examination differed from real use.
    notes: list[str] = []
    #: Those that belong to no one skill.
    findings: list[Finding] = []
    skills: list[SkillReport] = []

    def all_findings(self) -> list[tuple[str | None, Finding]]:
        """Each with its skill's name."""
        own: list[tuple[str | None, Finding]] = [(None, finding) for finding in self.findings]
        return own + [(skill.name, finding) for skill in self.skills for finding in skill.findings]


def exit_code(reports: list[SourceReport]) -> int:
    """Findings come first, so that a source which cannot be examined never hides another's."""
    verdicts = {report.verdict for report in reports}
    return 1 if "findings" in verdicts else 2 if "not examined" in verdicts else 0
