"""`axiom --create [DIR]`."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from axiom.agents import create, needs, store
from axiom.agents.compiler import Choices, compile_agent
from axiom.agents.derive import Proposal, propose
from axiom.agents.summary import signature
from axiom.cli import options
from axiom.cli.compile import extras
from axiom.cli.terminal import TerminalUser
from axiom.errors import AxiomError
from axiom.text import one_line

T = TypeVar("T")


@click.command()
@click.argument("folder", metavar="[DIR]", required=False)
@click.option(
    "--from", "file", metavar="FILE.py", help="Make a skill of each function, and ask no questions."
)
@click.option("--name", metavar="NAME", help="Store the agent as NAME (default: the folder's name).")
@click.option("--safe", multiple=True, metavar="SKILL", help="Let SKILL run without asking (repeatable).")
@click.option("--model", metavar="NAME", help="The model that the manifest names (default: auto).")
@options.base_url
@click.option("--force", is_flag=True, help="Overwrite files, and replace an agent of this name.")
@options.trust
@options.grant
@extras
@options.unconfined
def command(
    folder: str | None,
    file: str | None,
    name: str | None,
    safe: tuple[str, ...],
    model: str | None,
    base_url: str | None,
    **flags: Any,
) -> None:
    """Write an agent into DIR and compile it. With no Python file, it writes a small example."""
    user, choices = TerminalUser(), Choices(**flags)
    is_wizard = user.present and file is None
    file = file or create.default_file(folder)

    def free(typed: str) -> str:
        choices.check(store.canonical(typed))
        return typed

    if is_wizard and name is None:
        name = _ask("Name of the agent", create.default_name(folder, file), free)
    name = free(name or create.default_name(folder, file))
    folder = folder or name
    if is_wizard:
        proposal = _ask("Python file with its functions, or 'example'", file or "example", _read)
    else:
        proposal = propose(file) if file else create.example()
    for key, skill in proposal.skills.items():
        user.notice(f"  {signature(key, skill)}: {one_line(skill.desc)}")
    for note in proposal.notes:
        user.notice(f"Note: {one_line(note)}")
    unasked = create.skill_names(proposal, safe)
    if is_wizard and not safe:
        question = "Which may run without asking you? Their names, 'all' or 'none'"
        unasked = _ask(question, "none", lambda typed: _skills(proposal, typed))
    if is_wizard and model is None:
        model = _choose_model(base_url, user)

    create.write_folder(
        folder, proposal, name=name, model=model or "auto", safe=unasked, force=choices.force, user=user
    )
    print(f"Wrote {needs.quote(folder)}.")
    try:
        print(compile_agent(name, folder, choices, user))
    except AxiomError as error:
        again = f"axiom --compile {needs.quote(name)} {needs.quote(folder)}"
        raise AxiomError(f"{error}\nThe folder is written. When that is put right, run: {again}") from None
    print(f"Chat with it: axiom --run {needs.quote(name)}")


def _ask(question: str, default: str, read: Callable[[str], T]) -> T:
    """Ask until `read` accepts the answer."""
    while True:
        try:
            return read(click.prompt(question, default=one_line(default), err=True).strip())
        except AxiomError as error:
            TerminalUser().notice(str(error))


def _read(typed: str) -> Proposal:
    if typed == "example":
        return create.example()
    # A file dragged into a terminal arrives in quotes, or with its spaces escaped.
    return propose(os.path.expanduser(typed.strip("'\"").replace("\\ ", " ")))


def _skills(proposal: Proposal, typed: str) -> list[str]:
    keywords = {"all": list(proposal.skills), "none": []}
    return create.skill_names(proposal, keywords.get(typed.lower(), typed.replace(",", " ").split()))


def _choose_model(base_url: str | None, user: TerminalUser) -> str:
    from axiom.models.connect import available

    try:
        names = list(dict.fromkeys(["auto", *available(base_url)]))
    except AxiomError as error:
        user.notice(str(error))
        names = ["auto"]
    for number, name in enumerate(names, 1):
        note = " (a suitable model that you have, or one to download)" if name == "auto" else ""
        user.notice(f"  {number}. {one_line(name)}{note}")

    def pick(typed: str) -> str:
        if typed.isdecimal() and not 0 < int(typed[:9]) <= len(names):
            raise AxiomError(f"Type a number from 1 to {len(names)}, or a model's name.")
        return names[int(typed) - 1] if typed.isdecimal() else typed

    return _ask("Model, by number or name", "auto", pick)
