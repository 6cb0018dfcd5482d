"""The supervisor's side on macOS: a POSIX worker, which is told the profile to enter."""

import os
import socket
import sys
import tempfile
from contextlib import suppress

from msgspec.structs import replace

from runner.macos.profile import find_environments, profile
from runner.rules import with_runtime
from runner.spawn.launch import Launch, own_folders
from runner.spec import Policy

assert sys.platform == "darwin"

import fcntl  # noqa: E402

from runner.spawn.posix import PosixProcess  # noqa: E402

#: Not every build of Python has it in `os`.
_O_NOFOLLOW_ANY = 0x20000000
#: Not /System itself, below which the whole disk is mounted again.
_ALWAYS = """
    /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /usr/lib /usr/share
    /private/var/db/dyld /private/var/db/timezone /private/etc/ssl /private/etc/apache2/mime.types
    /Library/Apple/usr/lib /Library/Fonts /nix/store /opt/local/lib
    /opt/homebrew/Cellar /opt/homebrew/etc/ca-certificates /opt/homebrew/etc/openssl@3
    /usr/local/Cellar /usr/local/etc/ca-certificates /usr/local/etc/openssl@3
"""
_NETWORK = "/private/etc/hosts /private/etc/services /private/etc/protocols /private/var/run/resolv.conf"
_PROGRAMS = """
    /bin /sbin /usr/bin /usr/sbin /usr/libexec /usr/local/bin /private/var/select
    /Library/Developer/CommandLineTools /Applications/Xcode.app
"""


class MacProcess(PosixProcess):
    def spawn(self, launch: Launch, streams: tuple[int, int, int]) -> Launch:
        # Python starts up while the profile is written.
        super().spawn(launch, streams)
        if not self.policy.confined:
            return launch
        policy = with_runtime(launch.spec.policy, _system_roots(self.policy))
        spelled = _as_on_disk(policy)
        text, parameters = profile(spelled, _spelling(launch.scratch), find_environments(spelled))
        return replace(launch, spec=replace(launch.spec, policy=policy), profile=text, parameters=parameters)

    def listen(self) -> int | str:
        """A network grant opens IP and must leave Unix sockets closed."""
        if not self.policy.network:
            return super().listen()
        # The path of a socket has about a hundred bytes, which a scratch folder's may exceed.
        path = os.path.join(self.cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp")), "canary")
        self.cleanup.enter_context(socket.create_server(path, family=socket.AF_UNIX))
        return path


def _system_roots(policy: Policy) -> list[str]:
    paths = [*_ALWAYS.split(), os.path.join(sys.base_prefix, "lib"), os.path.dirname(os.__file__)]
    paths += own_folders()
    if policy.network:
        paths += _NETWORK.split()
    if policy.subprocess:
        settings = os.path.join(os.path.dirname(os.path.dirname(sys.executable)), "pyvenv.cfg")
        paths += [*_PROGRAMS.split(), sys.executable, settings]
    return [os.path.realpath(path) for path in paths if os.path.exists(path)]


def _as_on_disk(policy: Policy) -> Policy:
    lists = {
        key: list(map(_spelling, getattr(policy, key))) for key in ("runtime", "hidden", "fixed", "sources")
    }
    trees = [replace(tree, path=_spelling(tree.path)) for tree in policy.trees]
    return replace(
        policy, workspace=_spelling(policy.workspace), home=_spelling(policy.home), trees=trees, **lists
    )


def _spelling(path: str) -> str:
    """Seatbelt sees a path in the case and the Unicode form that it has on disk."""
    # A link in a granted path must not carry the grant elsewhere.
    if os.path.realpath(path) == path and (os.path.isdir(path) or os.path.isfile(path)):
        with suppress(OSError):
            descriptor = os.open(path, os.O_EVTONLY | _O_NOFOLLOW_ANY)
            try:
                return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
            finally:
                os.close(descriptor)
    return path
