"""How many cores, and how much memory, the simulation may take."""

import math
import os

import psutil

from insplearn.runtime import allocated_cores, cgroup_free_bytes, slurm_memory_bytes, thread_count

__all__ = ["free_memory_bytes", "usable_cores"]


def usable_cores() -> int:
    """The cores that this process is given, or fewer if OMP_NUM_THREADS says so."""
    return min(allocated_cores(), thread_count())


def free_memory_bytes() -> float:
    """The least of what the host, the cgroup and the Slurm allocation have left."""
    slurm = slurm_memory_bytes()
    if math.isfinite(slurm):
        slurm -= _used_by_slurm_job()
    return max(0, min(psutil.virtual_memory().available, cgroup_free_bytes(), slurm))


def _used_by_slurm_job() -> int:
    job = os.environ.get("SLURM_JOB_ID", "")
    return sum(
        process.info["memory_info"].rss
        for process in psutil.process_iter(["environ", "memory_info"])
        if process.pid == os.getpid() or (process.info["environ"] or {}).get("SLURM_JOB_ID") == job
        if process.info["memory_info"]
    )
