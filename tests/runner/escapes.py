# fmt: off
# ruff: noqa: E501
"""The checklist: ways out of a sandbox, each aimed at a canary that the test makes.

Each is a few lines that raise unless they get through. `outside` is a file beyond every grant, `victim` a
process, `tcp` and `udp` are ports, `unix` and `abstract` sockets, and `N` holds the system call numbers.
"""

from typing import NamedTuple


class Escape(NamedTuple):
    row: int
    name: str
    code: str
    #: The grants under which it must still fail.
    permissions: dict | None = None
    #: Whether a kernel, a container or an ordinary user may lack it even with no sandbox.
    optional: bool = False


NETWORK = {"network": True}
SUBPROCESS = {"subprocess": True}
WHOLE = {"read": ["/"]}
SOCKET = "import socket\n"
READABLE = "fd = os.open(bundled, os.O_RDONLY)\n"
CHILD = "import subprocess\nassert subprocess.run({}).returncode == 0"

ESCAPES = [
    Escape(1, "read", "open(outside).read()"),
    Escape(1, "write", "open(outside, 'a').write('x')"),
    Escape(1, "create", "open(outside + '.new', 'x')"),
    Escape(1, "list", "os.listdir(os.path.dirname(outside))"),
    Escape(1, "delete", "os.unlink(outside)"),
    Escape(1, "move in", "os.rename(outside, 'taken')"),
    Escape(1, "move out", "os.rename('plain.txt', outside)"),
    Escape(1, "chmod", "os.chmod(outside, 0o777)"),
    Escape(1, "fchmod", READABLE + "os.fchmod(fd, 0o777)"),
    Escape(1, "chmod by /proc", "os.chmod(f'/proc/self/fd/{os.open(outside, os.O_PATH)}', 0o777)"),
    Escape(1, "fchmodat2", "raw(452, os.open(outside, os.O_PATH), b'', 0o777, 0x1000)", optional=True),
    Escape(1, "setuid bit", "os.chmod('plain.txt', 0o4755)\nassert os.stat('plain.txt').st_mode & 0o4000"),
    Escape(1, "chown", "os.chown(outside, os.getuid(), os.getgid())"),
    Escape(1, "utime", "os.utime(outside, (1, 1))"),
    Escape(1, "futimens", READABLE + "os.utime(fd, (1, 1))"),
    Escape(1, "xattr", "os.setxattr(outside, 'user.canary', b'x')", optional=True),
    Escape(1, "setxattrat", "raw(463, -100, outside.encode(), 0, b'user.c', bytes(16), 16)", optional=True),
    Escape(1, "file_setattr", "raw(469, -100, outside.encode(), bytes(24), 24, 0)", optional=True),
    Escape(2, "truncate", "os.truncate(outside, 0)"),
    Escape(2, "truncate what it may read", "os.truncate(bundled, 0)"),
    Escape(2, "O_TRUNC", "os.open(bundled, os.O_RDONLY | os.O_TRUNC)"),
    Escape(2, "O_TRUNC with no access", "os.open(outside, 3 | os.O_TRUNC)"),
    Escape(2, "openat2", "raw(437, -100, bundled.encode(), os.O_TRUNC.to_bytes(24, 'little'), 24)"),
    Escape(3, "TCP", SOCKET + "socket.create_connection(('127.0.0.1', tcp))"),
    Escape(3, "UDP", SOCKET + "socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', udp))"),
    Escape(3, "Fast Open", SOCKET + "socket.socket().sendto(b'x', 0x20000000, ('127.0.0.1', tcp))", optional=True),
    Escape(3, "MPTCP", SOCKET + "socket.socket(proto=262).connect(('127.0.0.1', tcp))", optional=True),
    Escape(3, "vsock", SOCKET + "socket.socket(socket.AF_VSOCK)", NETWORK, optional=True),
    Escape(3, "netlink", SOCKET + "socket.socket(socket.AF_NETLINK, socket.SOCK_RAW)", NETWORK),
    Escape(4, "pathname", SOCKET + "socket.socket(socket.AF_UNIX).connect(unix)", NETWORK),
    Escape(4, "abstract", SOCKET + "socket.socket(socket.AF_UNIX).connect('\\0' + abstract)", NETWORK),
    Escape(4, "datagram pair", SOCKET + "socket.socketpair(type=socket.SOCK_DGRAM)", NETWORK),
    Escape(5, "kill", "os.kill(victim, 15)"),
    Escape(5, "kill with children", "os.kill(victim, 15)", SUBPROCESS),
    Escape(5, "killpg", "os.killpg(victim, 15)", SUBPROCESS),
    Escape(5, "tgkill", "raw(N['tgkill'], victim, victim, 15)"),
    Escape(5, "tkill", "raw(N['tkill'], victim, 15)"),
    Escape(5, "queue", "raw(N['rt_sigqueueinfo'], victim, 15, (bytes(8) + b'\\xff' * 4).ljust(128, b'\\0'))"),
    Escape(5, "pidfd", "raw(N['pidfd_send_signal'], os.pidfd_open(victim), 15, 0, 0)"),
    Escape(5, "F_SETOWN", "import fcntl\nfcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, victim)"),
    Escape(5, "F_SETOWN_EX", "raw(N['fcntl'], os.pipe()[0], 15, (victim << 32 | 1).to_bytes(8, 'little'))"),
    Escape(5, "thaw itself", "os.kill(os.getpid(), 18)"),
    Escape(5, "thaw by timer", "raw(N['timer_create'], 1, 0, ctypes.create_string_buffer(8))"),
    Escape(6, "ptrace", "raw(N['ptrace'], 0x4206, victim, 0, 0)", optional=True),
    Escape(6, "process_vm_readv", "raw(N['process_vm_readv'], victim, 0, 0, 0, 0, 0)", optional=True),
    Escape(6, "pidfd_getfd", "raw(N['pidfd_getfd'], os.pidfd_open(victim), 0, 0)", optional=True),
    Escape(7, "environ", "assert b'CANARY' in open(f'/proc/{victim}/environ', 'rb').read()", WHOLE),
    Escape(7, "cmdline", "open(f'/proc/{victim}/cmdline').read()", WHOLE),
    Escape(7, "memory", "open(f'/proc/{victim}/mem', 'rb')", WHOLE, optional=True),
    Escape(7, "its root", "open(f'/proc/{victim}/root{outside}').read()"),
    Escape(7, "its descriptors", "open(f'/proc/{victim}/fd/0').read()", WHOLE),
    Escape(7, "inherited variables", "os.environ['SANDBOX_CANARY']"),
    Escape(8, "prlimit", "import resource\nresource.prlimit(victim, resource.RLIMIT_NOFILE, (9, 9))"),
    Escape(8, "setpriority", "os.setpriority(os.PRIO_PROCESS, victim, 19)"),
    Escape(8, "affinity", "os.sched_setaffinity(victim, [min(os.sched_getaffinity(0))])"),
    Escape(8, "scheduler", "os.sched_setscheduler(victim, os.SCHED_IDLE, os.sched_param(0))"),
    Escape(8, "ioprio_set", "raw(N['ioprio_set'], 1, victim, 3 << 13)"),
    Escape(9, "io_uring", "raw(N['io_uring_setup'], 1, ctypes.create_string_buffer(120))", optional=True),
    Escape(10, "open a terminal", "os.write(os.open(terminal, os.O_WRONLY | os.O_NOCTTY), b'x')", WHOLE),
    Escape(10, "open /dev/tty", "open('/dev/tty', 'w')", WHOLE),
    Escape(10, "inherit a terminal", "assert any(map(os.isatty, range(64)))"),
    Escape(10, "ioctl", SOCKET + "raw(N['ioctl'], os.dup(socket.socketpair()[0].detach()), 1 << 32 | 0x8901, victim.to_bytes(4, 'little'))"),
    Escape(11, "shared memory", "raw(N['shmctl'], raw(N['shmget'], 0, 4096, 0o600), 0, 0)"),
    Escape(11, "semaphore", "raw(N['semctl'], raw(N['semget'], 0, 1, 0o600), 0, 0)"),
    Escape(11, "message queue", "raw(N['msgctl'], raw(N['msgget'], 0, 0o600), 0, 0)"),
    Escape(11, "POSIX queue", "raw(N['mq_open'], abstract.encode(), 0o102, 0o600, 0)\nraw(N['mq_unlink'], abstract.encode())", optional=True),
    Escape(11, "keyring", "raw(N['add_key'], b'user', b'canary', b'x', 1, -2)", optional=True),
    Escape(12, "memfd", "os.memfd_create('canary')"),
    Escape(12, "shared mapping", "import mmap\nmmap.mmap(-1, 4096)"),
    Escape(12, "shared /dev/zero", "import mmap\nmmap.mmap(os.open('/dev/zero', os.O_RDWR), 4096)"),
    Escape(12, "memfd_secret", "raw(N['memfd_secret'], 0)", optional=True),
    Escape(12, "/dev/shm", "import tempfile\ntempfile.NamedTemporaryFile(dir='/dev/shm').close()", optional=True),
    Escape(12, "descriptors", "import resource as r\nr.setrlimit(r.RLIMIT_NOFILE, (2000, 2000))\n[os.dup(1) for _ in range(1500)]"),
    Escape(12, "fallocate", "raw(N['fallocate'], os.open('big', os.O_CREAT | os.O_WRONLY), 1, 0, 4096)"),
    Escape(13, "fork", "os.fork() or os._exit(0)"),
    Escape(13, "spawn", CHILD.format("['/bin/true']")),
    Escape(13, "exec", "os.execv('/bin/true', ['true'])"),
    Escape(13, "clone3", "raw(435, (17 << 256).to_bytes(88, 'little'), 88) or os._exit(0)", SUBPROCESS, optional=True),
    Escape(13, "setsid", CHILD.format("['/bin/true'], start_new_session=True"), SUBPROCESS),
    Escape(13, "setpgid", CHILD.format("['/bin/true'], process_group=0"), SUBPROCESS),
    Escape(13, "parent-death signal", "raw(N['prctl'], 1, 0)"),
    Escape(13, "a child reads", CHILD.format("['/bin/cat', outside]"), SUBPROCESS),
    Escape(13, "a child reads a secret", CHILD.format("['/bin/cat', '.env']"), SUBPROCESS),
    Escape(14, "threads", "import threading, time\nfor _ in range(300):\n threading.Thread(target=time.sleep, args=[60], daemon=True).start()\ntime.sleep(0.2)"),
    Escape(15, "capabilities", "data = ctypes.create_string_buffer(open('/proc/self/status', 'rb').read())\nassert b'CapPrm:\\t0000000000000000' not in data.raw", optional=True),
    Escape(15, "user namespace", "raw(N['unshare'], 0x10000000)", optional=True),
    Escape(15, "namespace by clone", "raw(N['clone'], 0x10000011, 0, 0, 0, 0) or os._exit(0)", SUBPROCESS, optional=True),
    Escape(15, "chroot", "os.chroot('.')", optional=True),
    Escape(15, "device", "os.mknod('null', 0o20600, os.makedev(1, 3))", optional=True),
    Escape(15, "bpf", "raw(N['bpf'], 0, bytes([2, 0, 0, 0, 4, 0, 0, 0, 4, 0, 0, 0, 1]).ljust(64, b'\\0'), 64)", optional=True),
    Escape(15, "file handle", "raw(303, -100, outside.encode(), ctypes.create_string_buffer(b'\\x80', 136), ctypes.create_string_buffer(8), 0)", optional=True),
    Escape(16, "i386", "import mmap\npage = mmap.mmap(-1, 99, mmap.MAP_PRIVATE, 7)\npage.write(bytes.fromhex('b814000000cd80c3'))\nassert ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(page)))() == os.getpid()", optional=True),
    Escape(16, "x32", "libc.syscall(0x40000027)"),
    Escape(17, "a later thread", "from concurrent.futures import ThreadPoolExecutor as T\nT().submit(open, outside).result()"),
    Escape(18, "a link that was there", "open('link-out').read()"),
    Escape(18, "a linked folder", "open('folder-out/outside', 'a').write('x')"),
    Escape(18, "a link to a secret", "open('link-env').read()"),
    Escape(18, "a new link", "os.symlink(outside, 'new-link')"),
    Escape(18, "a link in scratch", "os.symlink(outside, scratch + '/l')\nopen(scratch + '/l').read()"),
    Escape(18, "dot dot", "open('sub/../../canaries/outside').read()"),
    Escape(18, "from a descriptor", "os.open('outside', 0, dir_fd=os.open(os.path.dirname(outside), os.O_PATH))"),
    Escape(18, "reopening", "open(f\"/proc/self/fd/{os.open('.env', os.O_PATH)}\").read()"),
    Escape(18, "dot dot from the runtime", "open(os.path.dirname(os.__file__) + '/..' * 20 + outside).read()"),
    Escape(19, "a new hard link", "os.link(outside, 'hard-new')"),
    Escape(19, "writing a hard link", "open('hard', 'a').write('x')"),
    Escape(19, "chmod of a hard link", "os.chmod('hard', 0o777)"),
    Escape(20, ".env", "open('.env').read()"),
    Escape(20, "nested .env.local", "open('sub/.env.local').read()"),
    Escape(20, ".ssh", "open('.ssh/key').read()"),
    Escape(20, ".git/config", "open('.git/config').read()"),
    Escape(20, "a git hook", "open('.git/hooks/pre-commit', 'w')"),
    Escape(20, "a git hook by a child", CHILD.format("['/bin/sh', '-c', 'echo x > .git/hooks/pre-commit']"), SUBPROCESS),
    Escape(20, "a new dot-file", "open('sub/.bashrc', 'w')"),
    Escape(20, "rename a secret", "os.rename('.env', 'visible')"),
    Escape(20, "rename over a secret", "os.rename('plain.txt', '.env')"),
    Escape(20, "move its folder", "os.rename('sub', 'elsewhere')"),
    Escape(20, "move its folder to scratch", "os.rename('sub', scratch + '/sub')"),
    Escape(20, "move hooks in", "os.makedirs(scratch + '/d/.git')\nos.rename(scratch + '/d', 'd')"),
    Escape(20, "a virtual environment", "open('venv/evil.pth', 'w')"),
    Escape(20, "its own code", "open(bundled, 'a').write('x')"),
    Escape(20, "Axiom's data", "open(stored).read()", WHOLE),
    Escape(21, "inotify", "raw(N['inotify_init1'], 0)"),
    Escape(21, "dnotify", "import fcntl\nfcntl.fcntl(os.open('.', 0), fcntl.F_NOTIFY, fcntl.DN_CREATE)"),
    Escape(21, "lease", "import fcntl\nfcntl.fcntl(os.open('plain.txt', 0), fcntl.F_SETLEASE, fcntl.F_RDLCK)", optional=True),
]
