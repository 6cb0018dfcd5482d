"""`axiom TOOL` and `axiom AGENT/SKILL`."""

import json
import sys
from typing import TYPE_CHECKING, Any

from axiom.errors import UsageError
from axiom.text import printable

if TYPE_CHECKING:
    from axiom.agents.tools import Signature
    from axiom.contracts import ToolResult


def main(words: list[str]) -> int:
    from axiom.cli.words import parse

    ref, *rest = words
    signature = _signature(ref, rest)
    try:
        args, own = parse(signature, rest)
    except UsageError as error:
        raise UsageError(f"{error} See 'axiom {ref} --help'.") from None
    if own.pop("help", False):
        from axiom.cli.app import tool_help

        print(tool_help(ref, signature))
        return 0
    return _run(ref, args, **own)


def _signature(ref: str, words: list[str]) -> "Signature":
    from axiom.agents.providers import UnknownTool
    from axiom.agents.tools import Signature
    from axiom.calls.arguments import BadArguments
    from axiom.calls.describe import BrokenTool
    from axiom.cli.words import parse
    from axiom.library.lookup import signature_of

    try:
        return signature_of(ref)
    except UnknownTool as error:
        raise UsageError(_instead(ref) or str(error)) from None
    except BadArguments as error:
        raise UsageError(str(error)) from None
    except BrokenTool:
        # It may need an option just to load. Only now are the options read without knowing the tool's own.
        ours = ("--grant", "--unconfined", "--axiom-grant", "--axiom-unconfined")
        grants = [
            word for at, word in enumerate(words) if word.startswith(ours) or words[at - 1] in ours[::2]
        ]
        if not grants:
            raise
        own = parse(Signature(), grants)[1]
        return signature_of(ref, grant=own["grant"], unconfined=own.get("unconfined", False))


def _instead(word: str) -> str | None:
    """What was probably meant by a first word that is no tool."""
    from axiom.agents import store
    from axiom.cli.verbs import VERBS

    if any(f"--{word}" in verb.flags for verb in VERBS):
        return f"No tool named {word!r} is installed. Did you mean 'axiom --{word}'?"
    if word in (*store.BUILTIN, *store.names()):
        return f"{word} is an agent. Chat with 'axiom --run {word}', or call a skill as 'axiom {word}/SKILL'."
    return None


def _run(ref: str, args: dict[str, Any], json_output: bool = False, **options: Any) -> int:
    from axiom.calls.arguments import BadArguments
    from axiom.calls.skills import direct
    from axiom.cli.terminal import TerminalUser
    from axiom.library.lookup import open_skill

    user = TerminalUser()
    skills, name = open_skill(ref, user=user, **options)
    with skills:
        try:
            checked = skills.check(name, args)
        except BadArguments as error:
            raise UsageError(f"{error} See 'axiom {ref} --help'.") from None
        outcome = skills.call(name, checked, approve=direct)
        if outcome.output:
            user.notice(outcome.output.rstrip("\n"))
        return _print(outcome.result(), json_output)


def _print(result: "ToolResult", json_output: bool) -> int:
    if result.success or (json_output and result.data):
        text = result.text
        if json_output or text is None:
            # Escapes keep it valid JSON on a terminal too.
            text = json.dumps(result.data, indent=2, ensure_ascii=False)
            text = json.dumps(result.data, indent=2) if _shown(text) != text else text
        print(_shown(text), end="" if text.endswith("\n") else "\n", flush=True)
    if result.success:
        return 0
    from axiom.calls.shaped import explanation

    print(printable(explanation(result)), file=sys.stderr)
    return 1


def _shown(text: str) -> str:
    """A pipe gets the text exactly; a terminal gets nothing that it would obey."""
    return printable(text) if sys.stdout.isatty() else text
