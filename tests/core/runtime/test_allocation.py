import math
import os

import pytest

from insplearn.runtime.allocation import allocated_cores, cgroup_free_bytes, slurm_memory_bytes

V2 = {
    "proc/self/cgroup": "0::/slurm/job_7/step_0\n",
    "sys/fs/cgroup/slurm/job_7/step_0/memory.max": "max\n",
    "sys/fs/cgroup/slurm/job_7/step_0/cpu.max": "max 100000\n",
    "sys/fs/cgroup/slurm/job_7/memory.max": "1000\n",
    "sys/fs/cgroup/slurm/job_7/memory.current": "700\n",
    "sys/fs/cgroup/slurm/job_7/memory.stat": "anon 400\nactive_file 100\ninactive_file 200\n",
    "sys/fs/cgroup/slurm/job_7/cpu.max": "250000 100000\n",
}
# Within a container, its own cgroup is mounted as the top one.
V1 = {
    "proc/self/cgroup": "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": "700\n",
    "sys/fs/cgroup/memory/memory.stat": "inactive_file 1\ntotal_inactive_file 300\n",
    "sys/fs/cgroup/cpu/docker/cpu.cfs_quota_us": "-1\n",
    "sys/fs/cgroup/cpu/docker/cpu.cfs_period_us": "100000\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "300000\n",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
}


@pytest.fixture(autouse=True)
def large_host(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize(
    ("files", "expected"), [(V1, (3, 600)), (V2, (3, 600)), ({}, (64, math.inf))]
)
def test_the_tightest_enclosing_cgroup_sets_the_limits(tmp_path, files, expected):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (allocated_cores(tmp_path), cgroup_free_bytes(tmp_path)) == expected


@pytest.mark.parametrize(
    ("variables", "cores", "mebibytes"),
    [
        ({"CPUS_ON_NODE": "8", "MEM_PER_CPU": "100"}, 8, 800),
        ({"CPUS_ON_NODE": "8", "CPUS_PER_TASK": "4", "MEM_PER_NODE": "500"}, 4, 500),
        ({"MEM_PER_NODE": "0"}, 64, math.inf),
    ],
)
def test_slurm_sets_the_limits(tmp_path, monkeypatch, variables, cores, mebibytes):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert (allocated_cores(tmp_path), slurm_memory_bytes()) == (cores, mebibytes * 2**20)
