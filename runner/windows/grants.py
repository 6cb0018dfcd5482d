"""Putting entries on files. Each grant has a capability SID of its own, which only its workers are given."""

import hashlib
import os
import stat
import sys
from contextlib import suppress

import msgspec

from runner.backend import SandboxError
from runner.protocol import Attempt
from runner.rules import is_link
from runner.spec import Policy
from runner.windows import acl, api, plan, records, security

assert sys.platform == "win32"

from runner.windows.records import FORMAT, Lease, Record  # noqa: E402

_CHANGES = (
    api.FILE_NOTIFY_CHANGE_FILE_NAME | api.FILE_NOTIFY_CHANGE_DIR_NAME | api.FILE_NOTIFY_CHANGE_SECURITY
)

_held: dict[bytes, "Grant"] = {}


def open_runtime(ledger: str, root: str, owner: str) -> bytes:
    """Make code readable, and leave it so, since that takes seconds. Roots with one `owner` share a SID."""
    sid = acl.capability(_digest(owner))
    path = os.path.join(records.folder(ledger), _digest(root).hex()[:32] + records.LASTING)
    try:
        with security.turn():
            shared = security.entries_of(root, acl.ALL_APPLICATION_PACKAGES)
            if any(entry.rights & plan.READ == plan.READ for entry in shared):
                return sid
            known, record = records.read(path), Record(FORMAT, root, sid, os.stat(root).st_mtime_ns)
            if known is not None and known.version > FORMAT:
                raise SandboxError(f"{path} was written by a newer version")
            if known is None:
                _write(path, record)
            # Installers link files in from a cache, and those inherit nothing.
            if known not in (None, record) or not security.entries_of(root, sid):
                _open_whole(root, sid)
                _write(path, record)
    except OSError as error:
        raise SandboxError(
            f"{root} cannot be made readable to an AppContainer ({error.strerror or error}); "
            "Python from the Microsoft Store cannot, and Python from python.org can"
        ) from None
    return sid


def _digest(path: str) -> bytes:
    return hashlib.sha256(b"axiom runtime " + os.fsencode(os.path.normcase(path))).digest()


def _write(path: str, record: Record) -> None:
    with open(path, "wb") as file:
        file.write(msgspec.json.encode(record))


def _open_whole(root: str, sid: bytes) -> None:
    """The root goes last, since its entry is the sign that all is done."""
    pending = list(plan.children(root))
    while pending:
        path, status = pending.pop()
        if not is_link(status):
            is_folder = stat.S_ISDIR(status.st_mode)
            security.allow(path, sid, plan.RUNTIME_FOLDER if is_folder else plan.RUNTIME_FILE)
            pending += plan.children(path) if is_folder else ()
    security.allow(root, sid, plan.RUNTIME_FOLDER if os.path.isdir(root) else plan.RUNTIME_FILE)


class Grant:
    """The entries for one policy from `plan.split`. They go with the last of our workers that holds them."""

    def __init__(self, ledger: str, policy: Policy) -> None:
        self.sid = acl.capability(os.urandom(32))
        #: Why it is not in force, if it is not.
        self.withheld: Attempt | None = None
        self._policy = policy
        self._tree = policy.trees[0]
        self._holders = 0
        self._done: dict[str, plan.Step] = {}
        self._watch: int | None = None
        self._lease = Lease(ledger, Record(FORMAT, self._tree.path, self.sid))

    @classmethod
    def hold(cls, ledger: str, policy: Policy) -> "Grant":
        with security.turn():
            key = msgspec.json.encode(policy)
            if key not in _held:
                _held[key] = cls(ledger, policy)
            _held[key]._holders += 1
            return _held[key]

    def release(self) -> None:
        with security.turn():
            self._holders -= 1
            if not self._holders:
                del _held[msgspec.json.encode(self._policy)]
                if self._watch is not None:
                    api.FindCloseChangeNotification(self._watch)
                self._lease.end()

    def refresh(self) -> None:
        """Before each call: open what is new, and close what has inherited an entry and is protected."""
        with security.turn():
            if not self._has_changed():
                return
            try:
                self._apply(plan.plan(self._policy))
                why = None
            except plan.TooLarge:
                why = (
                    f"a grant on Windows can hold {plan.MAX_ENTRIES:,} files at most, so this one is withheld"
                )
            except FileNotFoundError:
                why = "a grant on Windows needs a path that exists, so this one is withheld"
            except OSError as error:
                why = (
                    f"a grant on Windows changes access lists, which failed here ({error.strerror or error})"
                )
            self.withheld = None
            if why is not None:
                self.withheld = Attempt("write" if self._tree.write else "read", self._tree.path, why=why)
                self._done = {}
                try:
                    security.take_back(self._tree.path, self.sid)
                except OSError as error:
                    raise SandboxError(
                        f"a grant on {self._tree.path} cannot be taken back: {error}"
                    ) from None

    def _has_changed(self) -> bool:
        if self._watch is None:
            # Without a watch, as on a single file, every call looks again.
            if os.path.isdir(self._tree.path):
                with suppress(OSError):
                    deep = not self._tree.shallow
                    self._watch = api.FindFirstChangeNotificationW(self._tree.path, deep, _CHANGES)
            return True
        if api.WaitForSingleObject(self._watch, 0) != api.WAIT_OBJECT_0:
            return False
        # A new watch, since the old one would report its backlog one change at a time.
        api.FindCloseChangeNotification(self._watch)
        self._watch = None
        return self._has_changed()

    def _apply(self, steps: dict[str, plan.Step]) -> None:
        for path, step in steps.items():
            if not step.entries:
                security.take_back(path, self.sid)
            elif self._done.get(path) != step:
                try:
                    security.allow(path, self.sid, step.entries)
                except OSError:
                    # Another user's file, or one that has just gone, stays closed by itself.
                    if path == self._tree.path:
                        raise
        self._done = steps
