"""Installing a provider into the environment that Axiom runs from."""

import glob
import os
import tempfile
from collections.abc import Sequence
from importlib import metadata

from packaging.requirements import Requirement

from axiom import packages, settings
from axiom.agents import providers
from axiom.errors import AxiomError, UsageError


def add_tools(wanted: Sequence[str], *, editable: bool = False) -> dict[str, list[str]]:
    """Install requirements, wheels or project folders. Returns the tools of each package that changed."""
    before = _records()
    with tempfile.TemporaryDirectory(dir=settings.folder("packages")) as private:
        operands = [_operand(text, editable, private) for text in wanted]
        # Workers cannot write bytecode. Nothing from an index is built, so none of its code runs here.
        command = ["pip", "install", "--compile-bytecode", "--link-mode", "copy", "--only-binary", ":all:"]
        command += [
            "--constraints",
            "-",
            *["--reinstall-package=" + _name(each) for each in operands if each.endswith(".whl")],
        ]
        packages.uv([*command, *operands], ", ".join(wanted), "\n".join(_own_requirements()))
    changed = {package for package, record in _records().items() if before.get(package) != record}
    changed |= {providers.package_name(f"{_name(text)}.dist-info") for text in wanted if not _is_path(text)}
    found: dict[str, list[str]] = {}
    for name, published in providers.catalogue().items():
        for tool in published:
            if tool.package in changed:
                found.setdefault(tool.package, []).append(name)
    return found


def _is_path(text: str) -> bool:
    """As with agents, a bare name never means a folder, whatever is in the current one."""
    return "://" not in text and (
        text in (".", "..") or "/" in text or os.sep in text or text.endswith(".whl")
    )


def _name(text: str) -> str:
    """Of a requirement or a wheel, spelt as in a file's name."""
    name = os.path.basename(text).partition("-")[0] if _is_path(text) else Requirement(text).name
    return name.replace("-", "_")


def _operand(text: str, editable: bool, private: str) -> str:
    path = os.path.abspath(os.path.expanduser(text))
    if editable and not (_is_path(text) and os.path.isdir(path)):
        raise UsageError(f"--editable needs a project folder's path, such as ./{os.path.basename(path)}.")
    if not _is_path(text):
        return packages.checked([text])[0]
    if not os.path.exists(path):
        raise AxiomError(f"There is nothing at {path}. Name a project folder, a wheel or a package.")
    if editable:
        return f"--editable={path}"
    if path.endswith(".whl"):
        return path
    if not os.path.isdir(path):
        raise AxiomError(f"{path} is neither a wheel nor a project folder. Unpack it, or name one of those.")
    built = tempfile.mkdtemp(dir=private)
    packages.uv(["build", "--wheel", "--out-dir", built, path], text)
    return os.path.join(built, glob.glob("*.whl", root_dir=built)[0])


def _own_requirements() -> list[str]:
    """So that no provider can break Axiom by replacing it, or a package that it needs."""
    own = metadata.distribution("axiom-agents")
    required = (Requirement(text) for text in own.requires or ())
    needed = [each for each in required if not each.marker or each.marker.evaluate({"extra": "mcp"})]
    return [f"axiom-agents=={own.version}", *(f"{each.name}{each.specifier}" for each in needed)]


def _records() -> dict[str, tuple[str, int]]:
    return {package: (info, os.stat(info).st_mtime_ns) for package, info in providers.installed().items()}
