"""A mock `sbatch` runs each job on this machine. Nothing may leave loopback."""

import json
import os
import subprocess
import sys

import pytest

pytest.importorskip("psutil", reason="needs the sim extra")
pytest.importorskip("dask_jobqueue", reason="needs the cluster extra")
pytest.importorskip("cryptography", reason="needs the cluster extra")

QUEUE = """
[slurm]
cores = 1
memory = "4GB"
scheduler_options = { host = "127.0.0.1" }
worker_extra_args = ["--host", "127.0.0.1"]
"""

# Every process of a test runs this first.
GUARD = """
import os, sys
def guard(event, details):
    if event in ("socket.bind", "socket.connect") and isinstance(details[1], tuple):
        if details[1][0] != "127.0.0.1":
            with open(os.path.join(os.path.dirname(__file__), "strays"), "a") as log:
                print(event, details[1], file=log)
            raise OSError("not loopback")
sys.addaudithook(guard)
"""

DRIVER = """
import json, sys
from pathlib import Path
from insplearn_sim.jobs import Job, Runner

def look(folder):
    from distributed import Client, Security, get_worker
    address = get_worker().scheduler.address
    admitted = []
    for where, security in [(address.replace("tls", "tcp"), None), (address, Security.temporary())]:
        try:
            Client(where, security=security, timeout=1, set_as_default=False).close()
            admitted.append(where)
        except (OSError, RuntimeError):
            pass
    modes = [key.stat().st_mode & 0o777 for key in Path(folder).glob(".dask*")]
    return {"address": address, "admitted": admitted, "modes": modes}

try:
    with Runner(Path(sys.argv[1]), workers=1, scheduler=sys.argv[2]) as runner:
        (result,) = runner.run([Job("look", look, {"folder": sys.argv[1]})], "Looking")
    found = result.load()
except Exception as error:
    found = {"error": type(error).__name__, "message": str(error)}
print(json.dumps(found | {"keys_left": len(list(Path(sys.argv[1]).glob(".dask*")))}))
"""

RUNS = 'cp "$1" "$HERE/script"; bash "$HERE/script" >"$HERE/log" 2>&1 </dev/null & echo "job $!"'


@pytest.fixture
def drive(tmp_path):
    def run(sbatch=RUNS, options="", scheduler="queue.toml"):
        # The workers end by themselves with their scheduler.
        for name, body in {"sbatch": sbatch, "scancel": "true"}.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        (tmp_path / "sitecustomize.py").write_text(GUARD)
        (tmp_path / "queue.toml").write_text(QUEUE + options)
        here = str(tmp_path)
        paths = {"HERE": here, "PYTHONPATH": here, "PATH": here + os.pathsep + os.environ["PATH"]}
        done = subprocess.run(
            [sys.executable, "-c", DRIVER, tmp_path / "my jobs", scheduler],
            env=os.environ | paths,
            cwd=tmp_path,
            capture_output=True,
            timeout=300,
        )
        assert not (tmp_path / "strays").exists()
        found = json.loads(done.stdout)
        assert found.pop("keys_left") == 0
        return found

    return run


def test_a_queue_admits_only_its_own_run_and_keeps_its_key_private(drive, tmp_path):
    found = drive(options='worker_timeout = "2m"')
    assert found["address"].startswith("tls://127.0.0.1:")
    assert found["admitted"] == []
    assert found["modes"] == [0o600] * 3
    assert "BEGIN" not in (tmp_path / "script").read_text()


def test_a_local_cluster_admits_only_its_own_run(drive):
    found = drive(scheduler="local")
    assert found["address"].startswith("tls://127.0.0.1:")
    assert found["admitted"] == []


def test_a_queue_that_starts_no_worker_is_given_up(drive):
    found = drive("echo Submitted batch job 7", 'worker_timeout = "1s"')
    assert found["error"] == "ComputationError"
    assert "no worker for 1 s" in found["message"]


def test_a_refused_job_stops_the_run_with_the_answer_of_the_queue(drive):
    found = drive("echo invalid partition >&2; exit 1")
    assert found["error"] == "InputError"
    assert "sbatch: invalid partition" in found["message"]


@pytest.mark.parametrize("option", ['protocol = "tcp://"', "security = false"])
def test_tls_cannot_be_turned_off(drive, option):
    assert "always uses TLS" in drive(options=option)["message"]
