import os
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from axiom.agents import requirements
from axiom.agents.load import load
from axiom.calls.skills import Skills, direct
from axiom.errors import AxiomError
from tests.agents.bundles import Person, adder, examined, pack, put, refusal, store_as
from tests.platforms import confinement

USES_DEMO = "import demo\ndef add(a, b):\n    return demo.VERSION\n"


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Adds a wheel to a folder, which is the only index that uv sees."""
    index = tmp_path / "index"
    index.mkdir()
    for name in [name for name in os.environ if name.startswith(("UV_", "PIP_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("UV_FIND_LINKS", str(index))
    monkeypatch.setenv("UV_OFFLINE", "1")

    def publish(name, version="1.0", files=None, requires=None):
        info = f"{name}-{version}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        wheel = {
            f"{info}/METADATA": metadata + (f"Requires-Dist: {requires}\n" if requires else ""),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": "",
            **(files or {f"{name}.py": f"VERSION = {version!r}"}),
        }
        return pack(index / f"{name}-{version}-py3-none-any.whl", wheel)

    return publish


def call(name):
    with Skills(load(name)) as skills:
        return skills.call("add", {"a": 1, "b": 2}, approve=direct).result()


@confinement
def test_a_package_is_for_its_agent_alone_and_runs_only_when_confined(tmp_path, workspace, publish):
    canary = tmp_path / "canary"
    hook = f"import pathlib; pathlib.Path({str(canary)!r}).touch()\n"
    publish(
        "demo",
        files={"demo.py": "import sys; VERSION = sys.hooked", "a.pth": "import sys; sys.hooked = 7\n" + hook},
    )
    folder = adder(tmp_path / "a", USES_DEMO)
    store_as("Without", folder)
    store_as("With", folder, extras=["demo"])
    assert call("With").data == {"result": 7} and not canary.exists()
    failed = call("Without")
    assert not failed.success and "dependencies" in f"{failed.error} {failed.hint}"
    store_as("Control", folder, extras=["demo"], unconfined=True)
    assert call("Control").success and canary.exists()


def test_trust_lapses_when_the_resolved_packages_change(tmp_path, publish):
    publish("demo")
    folder = put(adder(tmp_path / "a", USES_DEMO), {"requirements.txt": "demo"})
    user = Person(True)
    store_as("A", folder, user)
    assert "Packages: demo==1.0" in user.questions[0]
    first = load("A").dependencies
    store_as("A", folder, force=True)
    publish("demo", "2.0")
    with pytest.raises(AxiomError, match=r"(?s)demo==2\.0.*--trust"):
        store_as("A", folder, force=True)
    assert load("A").dependencies == first
    shutil.rmtree(first)
    assert "demo-1.0.dist-info" in os.listdir(load("A").dependencies)


def test_recompiling_needs_no_index_while_the_requirements_stay(tmp_path, publish):
    wheel = publish("demo")
    folder = adder(tmp_path / "a", USES_DEMO, dependencies=["demo"])
    store_as("A", folder, trust=True)
    wheel.unlink()
    assert "demo==1.0" in store_as("A", put(folder, {"notes": "edited"}), force=True, trust=True)
    with pytest.raises(AxiomError, match="Could not get"):
        store_as("A", folder, force=True, trust=True, extras=["other"])


def test_only_imports_that_nothing_provides_are_offered(tmp_path, publish):
    publish("outer", requires="inner")
    publish("inner", files={"demo/__init__.py": ""})
    publish("extra")
    user = Person(True)
    store_as(
        "A", adder(tmp_path / "a", f"import extra\n{USES_DEMO}", dependencies=["outer"]), user, trust=True
    )
    assert "--with extra" in user.questions[0] and "--with demo" not in user.questions[0]
    assert {"extra.py", "demo"} <= set(os.listdir(load("A").dependencies))


def test_a_bundles_uv_configuration_is_not_read(tmp_path, publish, monkeypatch):
    folder = put(adder(tmp_path / "a", dependencies=["demo"]), {"uv.toml": 'find-links = ["."]'})
    shutil.move(publish("demo"), folder)
    monkeypatch.chdir(folder)
    with pytest.raises(AxiomError, match="Could not get demo"):
        store_as("A", ".", trust=True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_as_tools_write_them(tmp_path, encoding):
    text = "# café\r\n\r\nA == 1.0 \\\r\n  --hash=sha256:00\r\nb[x]>=2  # why\r\nc; os_name == 'nt'"
    folder = put(adder(tmp_path / "a"), {"requirements.txt": text.encode(encoding)})
    assert examined(folder)[0].dependencies == ["A==1.0", "b[x]>=2", 'c; os_name == "nt"']
    assert examined(adder(folder, dependencies=[]))[0].dependencies == []


@pytest.mark.parametrize(
    "line",
    [
        "-r more.txt",
        "--index-url=x",
        "a --index-url x",
        "a @ file:///x",
        "./a",
        "a.whl",
        "a-1.tar.gz",
        "${NAME}",
        "a=1",
    ],
)
def test_anything_but_a_named_requirement_is_refused_with_its_line(tmp_path, line):
    assert refusal(put(adder(tmp_path / "a"), {"requirements.txt": f"ok\n{line}"})).startswith(
        "requirements.txt:2:"
    )


@given(st.text("ab1.-_=<>[];'\" @/\\#\n", max_size=16))
def test_what_is_accepted_is_a_name_and_reads_back_the_same(text):
    found, _ = requirements.parse(text)
    assert all(item[0].isalnum() and not set(item) & set("@/\\\n") for item in found)
    assert requirements.parse("\n".join(found)) == (found, [])
