import pytest

from axiom.agents.draft import open_draft
from axiom.agents.load import load
from axiom.agents.needs import options, unmet
from axiom.agents.permissions import as_grants
from tests.agents.bundles import Person, put, store_as
from tests.helpers import skill, write_agent

HEAD = "import os, shutil, subprocess as sp, tempfile, urllib.parse\nfrom pathlib import Path\n"


def needs(folder):
    with open_draft(str(folder)) as draft:
        return options(unmet(draft.agent, draft.findings)).replace("'", "")


def safe_skill(tmp_path, body, **keys):
    code = f"{HEAD}KEY = 'TOKEN'\ndef f(api, x=0):\n    " + body.replace("\n", "\n    ")
    return write_agent(tmp_path / "a", code, {"f": skill("f", **keys)}, safe=["f"])


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("import yaml, json\nfrom PIL import Image", "--with pyyaml --with pillow"),
        ("from requests import get as g\ng(x)", "--with requests --grant network"),
        ("import urllib.request\nurllib.request.urlopen(x)", "--grant network"),
        ("api.fetch(f'https://API.example/{x}')", "--grant network=api.example"),
        ("url = 'https://a.example/' + x\napi.fetch(url)", "--grant network=a.example"),
        ("api.fetch(f'https://a.example{x}')", "--grant network"),
        (
            "os.environ['A']\nos.getenv(KEY)\n'C' in os.environ",
            "--grant env=A --grant env=TOKEN --grant env=C",
        ),
        ("sp.run(['git'])", "--grant subprocess"),
        ("open(x, mode='a')", "--grant write=."),
        ("Path(x).open('wb')", "--grant write=."),
        ("(Path(api.cwd) / x).write_text('')", "--grant write=."),
        ("shutil.copy(api.scratch, x)", "--grant write=."),
        ("x.execute('INSERT INTO t VALUES (1)')", "--grant write=."),
        ("open(os.path.expanduser(f'~/notes/{x}'))", "--grant read=~/notes"),
        ("(Path.home() / 'log.txt').write_text(x)", "--grant write=~/log.txt"),
        ("open(x)\nopen('wax.txt', 'rb')\nx.replace('a', 'b')\nx.open('a.txt')\nurllib.parse.quote(x)", ""),
        ("open(os.path.join(api.scratch, x), 'w')", ""),
        ("with tempfile.TemporaryDirectory() as d:\n    Path(d, x).write_text('')", ""),
        ("try:\n    import ujson\nexcept ImportError:\n    pass", ""),
        ("if os.name == 'nt':\n    import win32api", ""),
        ("requests = {}\nrequests.get(x)\nos.environ['A'] = '1'\nos.getenv('A; rm')\nimport axiom", ""),
    ],
)
def test_what_a_safe_skill_lacks(tmp_path, body, expected):
    assert needs(safe_skill(tmp_path, body)) == expected


def test_what_the_manifest_allows_is_not_offered(tmp_path):
    body = "api.fetch('https://a.example')\nos.getenv('A')\nopen(x, 'w')\nopen('/data/a')\nsp.run(x)"
    allowed = {
        "network": ["a.example"],
        "env": ["A"],
        "write": ["out"],
        "read": ["/data"],
        "subprocess": True,
    }
    assert needs(safe_skill(tmp_path, body, permissions=allowed)) == ""


def test_each_skill_answers_for_the_helpers_that_it_reaches(tmp_path):
    code = """
        from lib import files
        from lib.files import write as keep
        def look(): return files.read()
        def save(): return _store()
        def _store(): return files.write()
        if __name__ == "__main__":
            import rich
            save()
    """
    folder = write_agent(
        tmp_path / "a", code, {"look": skill("look"), "save": skill("save"), "keep": skill("keep")}
    )
    helper = "from . import more\ndef read(): open('a').write\ndef write():\n    open('a', 'w')\n"
    put(
        folder,
        {"lib/files.py": helper, "lib/more.py": "import numpy", "unused.py": "import os\nos.system('x')"},
    )
    with open_draft(str(folder)) as draft:
        found = {name: [(f.kind, f.file, f.line) for f in found] for name, found in draft.findings.items()}
    numpy, write = ("import", "lib/more.py", 1), ("write", "lib/files.py", 4)
    assert found == {"look": [numpy], "save": [write, numpy], "keep": [write, numpy]}


@pytest.mark.parametrize("answer", [True, False])
def test_one_prompt_offers_every_grant_and_the_answer_is_stored(tmp_path, answer):
    user = Person(answer)
    store_as("A", safe_skill(tmp_path, "os.getenv('A')\nopen(x, 'w')"), user)
    assert "skills.py:6 open, in the safe skill f" in user.questions[0]
    assert as_grants(load("A").grants) == (["write=.", "env=A"] if answer else [])


def test_trust_does_not_accept_what_was_only_guessed(tmp_path):
    report = store_as("A", safe_skill(tmp_path, "import yaml\nsp.run(x)"), trust=True)
    assert report.endswith("--force --with pyyaml --grant subprocess")
    assert not load("A").grants.subprocess and load("A").dependencies is None
