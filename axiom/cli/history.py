"""`axiom --history [AGENT]`."""

import json
from datetime import datetime

import click

from axiom.agents.load import key_of
from axiom.cli import options
from axiom.cli.table import print_table
from axiom.conversation import history
from axiom.conversation.transcript import closing
from axiom.errors import AxiomError, UsageError
from axiom.text import did_you_mean, printable


@click.command()
@click.argument("agent", required=False)
@click.option("--session", metavar="NAME", help="Print the conversation of this name.")
@options.as_json
def command(agent: str | None, session: str | None, as_json: bool) -> None:
    """List the saved conversations, of all agents or of one, or print one of them."""
    if session is None:
        _list(history.sessions(None if agent is None else key_of(agent)), as_json)
        return
    if agent is None:
        raise UsageError("Name the agent too: axiom --history AGENT --session NAME")
    key = key_of(agent)
    turns = history.read(key, session)
    if not turns:
        hint = did_you_mean(session, [summary.session for summary in history.sessions(key)])
        raise AxiomError(
            f"{agent} has no conversation named {session!r}.{hint} 'axiom --history' lists them."
        )
    if as_json:
        entries = [
            {"began": _time(turn.began), "finished": not closing(turn.messages), "messages": turn.messages}
            for turn in turns
        ]
        print(json.dumps({"agent": _name(key), "session": session, "turns": entries}, indent=2))
    else:
        print("\n\n".join(map(_turn, turns)))


def _list(summaries: list[history.Summary], as_json: bool) -> None:
    entries = [
        {
            "agent": _name(summary.agent),
            "session": summary.session,
            "turns": summary.turns,
            "updated": _time(summary.updated),
            "opening": summary.opening,
        }
        for summary in summaries
    ]
    if as_json:
        print(json.dumps(entries, indent=2))
    elif not entries:
        print("No conversation is saved. 'axiom --run AGENT' starts one.")
    else:
        rows = [[key.upper() for key in entries[0]]]
        for entry in entries:
            brief = entry | {"opening": " ".join(str(entry["opening"]).split())[:40]}
            brief["updated"] = str(entry["updated"])[:16].replace("T", " ")
            rows.append([str(value) for value in brief.values()])
        print_table(rows)
        print("\nTo read one: axiom --history AGENT --session SESSION")


def _turn(turn: history.Turn) -> str:
    said = []
    for message in turn.messages:
        if text := message.get("content"):
            said.append(({"user": "you", "tool": "result"}.get(message["role"], "agent"), text))
        for call in message.get("tool_calls") or ():
            said.append(("call", "{name} {arguments}".format_map(call["function"])))
    # Later lines are indented, so that no text can pass for another speaker's.
    lines = [f"{who + ':':8}" + printable(text).replace("\n", "\n" + " " * 8) for who, text in said]
    return "\n".join([_time(turn.began) + " (unfinished)" * bool(closing(turn.messages)), *lines])


def _name(key: str) -> str:
    return key.removeprefix("builtin:")


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")
