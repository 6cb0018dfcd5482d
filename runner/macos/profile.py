"""From a policy to a Seatbelt profile. It says in Seatbelt's language what `runner.rules` says in Python.

Every path is a parameter, so no name can change the profile's text.
"""

import os
from collections.abc import Iterable

from runner.rules import CODE_ENDINGS, HOME_FOLDERS, SECRETS, inside, is_environment
from runner.spec import Policy, Tree

_BASE = """(version 1)
(deny default)
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read*
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-write-data (literal "/dev/null"))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name "sysctl.proc_translated")
  (sysctl-name "kern.argmax") (sysctl-name "kern.hostname") (sysctl-name "kern.maxfilesperproc")
  (sysctl-name "kern.osproductversion") (sysctl-name "kern.osrelease") (sysctl-name "kern.ostype")
  (sysctl-name "kern.osvariant_status") (sysctl-name "kern.osversion") (sysctl-name "kern.secure_kernel")
  (sysctl-name "kern.usrstack64") (sysctl-name "kern.version"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
; Denying by default leaves other processes' arguments and variables readable.
(deny process-info*)
(allow process-info* (target same-sandbox))
(allow signal (target same-sandbox))"""

# IP alone. The one Unix socket is the system's name resolver.
_NETWORK = """(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow sysctl-read (sysctl-name-prefix "net.routetable."))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.networkd") (global-name "com.apple.trustd.agent"))"""

# These three calls can take a process out of its group, and macOS has no other handle on a family.
_SUBPROCESS = """(allow process-fork process-exec)
(deny syscall-unix (syscall-number SYS_setsid SYS_setpgid SYS_posix_spawn))"""

_LAST = """(deny file-link file-clone file-write-setugid)
; F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file through a read-only descriptor.
(deny system-fcntl (fcntl-command 80 110))"""

#: Any folders. Unlike a dot, a class is sure to match a line break in a name.
_ANY = "(/[^/]+)*"
#: Some file systems ignore trailing dots and spaces.
_TAIL = "[. ]*"


def profile(policy: Policy, scratch: str, environments: Iterable[str] = ()) -> tuple[str, dict[str, str]]:
    """The text and its parameters. `environments` are the virtual environments in writable trees."""
    writer = _Writer(policy, list(environments))
    rules = [_BASE]
    rules += [f"(allow file-read* file-map-executable {writer.subpath(root)})" for root in policy.runtime]
    rules += writer.scratch(scratch)
    for tree in policy.trees:
        rules += writer.tree(tree)
    rules.append(writer.pinned(scratch))
    rules += [_NETWORK] if policy.network else []
    rules += [_SUBPROCESS if policy.subprocess else "(deny process-fork process-exec)", _LAST]
    return "\n".join(rules), {name: path for path, name in writer.names.items()}


def find_environments(policy: Policy) -> list[str]:
    """A profile knows only names, so these are looked for as the worker starts."""
    found = []
    for tree in policy.trees:
        for folder, folders, files in os.walk(tree.path) if tree.write else ():
            marked = "pyvenv.cfg" in files or "conda-meta" in folders
            if marked and is_environment(folder) and not (tree.named and folder == tree.path):
                found.append(folder)
                folders.clear()
            folders[:] = [
                name
                for name in folders
                if not (tree.shallow or name.startswith("."))
                and not (folder == policy.home and name.casefold() in HOME_FOLDERS)
            ]
    return found


class _Writer:
    def __init__(self, policy: Policy, environments: list[str]) -> None:
        self._policy = policy
        self._environments = environments
        self.names: dict[str, str] = {}

    def subpath(self, path: str) -> str:
        return '(regex "^/")' if path == "/" else f"(subpath {self._parameter(path)})"

    def scratch(self, scratch: str) -> list[str]:
        """Below its top level, names are protected as elsewhere, or moving a folder here would open it."""
        within = self._below(scratch, "/[^/]")
        secrets = self._secrets(scratch, "/[^/]+") + self._git_settings(scratch)
        return [
            _allow("file-read* file-map-executable", self.subpath(scratch), secrets),
            _allow("file-write*", within, [self._below(scratch, f"/[^/]+{_ANY}/[.]")]),
        ]

    def tree(self, tree: Tree) -> list[str]:
        covered = self.subpath(tree.path)
        if tree.shallow:
            files = f"(require-all {self._below(tree.path, '/[^/]+$')} (require-not (vnode-type DIRECTORY)))"
            covered = f"(require-any {self._literal(tree.path)} {files})"
        unreadable = self._unreadable(tree)
        rules = [_allow("file-read* file-map-executable", covered, unreadable)]
        if tree.write and (tree.named or ".git" not in tree.path.casefold().split("/")):
            rules.append(_allow("file-write*", covered, unreadable + self._unwritable(tree)))
        return rules

    def pinned(self, scratch: str) -> str:
        """What is protected by its place could be freed by moving a folder above it."""
        policy = self._policy
        places = [scratch, policy.home, policy.workspace, *policy.hidden, *policy.runtime, *policy.fixed]
        places += [*policy.sources, *self._environments]
        places += [os.path.dirname(tree.path) for tree in policy.trees]
        writable = [tree.path for tree in policy.trees if tree.write]
        pins = {scratch: None}
        for path in places:
            while path not in pins and any(inside(path, root) for root in writable):
                pins[path] = None
                path = os.path.dirname(path)
        return f"(deny file-write-unlink {' '.join(map(self._literal, pins))})"

    def _unreadable(self, tree: Tree) -> list[str]:
        policy = self._policy
        closed = [
            self.subpath(root)
            for root in policy.hidden
            if _meet(root, tree.path) and (tree.named or tree.path == root or not inside(tree.path, root))
        ]
        closed += self._secrets(tree.path if tree.named else "/")
        closed += self._git_settings("/")
        if inside(policy.home, tree.path):
            closed.append(self._below(policy.home, f"/([.]|({_words(HOME_FOLDERS)}){_TAIL}(/|$))"))
        return closed

    def _unwritable(self, tree: Tree) -> list[str]:
        policy = self._policy
        closed = [self._below(tree.path, f"{_ANY}/[.]")]
        closed += [
            self.subpath(root)
            for root in (*policy.runtime, *policy.fixed, *self._environments)
            if _meet(root, tree.path) and not (tree.named and inside(tree.path, root))
        ]
        for root in policy.sources:
            if _meet(root, tree.path):
                deeper = max(root, tree.path, key=len)
                closed.append(self._below(deeper, f"{_ANY}/[^/]*({_words(CODE_ENDINGS)}){_TAIL}$"))
        return closed

    def _git_settings(self, root: str) -> list[str]:
        pattern = f"{_ANY}/{_word('.git')}{_TAIL}{_ANY}/{_word('config')}{_TAIL}$"
        return [] if self._policy.subprocess else [self._below(root, pattern)]

    def _secrets(self, root: str, skipped: str = "") -> list[str]:
        start = f"{skipped}{_ANY}/"
        variant = f"{start}{_word('.env.')}[^/]*"
        example = self._below("/", f"{_ANY}/{_word('.env.example')}$")
        return [
            self._below(root, f"{start}({_words(SECRETS)}){_TAIL}(/|$)"),
            self._below(root, f"{variant}/"),
            f"(require-all {self._below(root, f'{variant}$')} (require-not {example}))",
        ]

    def _below(self, root: str, pattern: str) -> str:
        if root == "/":
            return f'(regex "^{pattern}")'
        return f'(regex (string-append "^" (regex-quote {self._parameter(root)}) "{pattern}"))'

    def _literal(self, path: str) -> str:
        return f"(literal {self._parameter(path)})"

    def _parameter(self, path: str) -> str:
        return f'(param "{self.names.setdefault(path, f"P{len(self.names)}")}")'


def _allow(operations: str, covered: str, exceptions: list[str]) -> str:
    """Exceptions belong to one grant, so that another, which names the path, can still open it."""
    parts = [covered, *(f"(require-not {exception})" for exception in exceptions)]
    return f"(allow {operations} (require-all\n  " + "\n  ".join(parts) + "))"


def _meet(one: str, other: str) -> bool:
    one, other = one.casefold(), other.casefold()
    return inside(one, other) or inside(other, one)


def _word(word: str) -> str:
    """A pattern for it in any case, with no backslash for Scheme to read."""
    return "".join(f"[{c}{c.upper()}]" if c.isalpha() else "[.]" if c == "." else c for c in word)


def _words(words: Iterable[str]) -> str:
    return "|".join(map(_word, sorted(words)))
