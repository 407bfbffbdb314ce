"""Dask workers in a batch queue, which only this run can talk to."""

import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from insplearn import InputError
from insplearn.runtime import choose, needs_extra, read_toml

__all__ = ["WORKER_TIMEOUT_S", "queue_cluster", "temporary_security"]

WORKER_TIMEOUT_S = 3600.0

_CLUSTERS = {"slurm": "SLURMCluster", "pbs": "PBSCluster"}
# Dask always opens an HTTP port, with or without a dashboard, and TLS does not cover it.
_HTTP_ADDRESS = "127.0.0.1:0"


def temporary_security() -> Any:
    """Credentials for one cluster. Whoever lacks them cannot make its workers run code."""
    with needs_extra("cluster", "--scheduler"):
        import cryptography  # noqa: F401  Dask's own error would not name the extra.
        from distributed import Security
    return Security.temporary()


@contextmanager
def queue_cluster(path: Path, shared: Path | None = None) -> Iterator[Any]:
    """A dask-jobqueue cluster, whose keyword arguments are the file's one table.

    Its temporary TLS key lies in the folder `shared` (by default the file's), for its owner alone.
    It has a `worker_timeout_s`, and `refusals`: the queue's answer to each job that it refused.
    """
    with needs_extra("cluster", "A batch queue"):
        import dask_jobqueue
        from dask import config
        from dask.utils import parse_timedelta

    security = temporary_security()
    tables = read_toml(path)
    if len(tables) != 1 or not isinstance(next(iter(tables.values())), dict):
        raise InputError(f"{path} must hold one table, [slurm] or [pbs].")
    ((name, options),) = tables.items()
    name = choose(name, _CLUSTERS, "batch queue")
    cluster_type = getattr(dask_jobqueue, _CLUSTERS[name])
    folder = str((shared or path.parent).absolute())
    refusals: list[str] = []

    def given(key: str, default: Any) -> Any:
        return options.get(key) or config.get(f"jobqueue.{name}.{key}", None) or default

    with ExitStack() as stack:
        try:
            timeout_s = parse_timedelta(options.pop("worker_timeout", WORKER_TIMEOUT_S))
            if not timeout_s > 0:
                raise ValueError('worker_timeout must be a time such as "30m" or "12h".')
            scheduler = given("scheduler_options", {})
            _refuse_exposure(options)
            _refuse_exposure(scheduler)
            options |= {
                # PySCF and OpenMM hold the GIL or global state, so each core gets a process.
                "processes": options.get("processes", options.get("cores")),
                "security": security,
                "shared_temp_directory": given("shared_temp_directory", folder),
                "job_cls": _job_type(cluster_type.job_cls, folder, refusals),
                "scheduler_options": scheduler
                | {"security": security, "dashboard": False, "dashboard_address": _HTTP_ADDRESS},
                "worker_extra_args": [
                    *given("worker_extra_args", []),
                    *("--no-dashboard", "--dashboard-address", _HTTP_ADDRESS),
                ],
            }
            with config.set({"distributed.scheduler.http.routes": []}):
                cluster = cluster_type(**options)
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{path}, [{name}]: {error}") from error
        # dask-jobqueue leaves its key files to the garbage collector.
        for part in ("ca_file", "cert", "key"):
            stack.callback(getattr(cluster, f"_job_{part}").close)
        cluster.worker_timeout_s, cluster.refusals = timeout_s, refusals
        yield stack.enter_context(cluster)


def _refuse_exposure(options: dict[str, Any]) -> None:
    is_safe = {
        "security": options.get("security", True) is True,
        "protocol": options.get("protocol", "tls") in ("tls", "tls://"),
        "dashboard_address": options.get("dashboard_address", _HTTP_ADDRESS).startswith(
            ("127.0.0.1:", "localhost:")
        ),
    }
    for key in (key for key, safe in is_safe.items() if not safe):
        raise ValueError(f'Remove "{key}". A queue always uses TLS, and has no dashboard.')


def _job_type(base: Any, shared: str, refusals: list[str]) -> type:
    from distributed.core import Status

    class Job(base):
        def job_script(self) -> str:
            # dask-jobqueue does not quote the paths of the keys.
            return super().job_script().replace(f" {shared}/.", f" {shlex.quote(shared)}/.")

        async def start(self) -> None:
            try:
                await super().start()
            except (OSError, RuntimeError, ValueError) as error:  # Dask would only log it.
                refusals.append(f"{self.submit_command}: {str(error).split('stderr:')[-1].strip()}")
                self.status = Status.running

    return Job
