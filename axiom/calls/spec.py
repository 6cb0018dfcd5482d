"""From an agent's skill to what the runner needs: its code, its policy and its limits."""

import functools
import os
import site
import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING

import msgspec

from axiom import settings
from axiom.agents.agent import Agent
from axiom.agents.permissions import effective
from runner.rules import inside
from runner.spec import Code, Limits, Policy, Spec, Tree

if TYPE_CHECKING:
    from axiom.agents.layout import Layout


class Setting(msgspec.Struct, frozen=True):
    """Where skills run. Testing and vetting give decoys for all of it."""

    #: Absolute and free of links, as `home` is.
    workspace: str
    #: Whether the user named the workspace, and did not merely start in it.
    named: bool
    home: str
    #: Where granted variables come from; None for the user's own.
    variables: dict[str, str] | None = None
    #: Where scratch folders and journals go; None for Axiom's stored data.
    data: str | None = None


def user_setting(cwd: str | os.PathLike[str] | None) -> Setting:
    home = os.path.realpath(os.path.expanduser("~"))
    # In Python, cwd="." is how a caller says "wherever I am".
    return Setting(os.path.realpath(os.path.expanduser(cwd or ".")), cwd not in (None, "."), home)


def journals(workspace: str, data: str | None = None) -> str:
    """The folder of one workspace's journals."""
    from hashlib import sha256

    return os.path.join(data or settings.home(), "undo", sha256(os.fsencode(workspace)).hexdigest()[:32])


def spec_for(agent: Agent, name: str, setting: Setting) -> Spec:
    skill = agent.manifest.skills[name]
    sites, packages = _own_packages()
    dependencies = [os.path.realpath(agent.dependencies)] if agent.dependencies else []
    snapshot = os.path.realpath(agent.snapshot)
    assert skill.module is not None and skill.function_name is not None
    code = Code(skill.module, skill.function_name, snapshot, dependencies, sites, packages)
    return _spec(agent, name, setting, code, [snapshot, *dependencies, *sites], [])


def hosted_spec(agent: Agent, name: str, setting: Setting, layout: "Layout", function: str) -> Spec:
    """For a skill that adopts a tool. `function` is one in `axiom.calls.hosted`, as `module:function`.

    The agent's own code and packages stay out, so they cannot stand in for the provider's.
    """
    sites, packages = _own_packages()
    module, _, function = function.partition(":")
    # Only a folder made for packages is readable whole. In any other, protected names stay protected.
    loose = [folder for folder in layout.folders if folder not in sites]
    code = Code(f"axiom.calls.hosted.{module}", function, None, layout.hooks, [*loose, *sites], packages)
    return _spec(agent, name, setting, code, sites, [*loose, *layout.projects])


def _spec(
    agent: Agent, name: str, setting: Setting, code: Code, runtime: list[str], projects: list[str]
) -> Spec:
    skill = agent.manifest.skills[name]
    granted = effective(agent, name)
    variables = os.environ if setting.variables is None else setting.variables
    # Without the user's time zone a skill would silently give the wrong date.
    names = [key for key in variables if key != "AXIOM_API_KEY"] if agent.unconfined else [*granted.env, "TZ"]
    source = [os.path.realpath(agent.source)] if agent.source else []
    policy = Policy(
        setting.workspace,
        setting.home,
        _trees(agent, name, setting) + [Tree(project, named=False) for project in projects],
        runtime=[*runtime, *code.packages.values()],
        hidden=[settings.home(), *filter(None, [setting.data])],
        fixed=_running_program() + [path for path in source if os.path.isfile(path)],
        sources=source + projects + _searched_projects(),
        network=granted.network is True,
        subprocess=granted.subprocess,
        env={key: variables[key] for key in names if key in variables},
        confined=not agent.unconfined,
    )
    limits = {key: value for key, value in msgspec.structs.asdict(skill.limits).items() if value is not None}
    cells = os.path.join(setting.data, "scratch") if setting.data else settings.folder("scratch")
    ledger = os.path.join(settings.home(), "scratch") if setting.data else ""
    return Spec(code, policy, Limits(**limits), cells, journals(setting.workspace, setting.data), ledger)


def _trees(agent: Agent, name: str, setting: Setting) -> list[Tree]:
    # Below these, a link may be a skill's own work or a stranger's, so it must not carry a grant elsewhere.
    writes = (path for other in agent.manifest.skills for path in effective(agent, other).write or ())
    tainted = sorted({setting.workspace, *(_absolute(path, setting) for path in writes)}, key=len)
    granted = effective(agent, name)
    trees = []
    for write, paths in ((False, granted.read), (True, granted.write)):
        for written in paths or ():
            if written == ".":
                shallow = not setting.named and inside(setting.home, setting.workspace)
                trees.append(Tree(setting.workspace, write, shallow, named=False))
                continue
            path = _absolute(written, setting)
            anchor = next((root for root in tainted if inside(path, root)), path)
            rest = os.path.relpath(path, anchor)
            trees.append(Tree(os.path.normpath(os.path.join(os.path.realpath(anchor), rest)), write))
    return trees


def _absolute(path: str, setting: Setting) -> str:
    if path == "~" or path.startswith(("~/", "~\\")):
        path = setting.home + path[1:]
    return os.path.normpath(os.path.join(setting.workspace, path))


@functools.cache
def _own_packages() -> tuple[list[str], dict[str, str]]:
    """Our environment's package folders, and our own two packages, which may lie in a project instead."""
    folders = [*site.getsitepackages(), site.getusersitepackages()]
    sites = [os.path.realpath(folder) for folder in folders if folder in sys.path]
    specs = (find_spec(name) for name in ("axiom", "runner"))
    return sites, {
        spec.name: os.path.realpath(os.path.dirname(spec.origin)) for spec in specs if spec and spec.origin
    }


def _searched_projects() -> list[str]:
    """What editable packages and PYTHONPATH put on our search path. Code planted there runs unconfined."""
    sites = _own_packages()[0]
    searched = [os.path.realpath(entry) for entry in sys.path]
    first = next((at for at, entry in enumerate(searched) if entry in sites), len(searched))
    named = os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
    return [entry for entry in (*searched[first:], *map(os.path.realpath, named)) if entry not in sites]


@functools.cache
def _running_program() -> list[str]:
    paths = [sys.executable, os.path.dirname(sys.executable)]
    if sys.prefix != sys.base_prefix:
        paths.append(sys.prefix)
    return [os.path.realpath(path) for path in paths]
