"""Landlock: from here on, the process can open only what a ruleset names."""

import os
import stat
import struct
from collections.abc import Iterable

from runner.linux import kernel

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR = 1, 2, 4, 8
_REMOVE_DIR, _REMOVE_FILE, _MAKE_DIR, _MAKE_REG, _MAKE_SYM = 1 << 4, 1 << 5, 1 << 7, 1 << 8, 1 << 12
_REFER, _TRUNCATE = 1 << 13, 1 << 14

READ = READ_FILE | READ_DIR
WRITE = (
    READ | WRITE_FILE | _TRUNCATE | _REFER | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_REG | _MAKE_SYM
)
_ON_FILES = EXECUTE | WRITE_FILE | READ_FILE | _TRUNCATE

_TCP_BIND_AND_CONNECT = 3
_SCOPE_SOCKETS_AND_SIGNALS = 3
_PATH_BENEATH = 1


def version() -> int:
    """The kernel's ABI, or 0 where Landlock is missing or switched off."""
    try:
        return kernel.syscall("landlock_create_ruleset", 0, 0, 1)
    except OSError:
        return 0


def restrict(grants: Iterable[tuple[str, int]], abi: int, network: bool) -> None:
    """Allow each path, and what lies below it, the given rights. A path that is missing is left out."""
    handled = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(abi, 16)) - 1
    net = _TCP_BIND_AND_CONNECT if abi >= 4 and not network else 0
    attributes = struct.pack("QQQ", handled, net, _SCOPE_SOCKETS_AND_SIGNALS if abi >= 6 else 0)
    ruleset = kernel.syscall("landlock_create_ruleset", attributes, len(attributes), 0)
    for path, rights in grants:
        try:
            handle = os.open(path, os.O_PATH)
        except OSError:
            continue
        if not stat.S_ISDIR(os.fstat(handle).st_mode):
            rights &= _ON_FILES
        kernel.syscall(
            "landlock_add_rule", ruleset, _PATH_BENEATH, struct.pack("=Qi", rights & handled, handle), 0
        )
        # /proc makes a new inode, which the rule would not cover, for an entry that nobody holds open.
        if not path.startswith("/proc/self/"):
            os.close(handle)
    kernel.syscall("landlock_restrict_self", ruleset, 0)
    os.close(ruleset)
