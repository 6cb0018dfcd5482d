"""What a process has written, which psutil does not know on macOS."""

import ctypes
import sys

assert sys.platform == "darwin"

_RUSAGE_INFO_V4 = 4
#: `struct rusage_info_v4`, as 64-bit words: two of UUID, then 35 counters.
_Usage = ctypes.c_uint64 * 37
_DISKIO_BYTESWRITTEN, _LOGICAL_WRITES = 19, 29

_system = ctypes.CDLL("/usr/lib/libSystem.B.dylib")


def bytes_written(pid: int) -> int:
    usage = _Usage()
    if _system.proc_pid_rusage(pid, _RUSAGE_INFO_V4, usage):
        return 0
    return int(max(usage[_DISKIO_BYTESWRITTEN], usage[_LOGICAL_WRITES]))
