"""`axiom --help`. It reads the providers' metadata and nothing more."""

from axiom.agents.providers import catalogue
from axiom.cli.verbs import VERBS

_WIDTH = 100


def main(args: list[str]) -> None:
    print("Usage: axiom VERB [OPTIONS] | axiom TOOL [ARGS] | axiom AGENT/SKILL [ARGS]\n")
    for verb in VERBS:
        print(f"  {', '.join(verb.flags[:2]) + ' ' + verb.operands:<28}{verb.summary}")
    packages: dict[str, list[str]] = {}
    for name, published in catalogue().items():
        for tool in published:
            packages.setdefault(tool.package, []).append(name + " (published twice)" * (len(published) > 1))
    for package, names in sorted(packages.items()):
        print(f"\nTools from {package if package.isprintable() else ascii(package)}:")
        print("\n".join(_rows(names)))
    print("\nAGENT is a stored name, or a path to a folder or ZIP. Each verb and tool has its own --help.")


def _rows(names: list[str]) -> list[str]:
    """`textwrap` would bring in `re`, and double this command's own time."""
    rows = [""]
    for name in names:
        if rows[-1] and len(rows[-1]) + len(name) + 2 > _WIDTH:
            rows.append("")
        rows[-1] += f"  {name}"
    return rows
