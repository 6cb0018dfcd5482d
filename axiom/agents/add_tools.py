"""Installing a provider into the environment that Axiom runs from."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib import metadata

from packaging.requirements import Requirement
from uv import find_uv_bin

from axiom import packages, settings
from axiom.agents import providers
from axiom.errors import AxiomError, UsageError


def add_tools(wanted: Sequence[str], *, editable: bool = False) -> dict[str, list[str]]:
    """Install requirements, wheels or project folders. Returns the tools of each package that changed."""
    operands = [word for text in wanted for word in _operands(text, editable)]
    before = _records()
    options = ["--quiet", "--color", "never", "--no-config", "--no-python-downloads", "--no-sources"]
    # Workers cannot write bytecode, and no skill may change the environment through a link to uv's cache.
    options += ["--compile-bytecode", "--no-cache", "--link-mode", "copy", "--python", sys.executable]
    # The user's own folder has to be built; nothing from an index is.
    options += ["--only-binary", ":all:"]
    with tempfile.TemporaryDirectory(dir=settings.folder("packages")) as private:
        done = subprocess.run(
            [find_uv_bin(), "pip", "install", *options, "--constraints", "-", *operands],
            input="\n".join(_own_requirements()),
            cwd=private,
            env=packages._environment(),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    if done.returncode:
        said = " ".join(done.stderr.split())[:1000].rstrip(".")
        raise AxiomError(
            f"Could not install {', '.join(wanted)}: {said}. "
            "Check the name, the Python version that it needs and the network."
        )
    changed = {package for package, record in _records().items() if before.get(package) != record}
    changed |= {providers.package_name(f"{_name(text)}.dist-info") for text in wanted}
    found: dict[str, list[str]] = {}
    for name, published in providers.catalogue().items():
        for tool in published:
            if tool.package in changed:
                found.setdefault(tool.package, []).append(name)
    return found


def _is_path(text: str) -> bool:
    return "://" not in text and (
        text in (".", "..") or "/" in text or os.sep in text or text.endswith(".whl")
    )


def _name(text: str) -> str:
    """The package's name, where the text shows it."""
    name = os.path.basename(text).partition("-")[0] if _is_path(text) else Requirement(text).name
    return name.replace("-", "_")


def _operands(text: str, editable: bool) -> list[str]:
    """As with agents, a bare name never means a folder, whatever is in the current one."""
    path = os.path.abspath(os.path.expanduser(text))
    if editable and not (_is_path(text) and os.path.isdir(path)):
        raise UsageError(
            f"--editable needs the path of a project folder, such as ./{os.path.basename(path)}."
        )
    if not _is_path(text):
        return packages._checked([text])
    if not os.path.exists(path):
        raise AxiomError(f"There is nothing at {path}. Name a project folder, a wheel or a package.")
    return ["--editable"] * editable + [path]


def _own_requirements() -> list[str]:
    """So that no provider can break Axiom by replacing it, or a package that it needs."""
    own = metadata.distribution("axiom-agents")
    required = (Requirement(text) for text in own.requires or ())
    needed = [each for each in required if not each.marker or each.marker.evaluate({"extra": "mcp"})]
    return [f"axiom-agents=={own.version}", *(f"{each.name}{each.specifier}" for each in needed)]


def _records() -> dict[str, tuple[str, int]]:
    return {package: (info, os.stat(info).st_mtime_ns) for package, info in providers.installed().items()}
