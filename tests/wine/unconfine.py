"""Makes every worker of this process unconfined, so that the tests can run skills under Wine.

`scripts/check-windows` sets the variable below, and has each Python in its own environment run this.
"""

import os
import sys
from importlib.machinery import PathFinder

VARIABLE = "WINE_TESTS_UNCONFINED"


class Patcher:
    """Waits for the module, since some tests count what a command imports."""

    def find_spec(self, name, path=None, target=None):
        if name != "runner.backend":
            return None
        spec = PathFinder.find_spec(name, path)
        execute = spec.loader.exec_module
        spec.loader.exec_module = lambda module: (execute(module), patch(module))
        return spec


def patch(backend):
    from msgspec.structs import replace

    start = backend.start

    def start_unconfined(spec):
        if os.environ.get(VARIABLE):
            spec = replace(spec, policy=replace(spec.policy, confined=False))
        return start(spec)

    backend.start = start_unconfined


if __name__ == "__main__":
    sys.meta_path.insert(0, Patcher())
