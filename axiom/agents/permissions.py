"""What a skill may do: the defaults, its manifest's permissions and the user's grants."""

from collections.abc import Iterable

import msgspec

from axiom.agents.agent import Agent
from axiom.agents.manifest import Limits, Permissions
from axiom.errors import UsageError

DEFAULT_LIMITS = Limits(timeout=30, cpu=30, memory_mb=1024, disk_mb=1024, processes=256, result_mb=16)


def effective(agent: Agent, skill_name: str) -> Permissions:
    """The defaults filled in and the grants added. Paths stay as written: relative to the workspace, or ~."""
    own = agent.manifest.skills[skill_name].permissions
    default_write = [] if skill_name in (agent.manifest.safe or ()) else ["."]
    filled = msgspec.structs.replace(
        own,
        read=["."] if own.read is None else own.read,
        write=default_write if own.write is None else own.write,
    )
    return merge(filled, agent.grants)


def merge(*parts: Permissions) -> Permissions:
    """All that any of them allows."""

    def union(lists: Iterable[list[str] | bool | None]) -> list[str]:
        return list(dict.fromkeys(item for items in lists if isinstance(items, list) for item in items))

    networks = [part.network for part in parts]
    return Permissions(
        read=union(part.read for part in parts),
        write=union(part.write for part in parts),
        network=True in networks or union(networks) or False,
        env=union(part.env for part in parts),
        subprocess=any(part.subprocess for part in parts),
    )


def parse_grants(grants: Iterable[str]) -> Permissions:
    """The values of `--grant`."""
    named: dict[str, list[str]] = {"read": [], "write": [], "network": [], "env": []}
    whole = set()
    for grant in [grants] if isinstance(grants, str) else grants:
        kind, equals, value = grant.partition("=")
        if grant in ("network", "subprocess"):
            whole.add(grant)
        elif kind in named and equals:
            try:
                named[kind].append(clean(kind, value))
            except ValueError as error:
                raise UsageError(f"--grant {grant!r}: {error}") from None
        else:
            raise UsageError(
                f"{grant!r} is not a grant. "
                "Use read=PATH, write=PATH, network[=HOST], env=NAME or subprocess."
            )
    return Permissions(
        read=named["read"] or None,
        write=named["write"] or None,
        network="network" in whole or named["network"] or False,
        env=named["env"],
        subprocess="subprocess" in whole,
    )


def as_grants(permissions: Permissions) -> list[str]:
    """The reverse of `parse_grants`."""
    grants = [f"read={path}" for path in permissions.read or ()]
    grants += [f"write={path}" for path in permissions.write or ()]
    if isinstance(permissions.network, list):
        grants += [f"network={host}" for host in permissions.network]
    elif permissions.network:
        grants.append("network")
    grants += [f"env={name}" for name in permissions.env]
    return grants + ["subprocess"] * permissions.subprocess


def clean(kind: str, value: str) -> str:
    """The one spelling of a path, host or variable name. Raises ValueError, with the fix."""
    if not value.strip() or any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in value):
        raise ValueError("It is empty or holds a character that is not text. Type it again.")
    if kind == "network":
        if any(letter in value for letter in "/\\@?#, "):
            raise ValueError("Give one host name alone, such as api.example.com.")
        return value.lower()
    if kind == "env":
        if any(letter in value for letter in "=$%*, "):
            raise ValueError("Give the name of one variable alone, such as API_TOKEN.")
        return value
    is_workspace = value[0] == "." and set(value.replace("\\", "/").split("/")) <= {".", ""}
    return "." if is_workspace else value
