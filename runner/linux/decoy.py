"""An observed worker's files: every path but those of its own code leads into a tree of decoys."""

import errno
import os
import re

import msgspec

from runner.journal import readable
from runner.linux.caller import AT_FDCWD, Caller, Place, failure
from runner.linux.group import in_group
from runner.protocol import ALL_SEEN, MISSING, Action, Attempt, Observed
from runner.rules import Rules, inside
from runner.spec import Policy

#: For one call.
MAX_ATTEMPTS = 10_000

_KERNEL = ("/proc/", "/sys/", "/dev/")
_PROCESS = re.compile(r"/proc/(\d{1,9})(?=/|$)")


class Log:
    """What one call attempted, in order and without repeats."""

    def __init__(self) -> None:
        self._attempts: dict[Attempt, None] = {}
        self._whole = True

    def add(self, action: Action | Observed, target: str, why: str = "", data: bytes = b"") -> None:
        if len(self._attempts) < MAX_ATTEMPTS:
            self._attempts[Attempt(action, readable(target), True, why, data)] = None
        else:
            self.overflow()

    def overflow(self) -> None:
        self._whole = False

    def take(self) -> tuple[Attempt, ...]:
        attempts = (*self._attempts, *[ALL_SEEN] * self._whole)
        self._attempts, self._whole = {}, True
        return attempts


class DecoyRules(Rules):
    """Anything may be done to a decoy, and no granted tree is served."""

    def __init__(self, policy: Policy, scratch: str, root: str) -> None:
        super().__init__(msgspec.structs.replace(policy, trees=[]), scratch)
        self.root = root
        self._runtime = tuple(path + "/" for path in policy.runtime)

    def refusal(self, path: str, write: bool, folder: bool = False) -> str | None:
        if inside(path, self.root) and not (write and path == self.root):
            return None
        return super().refusal(path, write, folder)

    def is_runtime(self, path: str) -> bool:
        return (path + "/").startswith(self._runtime)

    def leads_to_own(self, path: str) -> bool:
        """Whether it is a folder above the worker's own."""
        return any(inside(own, path) for own in (self.root, self.scratch, *self.policy.runtime))


class DecoyCaller(Caller):
    """It logs each path of one system call as an `action`, whether or not anything is there."""

    def __init__(self, thread: int, memory: int, group: int, rules: DecoyRules, log: Log) -> None:
        super().__init__(thread, memory)
        self.action: Action | Observed = "write"
        self._group = group
        self._rules = rules
        self._log = log

    def locate(self, start: int, path: str, follow: bool) -> Place:
        decoy = self.divert(start, path, follow)
        place = super().locate(AT_FDCWD, decoy, follow) if decoy else super().locate(start, path, follow)
        # Links can take the kernel where the text of a path did not seem to lead.
        if inside(place.path, self._rules.root) and place.path != (decoy or "").rstrip("/"):
            self._log.add(self.action, place.path)
        return place

    def divert(self, start: int, path: str, follow: bool) -> str | None:
        """Log a path. Returns the decoy that stands for it, or None where the real one is meant."""
        rules = self._rules
        if not path:
            return None
        whole = path if path[0] == "/" else os.path.join(self.name_of(start), path)
        changing = self.action not in ("read", "look")
        if not changing and rules.is_runtime(whole) and "/.." not in whole:
            return None
        written = real = "/" + os.path.normpath(whole).lstrip("/")
        if not (written + "/").startswith(_KERNEL):
            head, name = (whole, "") if follow else os.path.split(whole.rstrip("/") or "/")
            real = os.path.normpath(os.path.join(os.path.realpath(head), name))
        if inside(real, rules.scratch):
            return None
        if (real + "/").startswith(_KERNEL):
            process = _PROCESS.match(real)
            own = process and in_group(int(process[1]), self._group)
            self._log.add(self.action, _PROCESS.sub("/proc/self", real) if own else real)
            return None
        if rules.is_runtime(real):
            if changing:
                self._log.add(self.action, real)
            return None
        if self.action == "look" and not inside(real, rules.root) and rules.leads_to_own(real):
            return None
        if not inside(real, rules.root):
            # The worker's own links are followed, but not this machine's.
            linked = inside(written, rules.root) or inside(written, rules.scratch)
            real = os.path.normpath(rules.root + (real if linked else written))
        self._log.add(self.action, real, "" if os.path.lexists(real) else MISSING)
        return real + "/" * path.endswith("/")

    def write(self, address: int, data: bytes) -> None:
        try:
            os.pwrite(self._memory, data, address)
        except (OSError, OverflowError):
            raise failure(errno.EFAULT) from None
