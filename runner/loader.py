"""In the worker, once it is confined and has a call: import the function."""

import os
import site
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType
from typing import Any

from runner.spec import Code


class _NamedPackages:
    """Finds packages whose parent folder cannot be listed. It is asked last, so a bundle's own names win."""

    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        folder = self._folders.get(name)
        return spec_from_file_location(name, os.path.join(folder, "__init__.py")) if folder else None


def forget_own_modules() -> None:
    """Once all are imported. The worker holds its own references, and a skill may bring the same names."""
    for name in list(sys.modules):
        if name.partition(".")[0] in ("runner", "typing_extensions"):
            del sys.modules[name]


def prepare(code: Code) -> None:
    """Set up the search path. This runs `.pth` files, so it comes with the first call."""
    if code.folder is not None:
        beside = os.path.dirname(os.path.normpath(os.path.join(code.folder, code.module)))
        sys.path[:0] = dict.fromkeys([beside, code.folder])
    # A site may also be one `.pth` file. It runs alone, and last, since it may import from beside it.
    files = [path for path in code.sites if path.endswith(".pth")]
    for folder in code.sites:
        if folder not in files:
            site.addsitedir(folder)
    sys.path += code.path
    for file in files:
        site.addpackage(*os.path.split(file), None)
    sys.meta_path.append(_NamedPackages(code.packages))


def load(code: Code) -> Callable[..., Any]:
    """`code.function` is a name, or `name text` for the function that `name(text)` makes."""
    module = import_module(code.module) if code.folder is None else _import_file(code.folder, code.module)
    name, is_maker, text = code.function.partition(" ")
    function: Callable[..., Any] = getattr(module, name)
    return function(text) if is_maker else function


def _import_file(folder: str, file: str) -> ModuleType:
    """Import it as a member of its packages, and by its place, whatever else has the same name."""
    parts = os.path.normpath(file).removesuffix(".py").split(os.sep)
    if parts[-1] == "__init__" and len(parts) > 1:
        parts.pop()
    name = ""
    for depth, part in enumerate(parts, 1):
        parent, plain = name, part.replace(".", "_")
        taken = plain in sys.stdlib_module_names or plain == "msgspec"
        name = f"{parent}.{plain}" if parent else f"_skill_{plain}" if taken else plain
        path = os.path.join(
            folder, file if depth == len(parts) else os.path.join(*parts[:depth], "__init__.py")
        )
        if name not in sys.modules:
            _execute(name, path, required=depth == len(parts))
            if parent:
                setattr(sys.modules[parent], plain, sys.modules[name])
    return sys.modules[name]


def _execute(name: str, path: str, required: bool) -> None:
    spec = spec_from_file_location(name, path) if required or os.path.exists(path) else None
    if spec is None:
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [os.path.dirname(path)]
    module = sys.modules[name] = module_from_spec(spec)
    try:
        if spec.loader is not None:
            spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
