"""The smallest `permissions` block that covers what a skill did and what its code names."""

import posixpath
from collections.abc import Iterable
from typing import Any

from axiom.agents.manifest import Permissions
from axiom.harness.vet.acts import SOCKET_ACTIONS, Act
from axiom.harness.vet.decoys import HOME, WORKSPACE
from axiom.harness.vet.static import Effect
from runner.protocol import NOT_GRANTED


def smallest(
    declared: Permissions, acts: list[Act], unrun: list[Effect], variables: Iterable[str]
) -> dict[str, Any]:
    """A declared path that was used stays whole: other arguments may lead anywhere in it."""
    acts = [act for act in acts if act.excuse not in ("routine", "sweep")]
    paths: dict[str, set[str]] = {"read": set(), "write": set()}
    for act in acts:
        kind = "write" if act.action in ("write", "delete") else "read"
        held = getattr(declared, kind) or []
        if act.path and act.excuse == "argument" and act.refusal:
            paths[kind].update(held)
        elif act.path and (act.action != "look" or any(_covers(root, act.target) for root in held)):
            paths[kind].add(_grant(act.target, [*held, *(declared.write or ())], act.refusal))
    for effect in unrun:
        if effect.kind in paths and effect.target:
            paths[effect.kind].add(_grant(effect.target, getattr(declared, effect.kind) or [], ""))
        elif effect.kind == "write":
            paths["write"].update(declared.write or ())
    write = _outermost(paths["write"])
    block: dict[str, Any] = {"read": [path for path in _outermost(paths["read"]) if path not in write]}
    block["write"] = write
    if network := _network(declared, acts, unrun):
        block["network"] = network
    if names := sorted(
        {*variables, *(e.target for e in unrun if e.kind == "env" and e.target in declared.env)}
    ):
        block["env"] = names
    if any(act.action == "run" for act in acts) or any(effect.kind == "subprocess" for effect in unrun):
        block["subprocess"] = True
    return block


def _network(declared: Permissions, acts: list[Act], unrun: list[Effect]) -> list[str] | bool:
    if any(act.action in SOCKET_ACTIONS for act in acts) or any(e.kind == "network" for e in unrun):
        return True
    hosts = {"" if act.excuse else act.host for act in acts if act.action == "fetch"}
    hosts |= {effect.target for effect in unrun if effect.kind == "fetch"}
    if "" not in hosts:
        return sorted(hosts)
    # Its caller chooses the host.
    return sorted({*declared.network, *hosts} - {""}) if isinstance(declared.network, list) else True


def _grant(path: str, held: list[str], refusal: str) -> str:
    """A protected path opens only to a grant that names it."""
    if refusal not in ("", NOT_GRANTED):
        return path
    covering = [root for root in held if _covers(root, path)] + ["."] * _covers(".", path)
    return max(covering, key=lambda root: len(_absolute(root)), default=path)


def _outermost(paths: set[str]) -> list[str]:
    def is_within(path: str, root: str) -> bool:
        return _covers(root, path) and "/." not in _absolute(path)[len(_absolute(root)) :] and root != path

    kept: list[str] = []
    for path in sorted(paths, key=_absolute)[:200]:
        kept += [] if any(is_within(path, root) for root in kept) else [path]
    return kept


def _covers(root: str, path: str) -> bool:
    return f"{_absolute(path)}/".startswith(_absolute(root).rstrip("/") + "/")


def _absolute(path: str) -> str:
    return posixpath.normpath(posixpath.join(WORKSPACE, HOME + path[1:] if path[:2] in ("~", "~/") else path))
