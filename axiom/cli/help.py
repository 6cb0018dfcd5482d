"""`axiom --help`."""

from axiom.cli.verbs import VERBS


def main(args: list[str]) -> None:
    print("Usage: axiom VERB [OPTIONS] | axiom TOOL [ARGS] | axiom AGENT/SKILL [ARGS]\n")
    for verb in VERBS:
        print(f"  {', '.join(verb.flags[:2]) + ' ' + verb.operands:<28}{verb.summary}")
    print("\nAGENT is a stored name, or a path to a folder or ZIP. Each verb has its own --help.")
