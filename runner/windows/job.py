"""A Job Object: the worker and all that it starts. Windows ends them with us, however we die."""

import ctypes
import msvcrt
import subprocess
import sys
from contextlib import suppress
from typing import Any, NamedTuple

from runner.spec import MB, Spec
from runner.windows import api

assert sys.platform == "win32"

#: The exit code of a process that we end.
KILLED = 137
#: Room above the `processes` limit, so that the supervisor sees it passed and names it.
_SPARE_PROCESSES = 16


class Container(NamedTuple):
    sid: bytes
    capabilities: list[bytes]


class Job:
    def __init__(self, spec: Spec) -> None:
        self.pid = 0
        self._process: int | None = None
        self._is_alone = spec.policy.confined and not spec.policy.subprocess
        self._room = 1 if self._is_alone else spec.limits.processes + _SPARE_PROCESSES
        self._suspended: dict[int, int] = {}
        self._is_frozen = False
        self._handle = api.CreateJobObjectW(None, None)
        try:
            self._limit(spec)
        except OSError:
            self.close()
            raise

    def start(
        self,
        command: list[str],
        variables: dict[str, str],
        streams: tuple[int, ...],
        container: Container | None,
    ) -> None:
        """It is in the job and in the container from its first instruction, and inherits only `streams`."""
        handles = [msvcrt.get_osfhandle(descriptor) for descriptor in streams]
        for handle in handles:
            api.SetHandleInformation(handle, api.HANDLE_FLAG_INHERIT, api.HANDLE_FLAG_INHERIT)
        attributes: dict[int, Any] = {
            api.PROC_THREAD_ATTRIBUTE_HANDLE_LIST: (api.HANDLE * len(handles))(*handles),
            api.PROC_THREAD_ATTRIBUTE_JOB_LIST: api.HANDLE(self._handle),
        }
        if container is not None:
            held = [api.SID_AND_ATTRIBUTES(sid, api.SE_GROUP_ENABLED) for sid in container.capabilities]
            attributes[api.PROC_THREAD_ATTRIBUTE_SECURITY_CAPABILITIES] = api.SECURITY_CAPABILITIES(
                container.sid, (api.SID_AND_ATTRIBUTES * len(held))(*held), len(held)
            )
        size = ctypes.c_size_t()
        api.InitializeProcThreadAttributeList(None, len(attributes), 0, ctypes.byref(size))
        listed = ctypes.create_string_buffer(size.value)
        if not api.InitializeProcThreadAttributeList(listed, len(attributes), 0, ctypes.byref(size)):
            raise ctypes.WinError(ctypes.get_last_error())
        try:
            for key, value in attributes.items():
                api.UpdateProcThreadAttribute(
                    listed, 0, key, ctypes.byref(value), ctypes.sizeof(value), None, None
                )
            startup = api.STARTUPINFOEXW(ctypes.sizeof(api.STARTUPINFOEXW), dwFlags=api.STARTF_USESTDHANDLES)
            startup.hStdInput, startup.hStdOutput, startup.hStdError = handles
            startup.lpAttributeList = ctypes.addressof(listed)
            self._create(command, variables, startup)
        finally:
            api.DeleteProcThreadAttributeList(listed)

    def members(self) -> list[int]:
        """Those that are alive."""
        found = api.process_id_list(self._room + _SPARE_PROCESSES)
        with suppress(OSError):  # It has filled in as many as fit.
            api.QueryInformationJobObject(
                self._handle, api.JobObjectBasicProcessIdList, ctypes.byref(found), ctypes.sizeof(found), None
            )
        return list(found.ProcessIdList[: found.NumberOfProcessIdsInList])

    def cpu_seconds(self) -> float:
        used = api.JOBOBJECT_BASIC_ACCOUNTING_INFORMATION()
        api.QueryInformationJobObject(
            self._handle,
            api.JobObjectBasicAccountingInformation,
            ctypes.byref(used),
            ctypes.sizeof(used),
            None,
        )
        return float(used.TotalUserTime + used.TotalKernelTime) / 10**7

    def freeze(self) -> None:
        # Suspensions add up, so each must be matched by one resumption.
        if self._is_frozen:
            return
        self._is_frozen = True
        api.NtSuspendProcess(self._process)
        seen = {self.pid}
        # Until none has started another meanwhile.
        while not self._is_alone and (new := set(self.members()) - seen):
            seen |= new
            for pid in new:
                with suppress(OSError):
                    self._suspend(pid)

    def thaw(self) -> None:
        if self._is_frozen:
            self._is_frozen = False
            for handle in [self._process, *self._suspended.values()]:
                api.NtResumeProcess(handle)
            self._forget_suspended()

    def kill(self) -> None:
        api.TerminateJobObject(self._handle, KILLED)

    def exit_code(self, milliseconds: int = 0) -> int | None:
        """The worker's, if it ends in that time."""
        if api.WaitForSingleObject(self._process, milliseconds) != api.WAIT_OBJECT_0:
            return None
        code = api.DWORD()
        api.GetExitCodeProcess(self._process, ctypes.byref(code))
        return code.value

    def close(self) -> None:
        self._forget_suspended()
        for handle in filter(None, (self._process, self._handle)):
            api.CloseHandle(handle)

    def _limit(self, spec: Spec) -> None:
        limits = api.JOBOBJECT_EXTENDED_LIMIT_INFORMATION()
        limits.BasicLimitInformation.LimitFlags = (
            api.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            | api.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
            | api.JOB_OBJECT_LIMIT_ACTIVE_PROCESS
            | api.JOB_OBJECT_LIMIT_JOB_MEMORY
        )
        limits.BasicLimitInformation.ActiveProcessLimit = self._room
        # Loose, beneath the supervisor's measurements: committed memory exceeds what is resident.
        limits.JobMemoryLimit = (4 * spec.limits.memory_mb + 2048) * MB
        settings = {api.JobObjectExtendedLimitInformation: limits}
        if spec.policy.confined:
            settings[api.JobObjectBasicUIRestrictions] = api.DWORD(api.JOB_OBJECT_UILIMIT_ALL)
        for kind, value in settings.items():
            api.SetInformationJobObject(self._handle, kind, ctypes.byref(value), ctypes.sizeof(value))

    def _create(self, command: list[str], variables: dict[str, str], startup: Any) -> None:
        # Neither shares our console. A hidden one of its own keeps its programs from opening windows.
        flags = api.DETACHED_PROCESS if self._is_alone else api.CREATE_NO_WINDOW
        block = "".join(f"{name}={value}\0" for name, value in sorted(variables.items())) + "\0"
        started = api.PROCESS_INFORMATION()
        api.CreateProcessW(
            command[0],
            ctypes.create_unicode_buffer(subprocess.list2cmdline(command)),
            None,
            None,
            True,
            flags | api.EXTENDED_STARTUPINFO_PRESENT | api.CREATE_UNICODE_ENVIRONMENT,
            ctypes.create_unicode_buffer(block),
            variables.get("SYSTEMROOT"),
            ctypes.byref(startup),
            ctypes.byref(started),
        )
        api.CloseHandle(started.hThread)
        self._process, self.pid = started.hProcess, started.dwProcessId

    def _suspend(self, pid: int) -> None:
        handle = api.OpenProcess(api.PROCESS_SUSPEND_RESUME | api.PROCESS_QUERY_INFORMATION, False, pid)
        is_ours = api.BOOL()
        try:
            # Its id may have passed to a stranger since it was listed.
            api.IsProcessInJob(handle, self._handle, ctypes.byref(is_ours))
        finally:
            if is_ours:
                api.NtSuspendProcess(handle)
                self._suspended[pid] = handle
            else:
                api.CloseHandle(handle)

    def _forget_suspended(self) -> None:
        while self._suspended:
            api.CloseHandle(self._suspended.popitem()[1])
