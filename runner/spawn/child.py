"""In a spawned worker: read the launch, confine where the system has not already, and prove it."""

import os
import sys
from typing import NoReturn

import msgspec

from runner import canary, loader, worker
from runner.protocol import Frames
from runner.spawn.launch import Launch
from runner.spawn.witness import Witness

if sys.platform != "win32":
    from runner.rlimits import set_rlimits


def main(standard_path: list[str]) -> NoReturn:
    frames: Frames[Launch] = Frames(msgspec.json.Decoder(Launch))
    while (launch := frames.next()) is None:
        frames.feed(os.read(0, 65536) or os._exit(0))
    worker.set_up_interpreter()
    sys.path, sys.executable = standard_path, launch.executable
    witness = Witness(launch.spec.policy, launch.scratch)

    def confine() -> None:
        _confine(launch, witness)
        loader.forget_own_modules()

    worker.run(launch.spec, launch.scratch, confine, witness.refused)


def _confine(launch: Launch, witness: Witness) -> None:
    if sys.platform != "win32":
        set_rlimits(launch.spec.limits)
    if not launch.spec.policy.confined:
        return
    if sys.platform == "darwin":
        from runner.macos import seatbelt

        seatbelt.enter(launch.profile, launch.parameters, launch.spec.policy.subprocess)
    canary.check_file(launch.canaries.outside, "a file outside its grants")
    canary.check_file(launch.canaries.protected, "a protected file")
    canary.check_listener(launch.listener)
    if sys.platform == "win32":
        from runner.windows import shims

        shims.install()
    # Last, so that it is the system that refused the canaries.
    sys.addaudithook(witness.hear)
