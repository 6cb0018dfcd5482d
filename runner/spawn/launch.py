"""How a new Python is started on one of our modules, and the first thing that a worker is told."""

import functools
import os
import sys
from importlib.util import find_spec

import msgspec

from runner.cell import Canaries
from runner.spec import Spec

# Our package is given by its own folder, since the one above it may be a project that stays unreadable.
_START = """
import sys
standard = sys.path[:]
package = sys.modules['runner'] = type(sys)('runner')
package.__path__ = sys.argv[2:3]
sys.path += sys.argv[3:]
__import__(sys.argv[1], fromlist=['main']).main(standard)
"""


class Launch(msgspec.Struct, frozen=True):
    spec: Spec
    scratch: str
    #: What `sys.executable` is to a skill.
    executable: str
    canaries: Canaries
    #: A listener that the worker must fail to reach: a loopback port, or the path of a Unix socket.
    listener: int | str = 0
    #: For macOS: the Seatbelt profile and its parameters.
    profile: str = ""
    parameters: dict[str, str] = {}


@functools.cache
def own_folders() -> list[str]:
    """Our package, then the folders that hold what it imports."""
    specs = (find_spec(name) for name in ("msgspec", "psutil"))
    holders = {os.path.dirname(os.path.dirname(spec.origin)): None for spec in specs if spec and spec.origin}
    return [os.path.realpath(path) for path in (os.path.dirname(os.path.dirname(__file__)), *holders)]


def command(module: str) -> list[str]:
    """It reads no configuration, and has nothing of the current folder on its path."""
    # On Windows an environment's python.exe only starts the real one, as a second process.
    python = getattr(sys, "_base_executable", sys.executable) if sys.platform == "win32" else sys.executable
    return [python, "-I", "-S", "-X", "utf8", "-c", _START, module, *own_folders()]


def variables() -> dict[str, str]:
    """The few of ours without which Python does not start, or Windows makes no AppContainer."""
    names = ("LOCALAPPDATA", "SYSTEMDRIVE", "SYSTEMROOT") if sys.platform == "win32" else ("LD_LIBRARY_PATH",)
    return {name: os.environ[name] for name in names if name in os.environ}
