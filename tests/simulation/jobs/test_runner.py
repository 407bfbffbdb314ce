import errno
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

psutil = pytest.importorskip("psutil", reason="needs the sim extra")

from threadpoolctl import threadpool_info  # noqa: E402

from insplearn.runtime.errors import ComputationError, InputError  # noqa: E402
from insplearn_sim.jobs.runner import Failure, Job, Runner, key_of  # noqa: E402
from insplearn_sim.jobs.workers import local_cluster, queue_cluster  # noqa: E402

# Workers import these jobs by name, so they are written out as a module.
JOBS = """
import os, signal, sys, time
from pathlib import Path
import numpy as np
from threadpoolctl import threadpool_info
from insplearn_sim.jobs import Job, Runner

def square(x, log, pause=0.0, deaths=0):
    log = Path(log)
    with (log / f"started-{x}").open("a") as file:
        print(os.getpid(), file=file)
    if len((log / f"started-{x}").read_text().split()) <= deaths:
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(pause)
    with (log / f"finished-{x}").open("a") as file:
        print(os.getpid(), file=file)
    return {"square": np.array([x * x]), "threads": [p["num_threads"] for p in threadpool_info()]}

def squares(count, log, pause=0.0, deaths=()):
    shared = {"log": str(log), "pause": pause}
    hints = [shared | {"deaths": dict(deaths).get(x, 0)} for x in range(count)]
    return [Job("square", square, {"x": x}, hints=hints[x]) for x in range(count)]

def drive(folder, log, count, pause, scheduler):
    with Runner(folder, workers=2, scheduler=scheduler or None) as runner:
        runner.run(squares(int(count), log, float(pause)), "Squares")
"""


@pytest.fixture
def squaring(tmp_path, monkeypatch):
    (tmp_path / "squaring.py").write_text(JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delitem(sys.modules, "squaring", raising=False)
    return __import__("squaring")


def start_driver(tmp_path, count, pause, scheduler=""):
    code = "import sys, squaring; squaring.drive(*sys.argv[1:])"
    arguments = [tmp_path / "jobs", tmp_path, count, pause, scheduler]
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)])


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def squares_of(outcomes):
    return [outcome.load()["square"].item() for outcome in outcomes]


def times_logged(tmp_path, event, x):
    return len((tmp_path / f"{event}-{x}").read_text().split())


@dataclass
class Shape:
    sides: np.ndarray


def test_keys_follow_content_not_order_or_identity():
    assert key_of({"a": 1, "b": Shape(np.arange(3))}) == key_of({"b": Shape(np.arange(3)), "a": 1})
    variants = [np.zeros(4), np.zeros((2, 2)), np.zeros(4, dtype=int), np.array([0, 0, 0, 1e-300])]
    assert len({key_of(Shape(sides)) for sides in variants}) == len(variants)


def test_a_path_cannot_key_a_job_because_its_content_may_change():
    with pytest.raises(TypeError, match="key"):
        key_of({"file": Path("box.pdb")})


def test_a_job_runs_once_until_its_inputs_or_version_change(tmp_path):
    calls = []

    def double(x):
        calls.append(x)
        return {"double": 2 * x}

    with Runner(tmp_path, workers=1) as runner:
        for x, version in [(1, 1), (1, 1), (2, 1), (1, 2)]:
            first, twin = runner.run([Job("double", double, {"x": x}, version)] * 2, "Doubling")
            assert first.load() == twin.load() == {"double": 2 * x}
    assert calls == [1, 2, 1]


def test_a_failed_job_leaves_no_result_and_does_not_stop_the_others(tmp_path):
    def invert(x):
        if x == 0:
            raise ComputationError("It diverged.")
        return {"inverse": 1 / x}

    jobs = [Job("invert", invert, {"x": x}) for x in (0, 4)]
    with Runner(tmp_path, workers=1) as runner:
        failed, done = runner.run(jobs, "Inverting")
        assert failed == Failure("It diverged.")
        assert runner.result_of(jobs[0]) is None
    assert done.load() == {"inverse": 0.25}


@pytest.mark.parametrize("lookups", [3, 10**9])
@pytest.mark.parametrize("error", [None, OSError(errno.ESTALE, "Stale file handle")])
def test_a_result_that_nfs_hides_is_waited_for_but_not_for_ever(
    tmp_path, monkeypatch, lookups, error
):
    is_file, hidden = Path.is_file, []

    def compute():
        hidden.append(lookups)
        return {"answer": 42}

    def stale(path):
        if not (hidden and hidden[0]):
            return is_file(path)
        hidden[0] -= 1
        if error:
            raise error
        return False

    monkeypatch.setattr(Path, "is_file", stale)
    monkeypatch.setattr("insplearn_sim.jobs.runner._STALE_S", 0.3 if lookups > 3 else 90)
    monkeypatch.setattr("insplearn_sim.jobs.runner._LOOK_AGAIN_S", 0.01)
    with Runner(tmp_path, workers=1) as runner:
        if lookups > 3:
            with pytest.raises(ComputationError, match="has not appeared"):
                runner.run([Job("answer", compute, {})], "Asking")
        else:
            assert runner.run([Job("answer", compute, {})], "Asking")[0].load() == {"answer": 42}


def test_a_workspace_outlives_an_interruption(tmp_path):
    def count(workspace):
        with (workspace.folder / "tally").open("a") as tally:
            tally.write("x")
        workspace.report(0.5)
        if (workspace.folder / "tally").read_text() == "x":
            raise KeyboardInterrupt
        return {"tally": (workspace.folder / "tally").read_text()}

    jobs = [Job("count", count, {}, workspace=True)]
    with Runner(tmp_path, workers=1) as runner:
        with pytest.raises(KeyboardInterrupt):
            runner.run(jobs, "Counting")
        assert runner.run(jobs, "Counting")[0].load() == {"tally": "xx"}


def test_local_processes_share_the_cores_and_outlive_a_killed_worker(tmp_path, squaring):
    before = threadpool_info()
    with Runner(tmp_path / "jobs", workers=2) as runner:
        *done, doomed = runner.run(squaring.squares(4, tmp_path, deaths={1: 1, 3: 9}), "Squares")
    assert squares_of(done) == [0, 1, 4]
    assert [times_logged(tmp_path, "started", x) for x in range(4)] == [1, 2, 1, 3]
    assert "died" in doomed.cause
    assert max(done[0].load()["threads"]) <= max(1, os.cpu_count() // 2)
    assert threadpool_info() == before


def test_local_workers_stop_when_their_driver_is_killed(tmp_path, squaring):
    driver = start_driver(tmp_path, 2, 600)
    try:
        logs = [tmp_path / f"started-{x}" for x in range(2)]
        wait_until(lambda: all(log.exists() and log.read_text() for log in logs))
        workers = [psutil.Process(int(log.read_text())) for log in logs]
    finally:
        driver.kill()
        driver.wait()

    def has_ended(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(has_ended, workers)))


def test_dask_outlives_a_killed_worker_and_driver_and_repeats_no_finished_job(tmp_path, squaring):
    pytest.importorskip("distributed", reason="needs the cluster extra")
    results = tmp_path / "jobs" / "square"
    with local_cluster(2) as cluster:
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [socket for process in processes for socket in process.net_connections()]
        assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}

        driver = start_driver(tmp_path, 12, 0.4, cluster.scheduler_address)
        try:
            wait_until(lambda: len(list(results.glob("[!.]*.npz"))) >= 2)
            os.kill(next(iter(cluster.workers.values())).pid, signal.SIGKILL)
            wait_until(lambda: len(list(results.glob("[!.]*.npz"))) >= 5)
        finally:
            driver.kill()
            driver.wait()
        jobs = squaring.squares(12, tmp_path)
        with Runner(tmp_path / "jobs", scheduler=cluster.scheduler_address) as runner:
            finished = [x for x, job in enumerate(jobs) if runner.result_of(job)]
            starts = [times_logged(tmp_path, "started", x) for x in finished]
            outcomes = runner.run(jobs, "Squares")
    assert 5 <= len(finished) < 12
    assert [times_logged(tmp_path, "started", x) for x in finished] == starts
    assert squares_of(outcomes) == [x * x for x in range(12)]


@pytest.mark.parametrize(("queue", "directive"), [("slurm", "#SBATCH"), ("PBS", "#PBS")])
def test_a_queue_file_gives_one_worker_process_a_core(tmp_path, queue, directive):
    pytest.importorskip("dask_jobqueue", reason="needs the cluster extra")
    path = tmp_path / "queue.toml"
    path.write_text(
        f'[{queue}]\ncores = 4\nmemory = "16GB"\n'
        'scheduler_options = { host = "127.0.0.1", dashboard_address = "127.0.0.1:0" }\n'
    )
    with queue_cluster(path) as cluster:
        script = cluster.job_script()
    assert directive in script
    assert "--nthreads 1" in script
    assert "--nworkers 4" in script
    assert "--no-dashboard --dashboard-address 127.0.0.1:0" in script


def test_an_unknown_queue_is_refused(tmp_path):
    pytest.importorskip("dask_jobqueue", reason="needs the cluster extra")
    (tmp_path / "queue.toml").write_text("[slrum]\ncores = 4\n")
    with pytest.raises(InputError, match='mean "slurm"'), queue_cluster(tmp_path / "queue.toml"):
        pass
