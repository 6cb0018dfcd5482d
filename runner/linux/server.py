"""The broker process. It serves one supervisor, whose socket is its standard input, and ends with it."""

import os
import signal
import socket
import threading

from runner.linux import kernel, landlock, seccomp
from runner.linux.forks import ForkServer


def main(highest_abi: int, standard_path: list[str]) -> None:
    if kernel.NUMBERS:
        kernel.drop_capabilities()
    abi = min(landlock.version(), highest_abi) if kernel.NUMBERS else 0
    brokered = seccomp.can_listen()
    forks = ForkServer(standard_path)
    # Only now, since all that the fork server holds is copied for each worker.
    from runner.linux.warden import Warden

    # Files are created with each worker's own mask.
    os.umask(0)
    # It comes if a program opens a file in the instant that we hold a lease on it.
    signal.signal(signal.SIGIO, signal.SIG_IGN)
    supervisor = socket.socket(fileno=0)
    while descriptors := socket.recv_fds(supervisor, 1, 5)[1]:
        threading.Thread(target=Warden(forks, abi, brokered, descriptors).run).start()
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join()
    forks.close()
    os._exit(0)
