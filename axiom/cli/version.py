"""`axiom --version`."""

from axiom import __version__


def main(args: list[str]) -> None:
    print(f"axiom {__version__}")
