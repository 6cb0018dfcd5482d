"""Marks for tests that cannot run everywhere. Each says why."""

import ctypes
import os
import sys

import pytest

WINE = sys.platform == "win32" and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")

confinement = pytest.mark.skipif(WINE, reason="needs a real sandbox, and Wine has no AppContainer")
posix = pytest.mark.skipif(os.name != "posix", reason="needs the modes, signals or programs of POSIX")
symlinks = pytest.mark.skipif(WINE, reason="Wine cannot make symbolic links")


def not_wine(reason):
    return pytest.mark.skipif(WINE, reason=f"Wine {reason}")
