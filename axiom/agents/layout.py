"""Where the code of a provider, and of the packages that it requires, lies."""

import os
import re

import msgspec

from axiom.agents.providers import Published, installed, metadata, package_name


class Layout(msgspec.Struct, frozen=True):
    #: The metadata folders of the provider and of all that it requires.
    infos: list[str]
    #: The folders that those were installed into.
    folders: list[str]
    #: The projects of those installed in editable mode. They hold more than code: perhaps secrets.
    projects: list[str]
    #: The `.pth` files that make those projects importable.
    hooks: list[str]


class _Folder(msgspec.Struct):
    editable: bool = False


class _Origin(msgspec.Struct):
    """`direct_url.json`"""

    url: str
    dir_info: _Folder | None = None


def layout_of(tool: Published) -> Layout:
    infos = _with_requirements(tool)
    projects, hooks = [], []
    for info in infos:
        if project := _project(info):
            projects.append(project)
            files = re.findall(r"^[^/,\n]+\.pth(?=,)", metadata(info, "RECORD"), re.MULTILINE)
            hooks += [os.path.realpath(os.path.join(os.path.dirname(info), file)) for file in files]
    folders = dict.fromkeys(os.path.dirname(info) for info in infos)
    return Layout(infos, [os.path.realpath(folder) for folder in folders], projects, hooks)


def _with_requirements(tool: Published) -> list[str]:
    # Every worker has Axiom already, without the project around it.
    others = {name: info for name, info in installed().items() if name not in (tool.package, "axiom-agents")}
    infos = [tool.info]
    for info in infos:
        headers = metadata(info, "METADATA").partition("\n\n")[0]
        for name, rest in re.findall(r"^Requires-Dist: *([\w.-]+)(.*)", headers, re.MULTILINE):
            wanted = info == tool.info or "extra" not in rest
            if wanted and (found := others.pop(package_name(f"{name.replace('-', '_')}.dist-info"), None)):
                infos.append(found)
    return infos


def _project(info: str) -> str | None:
    try:
        origin = msgspec.json.decode(metadata(info, "direct_url.json"), type=_Origin)
    except msgspec.DecodeError:
        return None
    if not (origin.dir_info and origin.dir_info.editable):
        return None
    from urllib.parse import unquote, urlsplit

    url = urlsplit(origin.url)
    path = unquote(url.path)
    if os.name == "nt":
        path = f"//{url.netloc}{path}" if url.netloc else path.lstrip("/")
    return os.path.realpath(path)
