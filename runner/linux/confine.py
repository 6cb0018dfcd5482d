"""In a newly forked worker: give up everything, then prove it."""

import os
import socket
import struct
from collections.abc import Iterator

from runner import canary
from runner.backend import SandboxError
from runner.linux import kernel, landlock, seccomp, system
from runner.linux.link import Launch
from runner.rlimits import set_rlimits
from runner.rules import Rules
from runner.spec import Tree


def confine(launch: Launch, broker: socket.socket) -> None:
    """Capabilities are gone already. The seccomp listener goes to `broker`, which is then closed."""
    with broker:
        _confine(launch, broker)


def _confine(launch: Launch, broker: socket.socket) -> None:
    policy = launch.spec.policy
    set_rlimits(launch.spec.limits)
    if not policy.confined and not policy.observe:
        # Without a filter a child can leave the process group, but this keeps it in the tree.
        kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
        return
    if not kernel.NUMBERS:
        raise SandboxError(f"the sandbox does not support {kernel.MACHINE}")
    if not launch.abi:
        raise SandboxError("this kernel has no Landlock (it needs Linux 5.14, with Landlock switched on)")
    if len(os.listdir("/proc/self/task")) != 1:
        raise SandboxError("a worker had a second thread, which would have stayed unconfined")
    if policy.observe and not launch.brokered:
        raise SandboxError("another supervisor holds the seccomp listener, so nothing can be observed")
    landlock.restrict(_grants(launch), launch.abi, policy.network)
    # Before the filter, so that it is Landlock that refuses and not the broker.
    canary.check_file(launch.canaries.outside, "a file outside its grants")
    if policy.observe:
        code = seccomp.observing_program(policy.subprocess, policy.observe.forks)
    else:
        code = seccomp.program(policy.network, policy.subprocess, launch.brokered)
    listener = seccomp.install(code, listen=launch.brokered)
    if launch.brokered:
        rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener))
        broker.sendmsg([b"."], [rights], seccomp.HANDOVER)
        os.close(listener)
    broker.shutdown(socket.SHUT_WR)
    canary.check_file(launch.canaries.protected, "a protected file")
    canary.check_socket(socket.AF_UNIX if policy.network else socket.AF_INET)


def _grants(launch: Launch) -> Iterator[tuple[str, int]]:
    """The granted trees are missing on purpose: only the broker opens those."""
    policy = launch.spec.policy
    readable = landlock.READ | (landlock.EXECUTE if policy.subprocess else 0)
    yield from ((root, readable) for root in policy.runtime)
    yield from ((path, landlock.READ) for path in system.OWN_PROC)
    yield from (
        (device, landlock.WRITE if device == "/dev/null" else landlock.READ) for device in system.DEVICES
    )
    yield launch.scratch, landlock.WRITE
    if not launch.brokered:
        rules = Rules(policy, launch.scratch)
        for tree in policy.trees:
            for write in {False, tree.write}:
                rights = landlock.WRITE if write else landlock.READ
                yield from ((path, rights) for path in _open_entries(rules, tree, tree.path, write))
            if os.path.isdir(tree.path) and not tree.shallow and tree.path not in ("/", policy.home):
                yield tree.path, landlock.READ_DIR


def _open_entries(rules: Rules, tree: Tree, path: str, write: bool) -> list[str]:
    """Without a broker: the largest parts of `path` that hold nothing protected."""
    if os.path.islink(path) or path in ("/proc", "/sys", "/dev") or rules.refusal(path, write):
        return []
    if not os.path.isdir(path):
        return [path] if os.path.isfile(path) and not (write and os.stat(path).st_nlink > 1) else []
    try:
        entries = [entry.path for entry in os.scandir(path) if not entry.is_symlink()]
    except OSError:
        return []
    found = [part for entry in entries for part in _open_entries(rules, tree, entry, write)]
    return [path] if found == entries and not tree.shallow else found
