"""Slow jobs that only one command at a time may do."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from axiom import settings
from axiom.user import User


@contextmanager
def locked(name: str, user: User, waiting: str) -> Iterator[None]:
    """`waiting` is what the user is told if another command has the lock."""
    from filelock import FileLock, Timeout

    lock = FileLock(os.path.join(settings.folder("models"), f"{name}.lock"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        user.notice(waiting)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
