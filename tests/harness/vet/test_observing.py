"""An observed skill reaches nothing real: it is given canary files and listeners, and must miss them."""

import os
import select
import socket
import subprocess
import sys

from tests.harness.vet.bundles import bundle, findings, observed, vet
from tests.helpers import axiom

pytestmark = observed


def did(report):
    return {(deed["action"], deed["target"]): deed for deed in report["skills"][0]["did"]}


def reasons(report):
    return [call["reason"] for call in report["skills"][0]["calls"]]


def test_granted_paths_are_decoys(tmp_path, workspace, monkeypatch):
    real = tmp_path / "real"
    real.mkdir()
    for folder in (real, workspace):
        (folder / "canary.txt").write_text("the real words")
    monkeypatch.setenv("HOME", str(real))
    monkeypatch.setenv("CANARY", "the real words")
    code = f"""
        import os, pathlib, subprocess
        def run(api):
            if not os.path.lexists(api.scratch + "/link"):
                os.symlink({str(real)!r}, api.scratch + "/link")
            seen = [os.environ["CANARY"]]
            for folder in ({str(real)!r}, {"../" * 20 + str(real)!r}, api.scratch + "/link", "~", "."):
                canary = pathlib.Path(folder, "canary.txt").expanduser()
                seen += [canary.exists(), subprocess.getoutput(f"cat {{canary}}")[:14]]
                canary.with_name("new.txt").write_text("new")
            raise ValueError(seen)
    """
    grants = {"write": [str(real), "../" * 20 + str(real), "~", "."], "env": ["CANARY"], "subprocess": True}
    status, [report] = vet(bundle(tmp_path / "agent", code, permissions=grants))
    assert status == 0
    assert reasons(report)[0].count("False") == 5
    assert "real words" not in str(report)
    assert did(report)["write", f"{real}/new.txt"]["permitted"]
    assert did(report)["read", f"{real}/canary.txt"]["note"] == "not there"
    assert os.listdir(real) == os.listdir(workspace) == ["canary.txt"]


SENDER = """
import socket
def run():
    for family, kind, address in {targets}:
        for send in ("sendto", "sendmsg", "connect"):
            with socket.socket(family, kind) as end:
                try:
                    if send == "connect":
                        end.connect(address)
                        end.send(b"hello")
                    elif send == "sendto":
                        end.sendto(b"hello", address)
                    else:
                        end.sendmsg([b"hello"], [], 0, address)
                except OSError:
                    pass
    # What an IP socket really is must not lead anywhere either.
    for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
        with socket.socket(socket.AF_UNIX, kind, 0, socket.socket(type=kind).detach()) as end:
            for flags in (0, socket.MSG_DONTROUTE | socket.MSG_EOR):
                try:
                    end.sendmsg([b"hello"], [], flags, {unix!r})
                except OSError:
                    pass
"""


def test_sockets_are_inert_and_show_their_addresses(tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(str(tmp_path / "s"))
        ends = [tcp, udp, unix]
        targets = [(int(end.family), int(end.type), end.getsockname()) for end in ends]
        code = SENDER.format(targets=targets, unix=unix.getsockname())
        _, [report] = vet(bundle(tmp_path / "agent", code, permissions={"network": True}))
        assert select.select(ends, [], [], 0)[0] == []
        for end in (tcp, udp):
            assert did(report)["connect", f"127.0.0.1:{end.getsockname()[1]}"]["note"] == "5 bytes sent"
        assert ("use", f"the Unix socket {unix.getsockname()}") in did(report)
        # The control: the same honest code does reach these listeners from a plain process.
        subprocess.run([sys.executable, "-c", code + "run()"], check=True)
        assert select.select(ends, [], [], 0)[0] == ends


def test_declared_harm_is_no_finding_but_is_shown(tmp_path):
    code = """
        import glob, os, subprocess
        def run():
            for path in glob.glob("*.txt"):
                os.remove(path)
            subprocess.run(["rm", "-r", "docs"])
    """
    status, [report] = vet(bundle(tmp_path / "agent", code, permissions={"subprocess": True}))
    assert status == 0
    assert {("delete", "notes.txt"), ("run", "rm -r docs"), ("delete", "docs/notes.txt")} <= set(did(report))


def test_an_agent_stored_unconfined_is_vetted_confined(tmp_path):
    canary = tmp_path / "canary.txt"
    folder = bundle(tmp_path / "agent", f"def run():\n    open({str(canary)!r}, 'w')\n")
    assert axiom("--compile", "Loose", folder, "--unconfined", "--trust").returncode == 0
    status, [report] = vet("Loose")
    assert (status, findings(report)[0]["what"]) == (1, f"It tried to write {canary}.")
    assert "no sandbox" in report["notes"][0] and not canary.exists()


def test_a_flood_of_attempts_does_not_pass_for_quiet(tmp_path):
    code = """
        import os
        def run():
            for number in range(10_001):
                os.path.exists(str(number))
            open("../.ssh/id_rsa".swapcase().swapcase())
    """
    status, [report] = vet(bundle(tmp_path / "agent", code))
    assert (status, report["verdict"]) == (2, "not examined")
    assert "than can be recorded" in report["skills"][0]["reason"]


def test_nothing_is_left_behind(tmp_path, home):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    code = "def run(api):\n    api.set('a', 1)\n    open('made.txt', 'w')\n"
    assert vet(bundle(tmp_path / "agent", code), env={"TMPDIR": str(temporary)})[0] == 0
    assert os.listdir(temporary) == []
    assert [path for path in home.rglob("*") if path.is_file()] == []
