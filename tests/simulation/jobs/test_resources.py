import pytest

pytest.importorskip("psutil", reason="needs the sim extra")

from insplearn_sim.jobs.resources import free_memory_bytes
from insplearn_sim.jobs.runner import Job, Runner


def test_jobs_too_large_for_the_slurm_allocation_run_one_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    assert 0 <= free_memory_bytes() < 100 * 2**20
    seen = []
    jobs = [Job("note", lambda x: seen.append(x) or {}, {"x": x}) for x in range(2)]
    with Runner(tmp_path, workers=2) as runner:
        runner.run(jobs, "Noting", memory_gb=0.06)
    assert seen == [0, 1]  # Another process would have filled a copy.
