"""The audit hook that explains refusals where there is no broker, heard in a real Python."""

import json
import subprocess
import sys

PROGRAM = """
import json, os, socket, subprocess, sys
from runner.spawn.witness import Witness
from runner.spec import Policy, Tree

here = os.getcwd()
trees, runtime = [Tree(here, True, named=False)], [os.path.realpath(sys.base_prefix)]
witness = Witness(Policy(here, os.path.abspath("/none"), trees, runtime), sys.argv[1])
sys.addaudithook(witness.hear)
raised = []
for code in sys.argv[2:]:
    try:
        exec(code)
    except PermissionError:
        raised.append(code)
print(json.dumps([raised, [[each.action, os.path.basename(each.target)] for each in witness.refused]]))
"""


def test_it_notes_refusals_and_itself_refuses_only_protected_names(workspace, tmp_path):
    for path in (workspace / ".env", tmp_path / "outside"):
        path.touch()
    ordinary = [
        "open('a', 'w').close(); os.makedirs('b/c'); os.rename('a', 'b/a'); os.listdir(); os.remove('b/a')",
        "open(os.devnull, 'w').close(); os.makedirs(os.path.dirname(here), exist_ok=True)",
    ]
    noted = ["open('.env').close()", "open('../outside', 'a').close()", "socket.getaddrinfo('127.0.0.1', 1)"]
    refused = ["open('.bashrc', 'w')", "os.mkdir('.git')", "os.rename('b', '.vscode')"]
    command = [sys.executable, "-c", PROGRAM, tmp_path / "scratch", *ordinary, *noted, *refused]
    raised, notes = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert raised == refused
    assert notes == [
        ["read", ".env"],
        ["write", "outside"],
        ["network", "a socket"],
        *(["write", name] for name in (".bashrc", ".git", ".vscode")),
    ]
