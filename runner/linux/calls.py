"""What becomes of each system call. One that is not named here fails with ENOSYS."""

#: They touch only the worker itself and the descriptors that it holds, or only read metadata.
ALLOWED = """
    read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range dup
    dup2 dup3 pipe pipe2 sendfile splice tee copy_file_range fadvise64 readahead fsync fdatasync
    sync_file_range ftruncate flock getdents getdents64 stat lstat fstat newfstatat statx statfs fstatfs
    access faccessat faccessat2 readlink readlinkat getcwd chdir fchdir umask brk munmap mremap
    mprotect madvise msync mincore membarrier get_mempolicy set_mempolicy mbind poll ppoll select pselect6
    epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2
    timerfd_create timerfd_settime timerfd_gettime signalfd signalfd4 rt_sigaction rt_sigprocmask
    rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall pause alarm
    getitimer setitimer nanosleep clock_nanosleep time times gettimeofday clock_gettime clock_getres futex
    futex_waitv set_robust_list set_tid_address rseq arch_prctl exit exit_group wait4 waitid getpid
    getppid gettid getpgid getpgrp getsid getuid geteuid getgid getegid getresuid getresgid getgroups
    getrlimit setrlimit getrusage getpriority getcpu getrandom sysinfo uname sched_yield sched_getaffinity
    sched_getparam sched_getscheduler sched_get_priority_max sched_get_priority_min sendto recvfrom
    sendmsg recvmsg sendmmsg recvmmsg shutdown getsockname getpeername getsockopt setsockopt
""".split()

#: Allowed with a grant; otherwise the broker notes and refuses them.
NETWORK = "connect bind listen accept accept4".split()
SUBPROCESS = "fork vfork execve execveat".split()

#: Served by the broker. Landlock covers these, so they can do without one.
FILES = """
    open creat openat mkdir mkdirat rmdir unlink unlinkat rename renameat renameat2 symlink symlinkat
""".split()

#: Served by the broker, and refused without one.
BROKERED = "chmod fchmod fchmodat fchmodat2 utimensat truncate kill tgkill".split()

#: Always refused. They go to the broker only so that it can say what was attempted.
WATCHED = """
    chown lchown fchown fchownat link linkat mknod mknodat utime utimes futimesat ptrace process_vm_readv
    process_vm_writev process_madvise pidfd_open pidfd_getfd pidfd_send_signal tkill rt_sigqueueinfo
    rt_tgsigqueueinfo timer_create setsid setpgid ioprio_set sched_setattr io_uring_setup io_uring_enter
    io_uring_register shmget shmat shmctl semget semop semctl msgget msgsnd msgrcv msgctl mq_open
    mq_unlink add_key request_key keyctl memfd_create memfd_secret inotify_init inotify_init1
    fanotify_init unshare setns mount umount2 chroot pivot_root bpf perf_event_open userfaultfd
    open_by_handle_at init_module finit_module reboot sethostname settimeofday clock_settime
""".split()

#: Allowed only on process 0, which means the caller: the position of that argument.
OWN_PROCESS = {"prlimit64": 0, "sched_setaffinity": 0, "sched_setparam": 0, "sched_setscheduler": 0}

#: They fail as on a file system that lacks them, which libraries expect. `fallocate` would take up disk
#: space without counting as a write.
UNSUPPORTED = """
    setxattr lsetxattr fsetxattr getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr removexattr
    lremovexattr fremovexattr fallocate
""".split()

#: They cannot change anything without capabilities, and `posix_spawn` and `make` call them.
IDENTITY = "setuid setgid setreuid setregid setresuid setresgid".split()
