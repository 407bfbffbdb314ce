"""The cores and memory that a container or a Slurm job is given, out of its host's."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_ROOT = Path("/")
# For cgroup v2, then v1: the limit, the usage, and the prefix of the totals in memory.stat.
_MEMORY_FILES = (
    ("memory.max", "memory.current", ""),
    ("memory.high", "memory.current", ""),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
)
_CPU_FILES = (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))


def allocated_cores(root: Path = _ROOT) -> int:
    """The least of the CPU affinity, every enclosing cgroup's quota, and Slurm's allocation."""
    from joblib import cpu_count  # It sees the affinity, but only the topmost cgroup.

    limits = [cpu_count(), _variable("SLURM_CPUS_PER_TASK"), _variable("SLURM_CPUS_ON_NODE")]
    for group in _cgroups("cpu", root):
        for names in _CPU_FILES:
            with suppress(OSError, ValueError):  # No such file, or "max".
                quota, period = (int(word) for name in names for word in _words(group / name))
                limits.append(math.ceil(quota / period))
    return min(limit for limit in limits if limit > 0)


def cgroup_free_bytes(root: Path = _ROOT) -> float:
    """What the tightest enclosing cgroup has left. Cached files count as free."""
    free = math.inf
    for group in _cgroups("memory", root):
        for limit, usage, prefix in _MEMORY_FILES:
            with suppress(OSError, ValueError):  # No such file, or "max".
                left = int(*_words(group / limit))
                with suppress(OSError):  # Some sandboxes give only the limit.
                    left -= int(*_words(group / usage))
                    words = _words(group / "memory.stat")
                    stat = dict(zip(words[::2], map(int, words[1::2]), strict=True))
                    left += sum(stat.get(f"{prefix}{k}_file", 0) for k in ("active", "inactive"))
                free = min(free, max(left, 0))
    return free


def slurm_memory_bytes() -> float:
    """This node's share of the job's memory. Slurm counts in MiB, and 0 means all of it."""
    cores = _variable("SLURM_CPUS_ON_NODE") or _variable("SLURM_CPUS_PER_TASK") or 1
    mebibytes = _variable("SLURM_MEM_PER_NODE") or cores * _variable("SLURM_MEM_PER_CPU")
    return mebibytes * 2**20 or math.inf


def _cgroups(controller: str, root: Path) -> Iterator[Path]:
    """The folders of this process's cgroup and those above it, whose limits all apply."""
    try:
        lines = (root / "proc/self/cgroup").read_text(encoding="utf-8").splitlines()
    except OSError:  # Not Linux.
        return
    for _, controllers, name in (line.split(":", 2) for line in lines):
        if not controllers or controller in controllers.split(","):
            mount = root / "sys/fs/cgroup" / (controller if controllers else "")
            own = PurePosixPath(name.lstrip("/"))
            yield from (mount / group for group in (own, *own.parents))


def _words(path: Path) -> list[str]:
    return path.read_text(encoding="ascii").split()


def _variable(name: str) -> int:
    text = os.environ.get(name, "")
    return int(text) if text.isdecimal() else 0
