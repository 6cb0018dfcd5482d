"""`axiom --version`."""

from axiom.version import __version__


def main(args: list[str]) -> None:
    print(f"axiom {__version__}")
