"""The Win32 calls, structures and constants in use, under the names that Microsoft gives them."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import c_int32, c_int64, c_size_t, c_uint16, c_uint32, c_uint64, c_void_p, c_wchar_p
from typing import Any

assert sys.platform == "win32"

DWORD, HANDLE, POINTER = c_uint32, c_void_p, c_void_p
INFINITE = 0xFFFFFFFF
WAIT_OBJECT_0 = 0
WAIT_FAILED = 0xFFFFFFFF
HANDLE_FLAG_INHERIT = 0x1

READ_CONTROL = 0x20000
WRITE_DAC = 0x40000
DACL_SECURITY_INFORMATION = 0x4
FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_SHARE_DELETE = 0x1, 0x2, 0x4
OPEN_EXISTING = 3
FILE_FLAG_OPEN_REPARSE_POINT = 0x200000
FILE_FLAG_BACKUP_SEMANTICS = 0x2000000
FILE_NOTIFY_CHANGE_FILE_NAME = 0x1
FILE_NOTIFY_CHANGE_DIR_NAME = 0x2
FILE_NOTIFY_CHANGE_SECURITY = 0x100

STARTF_USESTDHANDLES = 0x100
DETACHED_PROCESS = 0x8
CREATE_UNICODE_ENVIRONMENT = 0x400
EXTENDED_STARTUPINFO_PRESENT = 0x80000
CREATE_NO_WINDOW = 0x8000000
PROC_THREAD_ATTRIBUTE_HANDLE_LIST = 0x20002
PROC_THREAD_ATTRIBUTE_SECURITY_CAPABILITIES = 0x20009
PROC_THREAD_ATTRIBUTE_JOB_LIST = 0x2000D
SE_GROUP_ENABLED = 0x4
PROCESS_SUSPEND_RESUME = 0x800
PROCESS_QUERY_INFORMATION = 0x400

JobObjectBasicAccountingInformation = 1
JobObjectBasicProcessIdList = 3
JobObjectBasicUIRestrictions = 4
JobObjectExtendedLimitInformation = 9
JOB_OBJECT_LIMIT_ACTIVE_PROCESS = 0x8
JOB_OBJECT_LIMIT_JOB_MEMORY = 0x200
JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION = 0x400
JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE = 0x2000
JOB_OBJECT_UILIMIT_ALL = 0xFF


def _structure(name: str, **fields: Any) -> Any:
    return type(name, (ctypes.Structure,), {"_fields_": list(fields.items())})


SID_AND_ATTRIBUTES = _structure("SID_AND_ATTRIBUTES", Sid=ctypes.c_char_p, Attributes=DWORD)
SECURITY_CAPABILITIES = _structure(
    "SECURITY_CAPABILITIES",
    AppContainerSid=ctypes.c_char_p,
    Capabilities=ctypes.POINTER(SID_AND_ATTRIBUTES),
    CapabilityCount=DWORD,
    Reserved=DWORD,
)
STARTUPINFOEXW = _structure(
    "STARTUPINFOEXW",
    cb=DWORD,
    **dict.fromkeys(["lpReserved", "lpDesktop", "lpTitle"], c_wchar_p),
    **dict.fromkeys(
        "dwX dwY dwXSize dwYSize dwXCountChars dwYCountChars dwFillAttribute dwFlags".split(), DWORD
    ),
    wShowWindow=c_uint16,
    cbReserved2=c_uint16,
    lpReserved2=POINTER,
    **dict.fromkeys(["hStdInput", "hStdOutput", "hStdError"], HANDLE),
    lpAttributeList=POINTER,
)
PROCESS_INFORMATION = _structure(
    "PROCESS_INFORMATION", hProcess=HANDLE, hThread=HANDLE, dwProcessId=DWORD, dwThreadId=DWORD
)
JOBOBJECT_BASIC_ACCOUNTING_INFORMATION = _structure(
    "JOBOBJECT_BASIC_ACCOUNTING_INFORMATION",
    **dict.fromkeys(
        "TotalUserTime TotalKernelTime ThisPeriodTotalUserTime ThisPeriodTotalKernelTime".split(), c_int64
    ),
    **dict.fromkeys(
        "TotalPageFaultCount TotalProcesses ActiveProcesses TotalTerminatedProcesses".split(), DWORD
    ),
)
JOBOBJECT_BASIC_LIMIT_INFORMATION = _structure(
    "JOBOBJECT_BASIC_LIMIT_INFORMATION",
    PerProcessUserTimeLimit=c_int64,
    PerJobUserTimeLimit=c_int64,
    LimitFlags=DWORD,
    MinimumWorkingSetSize=c_size_t,
    MaximumWorkingSetSize=c_size_t,
    ActiveProcessLimit=DWORD,
    Affinity=c_size_t,
    PriorityClass=DWORD,
    SchedulingClass=DWORD,
)
JOBOBJECT_EXTENDED_LIMIT_INFORMATION = _structure(
    "JOBOBJECT_EXTENDED_LIMIT_INFORMATION",
    BasicLimitInformation=JOBOBJECT_BASIC_LIMIT_INFORMATION,
    IoInfo=c_uint64 * 6,
    **dict.fromkeys(
        "ProcessMemoryLimit JobMemoryLimit PeakProcessMemoryUsed PeakJobMemoryUsed".split(), c_size_t
    ),
)


def process_id_list(room: int) -> Any:
    return _structure(
        "JOBOBJECT_BASIC_PROCESS_ID_LIST",
        NumberOfAssignedProcesses=DWORD,
        NumberOfProcessIdsInList=DWORD,
        ProcessIdList=c_size_t * room,
    )()


def _succeeded(result: Any, function: Any, args: Any) -> Any:
    if not result or result == HANDLE(-1).value:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _bind(library: str, name: str, result: Any, *args: Any, checked: bool = True) -> Callable[..., Any]:
    """A checked call raises `OSError` for a result of zero or INVALID_HANDLE_VALUE."""
    function = ctypes.WinDLL(library, use_last_error=True)[name]
    function.restype, function.argtypes = result, args
    if checked:
        function.errcheck = _succeeded
    return function


def _kernel(name: str, result: Any, *args: Any, checked: bool = True) -> Callable[..., Any]:
    return _bind("kernel32", name, result, *args, checked=checked)


BOOL = c_int32
CloseHandle = _kernel("CloseHandle", BOOL, HANDLE)
SetHandleInformation = _kernel("SetHandleInformation", BOOL, HANDLE, DWORD, DWORD)
WaitForSingleObject = _kernel("WaitForSingleObject", DWORD, HANDLE, DWORD, checked=False)
CreateMutexW = _kernel("CreateMutexW", HANDLE, POINTER, BOOL, c_wchar_p)
ReleaseMutex = _kernel("ReleaseMutex", BOOL, HANDLE)

CreateFileW = _kernel("CreateFileW", HANDLE, c_wchar_p, DWORD, DWORD, POINTER, DWORD, DWORD, HANDLE)
GetFinalPathNameByHandleW = _kernel("GetFinalPathNameByHandleW", DWORD, HANDLE, POINTER, DWORD, DWORD)
FindFirstChangeNotificationW = _kernel("FindFirstChangeNotificationW", HANDLE, c_wchar_p, BOOL, DWORD)
FindCloseChangeNotification = _kernel("FindCloseChangeNotification", BOOL, HANDLE)
GetKernelObjectSecurity = _bind(
    "advapi32", "GetKernelObjectSecurity", BOOL, HANDLE, DWORD, POINTER, DWORD, POINTER
)
SetKernelObjectSecurity = _bind("advapi32", "SetKernelObjectSecurity", BOOL, HANDLE, DWORD, POINTER)
GetLengthSid = _bind("advapi32", "GetLengthSid", DWORD, POINTER)
FreeSid = _bind("advapi32", "FreeSid", POINTER, POINTER, checked=False)

CreateJobObjectW = _kernel("CreateJobObjectW", HANDLE, POINTER, c_wchar_p)
SetInformationJobObject = _kernel("SetInformationJobObject", BOOL, HANDLE, c_int32, POINTER, DWORD)
QueryInformationJobObject = _kernel(
    "QueryInformationJobObject", BOOL, HANDLE, c_int32, POINTER, DWORD, POINTER
)
TerminateJobObject = _kernel("TerminateJobObject", BOOL, HANDLE, c_uint32)
IsProcessInJob = _kernel("IsProcessInJob", BOOL, HANDLE, HANDLE, POINTER)

# Asked for a size, it fails by design.
InitializeProcThreadAttributeList = _kernel(
    "InitializeProcThreadAttributeList", BOOL, POINTER, DWORD, DWORD, POINTER, checked=False
)
UpdateProcThreadAttribute = _kernel(
    "UpdateProcThreadAttribute", BOOL, POINTER, DWORD, c_size_t, POINTER, c_size_t, POINTER, POINTER
)
DeleteProcThreadAttributeList = _kernel("DeleteProcThreadAttributeList", None, POINTER, checked=False)
CreateProcessW = _kernel(
    "CreateProcessW",
    BOOL,
    c_wchar_p,
    POINTER,
    POINTER,
    POINTER,
    BOOL,
    DWORD,
    POINTER,
    c_wchar_p,
    POINTER,
    POINTER,
)
OpenProcess = _kernel("OpenProcess", HANDLE, DWORD, BOOL, DWORD)
GetExitCodeProcess = _kernel("GetExitCodeProcess", BOOL, HANDLE, POINTER)
# Microsoft does not document these two. They are how psutil and Process Explorer suspend a process.
NtSuspendProcess = _bind("ntdll", "NtSuspendProcess", c_int32, HANDLE, checked=False)
NtResumeProcess = _bind("ntdll", "NtResumeProcess", c_int32, HANDLE, checked=False)


def userenv(name: str, *args: Any) -> None:
    """Looked up on use, since Wine lacks these. Each takes texts and pointers, and returns an HRESULT."""
    try:
        function = ctypes.OleDLL("userenv")[name]
    except AttributeError:
        raise OSError(f"this Windows has no {name}") from None
    function(*args)
