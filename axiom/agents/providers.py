"""The tools that installed packages publish. Only metadata is read; no provider is ever imported here.

`--help` comes through this module, and importing `importlib.metadata` would take longer than all the rest.
"""

import os
import sys

from axiom.errors import AxiomError

GROUP = "[axm.tools]"


class UnknownTool(AxiomError):
    pass


class Published:
    """One entry point."""

    def __init__(self, name: str, target: str, info: str) -> None:
        self.name = name
        #: `module:attribute`
        self.target = target
        #: The metadata folder of its package.
        self.info = info
        self.package = package_name(os.path.basename(info))


def package_name(text: str) -> str:
    """The one spelling of the package that a metadata folder, such as `My_Tools-1.0.dist-info`, is for."""
    return text.rpartition(".")[0].partition("-")[0].lower().replace("_", "-").replace(".", "-")


def installed() -> dict[str, str]:
    """Each package's metadata folder. As with imports, the first on the search path wins."""
    # Skills write to the current folder, so what lies there is not installed unless the user says so.
    named = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    skipped = {os.getcwd()} - {os.path.abspath(entry) for entry in named if entry}
    found: dict[str, str] = {}
    for folder in map(os.path.abspath, sys.path):
        try:
            entries = [] if folder in skipped else os.listdir(folder)
        except OSError:
            continue
        for entry in sorted(entries):
            if entry.endswith((".dist-info", ".egg-info")):
                found.setdefault(package_name(entry), os.path.join(folder, entry))
    return found


def metadata(info: str, file: str) -> str:
    """A file of a metadata folder, or nothing: one damaged package must not hide the others."""
    try:
        with open(os.path.join(info, file), "rb") as stream:
            return stream.read().decode(errors="replace").removeprefix("\ufeff")
    except OSError:
        return ""


def catalogue() -> dict[str, list[Published]]:
    """By name, in order. A name with more than one entry cannot be used."""
    found: dict[str, list[Published]] = {}
    for info in installed().values():
        text = metadata(info, "entry_points.txt")
        section = None
        for line in map(str.strip, text.splitlines() if GROUP in text else ()):
            name, equals, target = (part.strip() for part in line.partition("="))
            if line.startswith("["):
                section = line
            elif section == GROUP and equals and _is_usable(name):
                target = "".join(target.partition("[")[0].split())
                found.setdefault(name, []).append(Published(name, target, info))
    return dict(sorted(found.items()))


def find(name: str, known: dict[str, list[Published]]) -> Published:
    if name not in known:
        from axiom.text import did_you_mean

        raise UnknownTool(
            f"No tool named {name!r} is installed.{did_you_mean(name, known)} "
            "'axiom --help' lists the tools, and 'axiom --add-tools PACKAGE' installs more."
        )
    if len(known[name]) > 1:
        packages = " and ".join(each.package for each in known[name])
        raise AxiomError(f"The tool {name!r} is published by {packages}. Uninstall all but one of them.")
    return known[name][0]


def _is_usable(name: str) -> bool:
    """Not a comment, and not what the command line reads as a verb or as AGENT/SKILL."""
    return name[:1] not in "#;-" and "/" not in name and name.isprintable()
