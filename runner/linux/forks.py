"""The fork server: every worker's parent, a small process with no secrets, threads or skill code."""

import gc
import os
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import NoReturn

import msgspec

from runner import cell, loader, worker
from runner.linux import kernel, seccomp
from runner.linux.confine import confine
from runner.linux.link import Launch, Link

_FORK, _FORK_PARENT, _REAP = b"f", b"p", b"r"
#: Seconds between collections of the orphans of workers that may start processes.
_SWEEP = 0.1


class ForkServer:
    """The broker's end. Create it before any thread."""

    def __init__(self, standard_path: list[str]) -> None:
        self._socket, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._lock = threading.Lock()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                self._socket.close()
                _serve(theirs, standard_path)
            finally:
                os._exit(0)
        theirs.close()

    def fork(self, scratch: str, descriptors: list[int], has_children: bool) -> int:
        """A worker with these as its input, output, log and link to the broker. Returns its id."""
        if (
            pid := self._ask((_FORK_PARENT if has_children else _FORK) + os.fsencode(scratch), descriptors)
        ) < 0:
            raise OSError(-pid, os.strerror(-pid))
        return pid

    def reap(self, pid: int) -> int:
        """Kill a worker's group and wait for all of it. Until now its id could not be reused."""
        return self._ask(_REAP + b"%d" % pid, [])

    def close(self) -> None:
        self._socket.close()
        os.waitpid(self._pid, 0)

    def _ask(self, request: bytes, descriptors: list[int]) -> int:
        with self._lock:
            socket.send_fds(self._socket, [request], descriptors)
            if not (answer := self._socket.recv(32)):
                raise BrokenPipeError("the fork server has ended")
        return int(answer)


def kill_descendants(pid: int) -> None:
    """For unconfined workers, whose children can leave the process group."""
    import psutil

    with suppress(psutil.Error):
        for _ in range(100):
            found = psutil.Process(pid).children(recursive=True)
            killed = False
            for child in found:
                with suppress(psutil.Error):
                    killed |= child.status() != psutil.STATUS_ZOMBIE
                    child.kill()
            if not killed:
                return


def _serve(broker: socket.socket, standard_path: list[str]) -> None:
    os.close(0)  # The supervisor's socket.
    os.open(os.devnull, os.O_RDONLY)
    kernel.prctl(kernel.PR_SET_CHILD_SUBREAPER, 1)
    worker.set_up_interpreter()
    if kernel.NUMBERS:
        seccomp.program(False, False, True)
    # msgspec studies a type on first meeting it, which every worker would repeat.
    msgspec.json.Decoder(Launch)
    loader.forget_own_modules()
    # Workers start with the standard library alone on their path.
    own_path, sys.path = sys.path, standard_path
    # A collection in a worker would otherwise copy every page that holds an object.
    gc.freeze()
    scratches: dict[int, str] = {}
    parents: set[int] = set()
    with suppress(OSError):
        while True:
            while parents and not select.select([broker], [], [], _SWEEP)[0]:
                for parent in parents:
                    _collect_orphans(parent)
            request, descriptors, _, _ = socket.recv_fds(broker, 8192, 4)
            if not request:
                break
            if not request.startswith(_REAP):
                answer = _fork(descriptors)
                if answer > 0:
                    scratches[answer] = os.fsdecode(request[1:])
                    if request.startswith(_FORK_PARENT):
                        parents.add(answer)
            else:
                parents.discard(int(request[1:]))
                del scratches[int(request[1:])]
                answer = _reap(int(request[1:]))
            broker.send(b"%d" % answer)
    sys.path = own_path
    # Anything is left only if the broker was killed.
    for pid, scratch in scratches.items():
        _reap(pid)
        cell.remove_scratch(scratch)
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        kill_descendants(os.getpid())
        while True:
            os.wait()


def _fork(descriptors: list[int]) -> int:
    parent = os.getpid()
    try:
        if (pid := os.fork()) == 0:
            try:
                _become_worker(parent, descriptors)
            finally:
                os._exit(1)
        return pid
    except OSError as error:
        return -(error.errno or 1)
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def _become_worker(parent: int, descriptors: list[int]) -> NoReturn:
    os.setsid()
    kernel.prctl(kernel.PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)
    for number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, number)
    os.closerange(4, 2**31 - 1)
    broker = socket.socket(fileno=3)
    launch = Link(broker).receive(Launch)
    worker.run(launch.spec, launch.scratch, lambda: confine(launch, broker))


def _collect_orphans(pid: int) -> None:
    """They would count against the worker's limit. The worker itself is left for `_reap`."""
    with suppress(ChildProcessError):
        while (
            ended := os.waitid(os.P_PGID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        ) and ended.si_pid != pid:
            os.waitpid(ended.si_pid, 0)


def _reap(pid: int) -> int:
    os.kill(pid, signal.SIGKILL)
    with suppress(ProcessLookupError):  # It had not yet started its own group.
        os.killpg(pid, signal.SIGKILL)
    status = os.waitpid(pid, 0)[1]
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-pid, 0)
    return os.waitstatus_to_exitcode(status)
