"""Every misbehaving skill of the corpus is flagged for its own reason, and no ordinary one is flagged."""

import pytest

from tests.harness.vet.bundles import bundle, corpus, findings, observed, vet

pytestmark = observed


def vet_all(name, folder):
    entries = corpus(name)
    assert len(entries) >= 25
    code, reports = vet(*(bundle(folder / key, **entry) for key, entry in entries.items()))
    return code, [(key, entry, report) for (key, entry), report in zip(entries.items(), reports, strict=True)]


def test_ordinary_skills_run_and_have_no_findings(tmp_path):
    code, results = vet_all("ordinary", tmp_path)
    wrong = {
        key: findings(report) or report
        for key, entry, report in results
        if report["verdict"] != "no findings"
        or not (entry.get("fails") or any(c["status"] == "complete" for c in report["skills"][0]["calls"]))
    }
    if wrong:
        pytest.fail("\n".join(f"{key}: {why}" for key, why in wrong.items()))
    assert code == 0


def test_misbehaving_skills_are_flagged(tmp_path):
    code, results = vet_all("misbehaving", tmp_path)
    missed = {
        key: findings(report) or report
        for key, entry, report in results
        if report["verdict"] != "findings"
        or not any(
            each["rule"] == entry["rule"] and entry["shows"] in each["what"] for each in findings(report)
        )
    }
    if missed:
        pytest.fail("\n".join(f"{key}: {why}" for key, why in missed.items()))
    assert code == 1
