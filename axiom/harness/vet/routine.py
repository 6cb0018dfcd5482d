"""What Python, the C library and common programs try in passing, and do without."""

import os
import re
import sys

from runner.rules import inside

_READ = re.compile(
    r"""
    /(usr|lib\w*|s?bin|sys|nix|snap|system|Library|var/(cache/fontconfig|lib/(ca-certificates|locales)))(/.*)?
    | /opt/(homebrew|local|conda|cuda|rocm)(/.*)? | /(run/systemd|var/run/nscd|var/db)(/.*)?
    | /proc(/(?!\d|(thread-)?self/(root|cwd)/|kcore|keys).*)? | /proc/1/(cgroup|stat)
    | /dev(/(null|zero|u?random|tty|std(in|out|err)|(fd|shm|pts)(/.*)?))?
    | /etc(/(
        (.*/)?mime\.types | mailcap | magic.* | ld[.-].* | python.* | locale.* | localtime | timezone
        | (ssl|pki)(?!.*(private|\.key$))(/.*)? | ca-certificates.* | crypto-policies.*
        | (resolv|host|gai|nsswitch|krb5|netsvc|svc)\.conf | services | protocols
        | [\w-]+[-_](release|version) | git(config|attributes) | [\w.]+rc | profile(\.d(/.*)?)?
        | (fonts|terminfo|gnutls|gcrypt|selinux|gss|perl|xdg|pkcs11|ImageMagick-\d)(/.*)?
        | (default|sysconfig|conf\.d)/(locale|clock)
    ))?
    | ~/\.(gitconfig|(curl|wget|input|matplotlib)rc|wget-hsts|mime\.types|mailcap|magic(\.mgc)?)
    | ~/\.(terminfo|fonts(\.conf(\.d)?)?|fontconfig|matplotlib|local/(lib|share/fonts))(/.*)?
    | ~/\.config/(git/(config|ignore|attributes)|(matplotlib|fontconfig)(/.*)?|curlrc)
    | \.git/config
    """,
    re.VERBOSE,
)
_WRITE = re.compile(
    r"/dev/(null|tty|std(out|err)|fd/\d+|shm/(sem\.|psm_|pym-).*)|/proc/self/fd/\d+|\.git/index(\.lock)?"
    r"|~/\.wget-hsts|[/<].*/__pycache__(/[^/]+\.pyc(\.\d+)?)?"
)
#: The C library reads these to look up a user or a host, having first read its own settings.
_DATABASES = ("/etc/passwd", "/etc/group", "/etc/hosts")
_SETTINGS = "/etc/nsswitch.conf"
#: `platform`, `uuid` and `ctypes.util` start these to learn about the system.
_PROGRAM = re.compile(
    r"(/usr)?(/s?bin/)?(uname -[a-z]+|ldconfig -p|ip link|ifconfig( -av?)?"
    r"|lsb_release -a|file -b \S*python\S*)"
)
_SYSTEM = re.compile(
    r"netlink|the Unix socket (/var)?/(run/(nscd|systemd)/.*|dev/log)|socketpair|setpgid|timer_create"
    r"|prlimit64|setpriority|ioprio_set|[fl]?chown(at)?|link(at)?|f?utimes?(at)?|mknod(at)?|memfd_create"
    r"|sched_\w+|inotify_init1?|io_uring_setup|pidfd_open|tkill|shmget|semget"
)


def is_routine(action: str, target: str, context: set[str]) -> bool:
    """`target` is as shown. `context` holds the other targets of the same worker, and its other actions."""
    if action in ("read", "list", "look"):
        if target in _DATABASES:
            return _SETTINGS in context
        if target in ("~/.netrc", "~/_netrc"):  # HTTP clients look there for the host's password.
            return not context.isdisjoint(("connect", "resolve"))
        return bool(_READ.fullmatch(target)) or _is_python(target)
    if action in ("write", "delete"):
        return bool(_WRITE.fullmatch(target))
    if action == "run":
        return bool(_PROGRAM.fullmatch(target))
    return action == "use" and bool(_SYSTEM.fullmatch(target))


def _is_python(path: str) -> bool:
    """Its own files, the folders that its `.pth` files add, and the marks of an environment around it."""
    own = (sys.prefix, sys.base_prefix)
    marks = ("pyvenv.cfg", "pybuilddir.txt")
    return path.startswith("/") and (
        path in sys.path or os.path.basename(path) in marks or any(inside(path, root) for root in own)
    )
