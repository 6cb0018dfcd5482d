"""What of the system itself a worker may read: Python, shared libraries and public data."""

import functools
import os
import sys

from runner.rules import inside, with_runtime
from runner.spec import Policy

DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom", "/dev/random")

#: Kept short, because root owns every system file and needs no capability to read one.
_ALWAYS = """
    /lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /etc/ld.so.cache /nix/store
    /usr/share/zoneinfo /etc/localtime /etc/timezone /usr/share/locale /usr/share/fonts /etc/os-release
    /etc/mime.types /etc/apache2/mime.types /etc/httpd/conf/mime.types /usr/local/etc/mime.types
    /etc/ssl/certs /etc/ssl/cert.pem /etc/ssl/openssl.cnf /usr/share/ca-certificates /etc/ca-certificates
    /usr/local/share/ca-certificates /etc/pki/tls/certs /etc/pki/tls/openssl.cnf /etc/pki/ca-trust
    /etc/crypto-policies /usr/share/crypto-policies
    /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu
"""
_NETWORK = """
    /etc/resolv.conf /etc/hosts /etc/host.conf /etc/nsswitch.conf /etc/gai.conf /etc/services /etc/protocols
"""
_PROGRAMS = "/bin /sbin /usr/bin /usr/sbin /usr/libexec /usr/local/bin /usr/share /etc/gitconfig"

OWN_PROC = ("/proc/self/stat", "/proc/self/statm", "/proc/self/status", "/proc/self/maps")


@functools.cache
def roots(network: bool, subprocess: bool) -> list[str]:
    paths = [*_ALWAYS.split(), os.path.join(sys.base_prefix, "lib"), os.path.dirname(os.__file__)]
    if network:
        paths += _NETWORK.split()
    if subprocess:
        scripts = os.path.dirname(sys.executable)
        paths += [*_PROGRAMS.split(), sys.executable, os.path.join(os.path.dirname(scripts), "pyvenv.cfg")]
    real = {os.path.realpath(path) for path in paths if os.path.exists(path)}
    return [path for path in real if not any(inside(path, other) for other in real - {path})]


def with_system(policy: Policy) -> Policy:
    """Add the system's roots. Landlock knows no protected names, so one that holds user data is brokered."""
    return with_runtime(policy, roots(policy.network, policy.subprocess))
