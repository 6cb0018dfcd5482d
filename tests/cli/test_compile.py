import shlex
import sys

import pytest

from tests.agents.bundles import adder, contents, pack, put
from tests.helpers import axiom


def test_a_zip_is_stored_under_the_name_given(tmp_path):
    archive = pack(tmp_path / "mon agent é.zip", contents(adder(tmp_path / "a", safe=["add"])))
    done = axiom("--compile", "Café noir", archive)
    assert done.returncode == 0 and "Runs without asking: add" in done.stdout
    assert "Café noir" in axiom("-ls").stdout


def test_bad_input_gets_one_message(tmp_path):
    broken = axiom("-c", "A", put(tmp_path, {"a.zip": "PK\3\4"}) / "a.zip")
    assert (broken.returncode, broken.stdout, broken.stderr.count("\n")) == (1, "", 1)
    assert "not a readable ZIP" in broken.stderr
    misused = axiom("-c", "A", adder(tmp_path / "a"), "--with", "git+https://example.com/x")
    assert misused.returncode == 2 and "URL" in misused.stderr


def test_a_piped_yes_is_not_trust(tmp_path):
    folder = adder(tmp_path / "a", permissions={"network": True})
    refused = axiom("-c", "A", folder, input="y\n")
    assert refused.returncode == 1 and "add: network" in refused.stderr and "--trust" in refused.stderr
    assert axiom("-c", "A", folder, "--trust").returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="reads the command as a POSIX shell would")
def test_the_printed_command_gives_the_agent_what_it_lacks(tmp_path):
    code = "import os\ndef add(a, b):\n    open('log', 'a').write(os.environ['WHO'])\n"
    first = axiom("-c", "It's mine", adder(tmp_path / "a b", code, safe=["add"]), "--grant", "read=my docs")
    second = axiom(*shlex.split(first.stdout.splitlines()[-1])[1:])
    assert second.returncode == 0 and "seems to need" not in second.stdout
    assert "read the workspace, 'my docs'; write the workspace; see the variable WHO" in second.stdout
