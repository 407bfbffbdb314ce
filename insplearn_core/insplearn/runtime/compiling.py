"""Numba's compiled code, cached on disk wherever the installation allows it."""

import atexit
import os
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from insplearn.runtime.files import can_write_in


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit` with a cache, or without one if Numba has nowhere to keep it."""
    from numba import njit

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:
            return njit(**options)(function)

    return decorate


def provide_cache_folder() -> None:
    """Libraries such as pybaselines insist on a cache, so a read-only system gets a passing one."""
    if os.environ.get("NUMBA_CACHE_DIR") or can_write_in(Path(sysconfig.get_path("purelib"))):
        return
    from platformdirs import user_cache_path

    if not can_write_in(user_cache_path("numba", appauthor=False)):
        os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="insplearn-numba-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        if numba := sys.modules.get("numba"):
            numba.config.reload_config()
