import os
import stat
import sys
import unicodedata
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axiom.agents import bundle, sources
from axiom.agents.ignore import Ignored
from axiom.errors import AxiomError
from tests.agents.bundles import adder, contents, examined, pack, put, refusal

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs links and pipes")


@pytest.fixture
def folder(tmp_path):
    return put(adder(tmp_path / "Mon agent é"), {"données/été 1.txt": "chaud"})


LAYOUTS = {
    "flat": lambda name: name,
    "explorer": lambda name: f"Agent/{name}",
    "powershell": lambda name: f"Agent/{name}".replace("/", "\\"),
    "dot prefix": lambda name: f"./{name}",
    "github": lambda name: f"project-main/agents/one/{name}",
    "decomposed": lambda name: unicodedata.normalize("NFD", name),
    "visible manifest": lambda name: name.removeprefix("."),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_zip_gives_the_same_snapshot_as_the_folder(folder, tmp_path, layout):
    files = {LAYOUTS[layout](name): data for name, data in contents(folder).items()}
    clutter = {
        "__MACOSX/Agent/._.agent.json": "x",
        "__MACOSX/agent.json": "x",
        ".DS_Store": "x",
        "Agent\\": "",
    }
    assert examined(pack(tmp_path / "a.zip", files | clutter)) == examined(folder)


@pytest.mark.parametrize("encoding", ["utf-8", "cp437"], ids=["finder", "explorer"])
def test_accented_names_that_the_zip_does_not_mark(tmp_path, encoding):
    folder = put(adder(tmp_path / "a"), {"été.txt": "chaud"})
    raw = "été.txt".encode(encoding)
    files = {"Z" * len(raw) if name == "été.txt" else name: data for name, data in contents(folder).items()}
    archive = pack(tmp_path / "a.zip", files)
    archive.write_bytes(archive.read_bytes().replace(b"Z" * len(raw), raw))
    assert examined(archive) == examined(folder)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *(
            (name, "leaves the bundle")
            for name in ("../x", "a/../../x", "..\\x", "/x", "C:\\x", "\\\\host\\x")
        ),
        *(
            (name, "not safe")
            for name in ("aux.py", "d/NUL", "ab:c", "x.", "x /y", "a\x1b[2J", "a\u202eb", "n" * 256)
        ),
        ("SKILLS.py", "same name"),
        ("skills.py/inner", "same name"),
        ("agent.json", "two manifests"),
        ("d/" * 50 + "x", "deep"),
    ],
)
def test_bad_entries_are_refused_with_nothing_written(folder, tmp_path, home, name, cause):
    assert cause in refusal(pack(tmp_path / "a.zip", {**contents(folder), name: "x"}))
    assert os.listdir(home) == []


def test_a_link_in_a_zip_is_refused(folder, tmp_path):
    link = zipfile.ZipInfo("data")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert "'data' is a link" in refusal(pack(tmp_path / "a.zip", {**contents(folder), link: "../x"}))


@posix_only
def test_links_and_pipes_in_a_folder_are_refused_unless_ignored(folder, tmp_path):
    (folder / "link").symlink_to(tmp_path)
    os.mkfifo(folder / "pipe.pem")
    assert "'link' is a link" in refusal(folder)
    put(folder, {".axiomignore": "link"})
    assert "'pipe.pem' is not a plain file" in refusal(folder)
    put(folder, {".axiomignore": "link\npipe.pem"})
    assert len(examined(folder)[2]) == 4


def test_two_agents_in_one_zip_are_ambiguous(folder, tmp_path):
    files = {f"{top}/{name}": data for top in "ab" for name, data in contents(folder).items()}
    assert "two manifests, in 'a' and 'b'" in refusal(pack(tmp_path / "a.zip", files))


def test_wrong_sources_say_what_to_give(folder, tmp_path):
    assert "no folder or ZIP" in refusal(tmp_path / "missing")
    assert "Give the folder" in refusal(folder / ".agent.json")
    assert "not a readable ZIP" in refusal(folder / "skills.py")
    assert f"Did you mean {str(folder)!r}" in refusal(tmp_path)
    (folder / ".agent.json").rename(folder / ".agent.json.txt")
    assert "If '.agent.json.txt' is the manifest, rename it" in refusal(folder)


def test_damage_anywhere_in_a_zip_is_refused_or_harmless(tmp_path):
    archive = pack(tmp_path / "a.zip", contents(adder(tmp_path / "a")))
    whole, expected = archive.read_bytes(), examined(archive)
    refused = 0
    for at in [*range(45), *range(len(whole) - 140, len(whole))]:
        archive.write_bytes(whole[:at] + bytes([whole[at] ^ 0x88]) + whole[at + 1 :])
        try:
            assert examined(archive) == expected
        except AxiomError:
            refused += 1
    assert refused > 50


@pytest.mark.parametrize(
    ("module", "limit", "value", "cause"),
    [
        (bundle, "MAX_FILES", 2, "more than 2 files"),
        (bundle, "MAX_BYTES", 2**20, "more than 1 MB"),
        (sources, "MAX_ZIP_INDEX", 100, "too many entries"),
    ],
)
def test_limits_are_checked_before_writing(folder, tmp_path, home, monkeypatch, module, limit, value, cause):
    monkeypatch.setattr(module, limit, value)
    assert cause in refusal(pack(tmp_path / "a.zip", {**contents(folder), "big": bytes(2**20)}))
    assert os.listdir(home) == []


@pytest.mark.parametrize("zipped", [False, True])
def test_secrets_and_clutter_stay_out(tmp_path, zipped):
    kept = [".env.example", "ca.pem", "docs/keep.log", "sub/build/x", ".axiomignore", "venv.py"]
    dropped = [".env", "sub/.ENV.local", "prod.env", ".ssh/config", "id_rsa", ".git/HEAD", "docs/a.LOG"]
    dropped += ["__pycache__/skills.pyc", ".mypy_cache/x", "myenv/pyvenv.cfg", "myenv/lib/x.py", "build/x"]
    folder = put(adder(tmp_path / "a"), dict.fromkeys(kept + dropped, "x"))
    put(
        folder,
        {"tls.pem": "BEGIN PRIVATE KEY", ".axiomignore": "\ufeff*.log\r\n!keep.log\r\n/build/\r\n*.json"},
    )
    source = pack(tmp_path / "a.zip", contents(folder)) if zipped else folder
    assert sorted(examined(source)[2]) == sorted([*kept, ".agent.json", "skills.py"])


def test_axioms_own_data_is_never_part_of_a_snapshot(folder, monkeypatch):
    expected = examined(folder)
    monkeypatch.setenv("AXIOM_HOME", str(put(folder / "data", {"history.db": "private"})))
    assert examined(folder) == expected


@pytest.mark.parametrize(
    ("pattern", "path", "is_folder", "ignored"),
    [
        ("a/*.txt", "a/b/c.txt", False, False),
        ("a/**/c.txt", "a/c.txt", False, True),
        ("a/**", "a", True, False),
        ("a/**", "a/b/c", False, True),
        ("out/", "x/out", False, False),
        ("out/", "x/out", True, True),
        ("data\\raw", "data/raw", True, True),
        ("\\#notes", "#notes", False, True),
        ("#notes", "#notes", False, False),
        ("**/" * 200 + "*a" * 50 + "b", "d/" * 30 + "a" * 200, False, False),
    ],
)
def test_ignore_patterns(pattern, path, is_folder, ignored):
    assert Ignored(pattern)(path, is_folder) is ignored


@given(st.text("ab*?[]!-/\\# \n", max_size=20), st.lists(st.text("abé", min_size=1), min_size=1, max_size=4))
def test_the_last_pattern_decides(earlier, parts):
    path = "/".join(parts)
    assert Ignored(f"{earlier}\n/{path}")(path, False)
    assert not Ignored(f"{earlier}\n!/{path}")(path, False)
