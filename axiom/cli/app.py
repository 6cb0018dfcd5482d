"""The whole command line as one click application, for introspection and tests."""

import json
from importlib import import_module

import click

from axiom.agents.manifest import Argument
from axiom.agents.tools import Signature
from axiom.cli import run_words
from axiom.cli.verbs import VERBS
from axiom.cli.words import OWN, flag, own_flag
from axiom.text import one_line, printable

_TYPES = {"<string>": click.STRING, "<int>": click.INT, "<float>": click.FLOAT, "<bool>": click.BOOL}


class _Command(click.Command):
    """Its parameters describe it. The `axiom` command itself reads its words, so the two agree."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.args = args
        return args

    def invoke(self, ctx: click.Context) -> None:
        ctx.exit(run_words([str(self.name), *ctx.args]))


class App(_Command, click.Group):
    """`commands` holds each verb under its flag, and each tool that loads under its name."""

    #: Why each other tool is missing.
    problems: dict[str, str]

    def invoke(self, ctx: click.Context) -> None:
        ctx.exit(run_words(ctx.args))


def create_app() -> App:
    """The command line, with every installed tool described in a worker."""
    from axiom.library.installed import Installed

    app = App("axiom", help="Local AI agents whose skills are plain Python functions.")
    for verb in VERBS:
        command = getattr(import_module(f"axiom.cli.{verb.module}"), "command", None)
        app.add_command(_Command(verb.flags[0], params=command.params if command else [], help=verb.summary))
    with Installed() as installed:
        for name, skills in installed.ready().items():
            app.add_command(tool_command(name, skills.signature(name)))
        app.problems = installed.problems()
    return app


def tool_command(name: str, signature: Signature) -> click.Command:
    params: list[click.Parameter] = [_option(each, signature) for each in signature.args]
    for each in OWN:
        if each.name == "trust" and "/" not in name:
            continue
        spelt = own_flag(each, signature)
        is_flag, multiple = each.type == "<bool>", each.name == "grant"
        metavar = {"cwd": "DIR", "grant": "GRANT"}.get(each.name)
        params.append(
            click.Option([spelt], is_flag=is_flag, multiple=multiple, metavar=metavar, help=each.desc)
        )
    operands = (each.name.upper() if each.required else f"[{each.name.upper()}]" for each in signature.args)
    return _Command(
        name,
        params=params,
        help=printable(signature.summary),
        epilog="Give each argument by position or by name, and lists and objects as JSON.",
        options_metavar=one_line(" ".join(["[OPTIONS]", *operands])),
        add_help_option=False,
    )


def tool_help(name: str, signature: Signature) -> str:
    command = tool_command(name, signature)
    return printable(command.get_help(click.Context(command, info_name=f"axiom {name}")))


def _option(argument: Argument, signature: Signature) -> click.Option:
    spelt = flag(argument.name)
    default = signature.defaults.get(argument.name)
    shown = None if default is None else f"[default: {json.dumps(default, ensure_ascii=False)[:200]}]"
    kind: click.ParamType[object] = _TYPES.get(argument.type, click.STRING)
    metavar = None
    if argument.name in signature.untyped:
        metavar = "VALUE"
    elif argument.type not in _TYPES:
        metavar = "JSON_LIST" if argument.type == "<list>" else "JSON_OBJECT"
    elif argument.choices:
        kind = click.Choice(argument.choices)
    is_flag = argument.type == "<bool>"
    option = click.Option(
        ["--x/--no-x" if is_flag else "--x"],
        type=None if is_flag else kind,
        required=argument.required,
        metavar=metavar,
        help=" ".join(filter(None, [argument.desc, shown])),
    )
    # Set afterwards, since a manifest allows names that click would not.
    option.name, option.opts = argument.name, [spelt]
    option.secondary_opts = [f"--no-{spelt[2:]}"] if is_flag else []
    return option
