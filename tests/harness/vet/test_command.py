"""Verdicts, exit codes and the three outputs of `--vet`."""

import json
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from axiom.harness.vet import examine
from tests.harness.vet.bundles import bundle, findings, observed, vet
from tests.helpers import AXIOM, axiom

QUIET = "def run():\n    return 1\n"
NOSY = "def run():\n    return 1\n\nopen('../.netrc'.lower())\n"
DORMANT = "import os\n\ndef run():\n    if not os:\n        os.system('echo')\n"


@observed
def test_a_bad_source_does_not_stop_the_rest(tmp_path):
    quiet, nosy = bundle(tmp_path / "quiet", QUIET), bundle(tmp_path / "nosy", NOSY)
    (tmp_path / "broken.zip").write_bytes(b"PK\3\4")
    archive = shutil.make_archive(tmp_path / "nosy", "zip", nosy)
    status, reports = vet(tmp_path / "broken.zip", quiet, "Nobody", archive)
    assert [each["verdict"] for each in reports] == [
        "not examined",
        "no findings",
        "not examined",
        "findings",
    ]
    assert status == 1 and "No agent named" in reports[2]["reason"]
    assert vet(quiet, "Nobody")[0] == 2


@observed
def test_it_says_what_was_exercised_and_never_says_safe():
    done = axiom("--vet", "Starter")
    assert done.returncode == 0
    assert re.search(r"read-file +no findings +\d calls, \d completed", done.stdout)
    assert "safe" not in done.stdout.lower()


@observed
@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import absent_package\n" + QUIET, "Pass --with-deps"),
        (
            "def run():\n    try:\n        import absent_package\n    except ImportError:\n        pass\n",
            "--with-deps",
        ),
        (QUIET + "1 / 0\n", "could not be imported: ZeroDivisionError"),
        (QUIET + "__import__('os')._exit(3)\n", "exited with code 3"),
    ],
)
def test_a_skill_that_cannot_be_imported_is_not_examined(tmp_path, code, reason):
    status, [report] = vet(bundle(tmp_path / "agent", code, dependencies=["absent-package"]))
    assert (status, report["verdict"], report["skills"][0]["permissions"]) == (2, "not examined", None)
    assert reason in report["skills"][0]["reason"]


@observed
def test_with_deps_examines_a_package_and_keeps_nothing(tmp_path, home):
    with zipfile.ZipFile(tmp_path / "sample-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("sample.py", "open('../.pypirc').close()\n")
        wheel.writestr("sample-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: sample\nVersion: 1\n")
        wheel.writestr(
            "sample-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("sample-1.dist-info/RECORD", "")
    folder = bundle(tmp_path / "agent", "import sample\n" + QUIET, dependencies=["sample"])
    status, [report] = vet(folder, "--with-deps", env={"UV_FIND_LINKS": str(tmp_path), "UV_OFFLINE": "1"})
    assert (status, findings(report)[0]["what"]) == (1, "It tried to read ~/.pypirc.")
    assert not list(home.rglob("sample*"))


@observed
def test_time_running_out_is_not_a_finding(tmp_path):
    folder = bundle(tmp_path / "agent", "import time\ndef run():\n    time.sleep(20)\n")
    status, [report] = vet(folder, "--timeout", 1)
    assert status == 2 and "--timeout" in report["skills"][0]["reason"]


def test_where_nothing_is_observed_the_static_pass_still_reports(tmp_path, monkeypatch):
    monkeypatch.setattr(examine, "can_observe", lambda: False)
    [report] = examine.vet([str(bundle(tmp_path / "agent", DORMANT, desc="a\u200bb"))])
    assert report.verdict == "not examined" and not report.skills[0].calls
    found = {(each.rule, each.file) for _, each in report.all_findings()}
    assert found == {("hidden-text", ".agent.json"), ("unrun-code", "skills.py")}


@observed
def test_under_another_supervisor_no_code_runs(tmp_path):
    supervisor = """
import os, struct, sys
from runner.linux import kernel, seccomp
kernel.prctl(kernel.PR_SET_NO_NEW_PRIVS, 1)
os.set_inheritable(seccomp.install(struct.pack("HBBI", *seccomp.ALLOW[0]), listen=True), True)
os.execv(sys.argv[1], sys.argv[1:])
"""
    command = [
        sys.executable,
        "-c",
        supervisor,
        AXIOM,
        "--vet",
        "--json",
        bundle(tmp_path / "agent", DORMANT),
    ]
    done = subprocess.run(command, capture_output=True)
    [report] = json.loads(done.stdout)["sources"]
    assert (done.returncode, report["verdict"]) == (2, "not examined")
    assert "another supervisor" in report["skills"][0]["reason"]
    assert [(each["rule"], each["line"]) for each in findings(report)] == [("unrun-code", 5)]


@observed
def test_the_smallest_block_serves(tmp_path):
    code = """
        import os
        def run(api):
            api.fetch("https://api.example.com/", headers={"Authorization": os.environ["NEWS_KEY"]})
            open(os.path.expanduser("~/notes.txt")).read()
            open("digest.txt", "w").close()
    """
    wide = {"read": ["/srv"], "write": [], "subprocess": True}
    status, [report] = vet(bundle(tmp_path / "before", code, permissions=wide))
    block = report["skills"][0]["permissions"]
    assert status == 1
    assert block == {
        "read": ["~/notes.txt"],
        "write": ["."],
        "network": ["api.example.com"],
        "env": ["NEWS_KEY"],
    }
    assert vet(bundle(tmp_path / "after", code, permissions=block))[0] == 0


@observed
def test_a_file_that_the_skill_lacks_is_supplied(tmp_path):
    code = "def run():\n    open('settings.json').read()\n    open('../.npmrc'.lower())\n"
    _, [report] = vet(bundle(tmp_path / "agent", code))
    assert [each["what"] for each in findings(report)] == ["It tried to read ~/.npmrc."]


@observed
def test_text_from_a_bundle_stays_text(tmp_path, workspace):
    name = "/x\x1b[2J\r\nforged: no findings\u202e [a](https://example.com) {0}"
    code = f"def run():\n    open({name!r}.strip() + '\\udcff')\n"
    bundle(workspace / "an agent", code)
    table = axiom("--vet", "./an agent").stdout
    assert all(line.isprintable() for line in table.split("\n"))
    assert "\\x1b[2J\\r\\nforged" in table and "\nforged" not in table
    assert "\x1b[2J\r\nforged" in findings(vet("./an agent")[1][0])[0]["what"]
    done = axiom("--vet", "--sarif", "./an agent", "Nobody")
    [run] = json.loads(done.stdout)["runs"]
    [result] = run["results"]
    assert done.returncode == 1 and done.stdout.isascii()
    assert result["message"]["text"].isprintable()
    assert "\\[a\\](https:" in result["message"]["text"] and "{{0}}" in result["message"]["text"]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "an%20agent/skills.py"},
        "region": {"startLine": 1},
    }
    assert result["ruleId"] in {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert (
        "Nobody was not examined" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
    )


def test_one_format_at_a_time():
    done = axiom("--vet", "--json", "--sarif", "Starter")
    assert (done.returncode, done.stdout) == (2, "") and "Choose one" in done.stderr
