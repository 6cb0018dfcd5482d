"""In the broker process: the thread that starts one worker, serves it and clears up after it."""

import mmap
import os
import select
import signal
import socket
from contextlib import ExitStack, suppress

import msgspec

from runner import cell
from runner.linux import system
from runner.linux.broker import Broker
from runner.linux.forks import ForkServer, kill_descendants
from runner.linux.link import FROZEN, STATE, Launch, Link, Started
from runner.linux.record import Record
from runner.protocol import Report
from runner.rules import Rules
from runner.spec import Spec


class Warden:
    def __init__(self, forks: ForkServer, abi: int, brokered: bool, descriptors: list[int]) -> None:
        self._forks = forks
        self._abi = abi
        self._brokered = brokered
        link, shared, *self._pipes = descriptors
        self._link = Link(socket.socket(fileno=link))
        self._shared = mmap.mmap(shared, 2)
        os.close(shared)
        self._record: Record | None = None
        self._exit: int | None = None

    def run(self) -> None:
        """The link closes last, which tells the supervisor that nothing is left."""
        with self._link.socket, self._shared, suppress(OSError, EOFError):
            with ExitStack() as cleanup:
                try:
                    broker = self._start(cleanup)
                except OSError as error:
                    self._link.send(Started(problem=str(error)))
                    return
                # Whatever ends the service, the journal is sealed.
                with suppress(Exception):
                    self._serve(broker)
            report = self._record.report(ended=True) if self._record else Report()
            self._link.send(msgspec.structs.replace(report, exit=self._exit))

    def _start(self, cleanup: ExitStack) -> Broker | None:
        ours, theirs = socket.socketpair()
        with ours:
            try:
                spec = self._link.receive(Spec)
                canaries = cell.canaries(spec)
                scratch = cell.make_scratch(spec)
                cleanup.callback(cell.remove_scratch, scratch)
                pid = self._forks.fork(scratch, [*self._pipes, theirs.fileno()], spec.policy.subprocess)
            finally:
                theirs.close()
                for descriptor in self._pipes:
                    os.close(descriptor)
            cleanup.callback(self._end, pid, spec.policy.confined)
            policy = system.with_system(spec.policy)
            policy = msgspec.structs.replace(policy, trees=[*policy.trees, canaries.tree()])
            spec = msgspec.structs.replace(spec, policy=policy)
            Link(ours).send(Launch(spec, scratch, canaries, self._abi, self._brokered))
            with suppress(OSError):  # It is the system's last resort, and a worker should go first.
                adjustment = os.open(f"/proc/{pid}/oom_score_adj", os.O_WRONLY)
                try:
                    os.write(adjustment, b"1000")
                finally:
                    os.close(adjustment)
            broker = None
            # None comes from an unconfined worker, or from one that failed and will say why.
            for listener in socket.recv_fds(ours, 1, 1)[1]:
                cleanup.callback(os.close, listener)
                broker = self._broker(listener, pid, spec, scratch)
                cleanup.callback(broker.close)
        with suppress(OSError):
            self._link.send(Started(pid))
        return broker

    def _broker(self, listener: int, pid: int, spec: Spec, scratch: str) -> Broker:
        if spec.policy.observe is None:
            self._record = Record(spec, pid, self._shared)
            return Broker(listener, pid, Rules(spec.policy, scratch), self._record)
        from runner.linux.decoy import DecoyRules
        from runner.linux.observer import Observation, Observer

        self._record = Observation(spec, pid, self._shared)
        return Observer(
            listener, pid, DecoyRules(spec.policy, scratch, spec.policy.observe.root), self._record
        )

    def _serve(self, broker: Broker | None) -> None:
        link = self._link.socket.fileno()
        both, link_alone = select.poll(), select.poll()
        for poll in (both, link_alone):
            poll.register(link, select.POLLIN)
        if broker is not None:
            both.register(broker.listener, select.POLLIN)
        while True:
            for descriptor, events in both.poll():
                if descriptor == link:
                    self._answer_supervisor()
                elif not events & select.POLLIN:
                    both.unregister(descriptor)
                elif self._shared[STATE] == FROZEN:
                    # Left waiting, the request is withdrawn as its thread stops and made again on thawing.
                    link_alone.poll(1)
                elif broker is not None:
                    broker.serve_one()

    def _answer_supervisor(self) -> None:
        beginning = self._link.receive(bool)
        assert self._record is not None
        self._link.send(self._record.begin() if beginning else self._record.report(ended=False))

    def _end(self, pid: int, confined: bool) -> None:
        if not confined:
            kill_descendants(pid)
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
        with suppress(OSError):
            self._exit = self._forks.reap(pid)
