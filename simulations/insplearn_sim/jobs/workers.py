"""Where jobs run: in this process, in local processes, or on a Dask cluster."""

import os
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import psutil
from joblib.externals.loky import ProcessPoolExecutor

from insplearn import ComputationError, InputError
from insplearn.runtime import needs_extra
from insplearn_sim.jobs.queues import WORKER_TIMEOUT_S, queue_cluster, temporary_security
from insplearn_sim.jobs.resources import free_memory_bytes, usable_cores

__all__ = ["Lost", "Workers", "choose_workers"]

# A task is called with its number of threads and, in this process, a callback for its progress.
Task = Callable[..., Any]
Outcomes = Iterator[tuple[int, Any]]

_POLL_S = 1.0
_QUIET_WAIT_S = 10.0
_ATTEMPTS = 3
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENMM_CPU_THREADS",
)
# With no dashboard to feed, these only take time from the jobs, which fill every core.
_QUIET_DASK = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.worker.memory.monitor-interval": "10s",
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
}


@dataclass(frozen=True)
class Lost:
    """The outcome of a task whose worker died each time."""

    cause: str = "Its worker died each time that it ran, perhaps for lack of memory."


class Workers(Protocol):
    def map(self, tasks: Sequence[Task], tick: Callable[[], None], memory_gb: float) -> Outcomes:
        """Each task's index and outcome, as it finishes. `tick` is called meanwhile."""

    def close(self) -> None: ...


def choose_workers(count: int | None, scheduler: str | None, shared: Path) -> Workers:
    """Nothing is started until there is a task to run. Every worker sees the folder `shared`."""
    if count is not None and count < 1:
        raise InputError(f"--workers is {count}. Give 1 or more.")
    return LocalWorkers(count) if scheduler is None else DaskWorkers(scheduler, count, shared)


class LocalWorkers:
    """Each process has an executor to itself, so that its death costs only its own task."""

    def __init__(self, count: int | None) -> None:
        self._cores = usable_cores()
        self._count = count or self._cores
        self._threads = 1
        self._idle: list[Any] = []

    def map(self, tasks: Sequence[Task], tick: Callable[[], None], memory_gb: float) -> Outcomes:
        count = min(self._count, len(tasks))
        if memory_gb:
            count = max(1, min(count, int(free_memory_bytes() / 1e9 / memory_gb)))
        threads = max(1, self._cores // count)
        if count == 1:
            return ((index, task(threads, tick)) for index, task in enumerate(tasks))
        if threads != self._threads:
            self.close()
            self._threads = threads
        return self._in_processes(tasks, tick, count)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().shutdown(kill_workers=True)

    def _in_processes(
        self, tasks: Sequence[Task], tick: Callable[[], None], count: int
    ) -> Outcomes:
        waiting = deque(range(len(tasks)))
        running: dict[Any, tuple[int, Any]] = {}
        deaths: Counter[int] = Counter()
        try:
            while waiting or running:
                while waiting and len(running) < count:
                    process = self._idle.pop() if self._idle else self._start_process()
                    with suppress(BrokenExecutor):  # It died while idle.
                        future = process.submit(tasks[waiting[0]], self._threads)
                        running[future] = waiting.popleft(), process
                for future in wait(running, _POLL_S, FIRST_COMPLETED).done:
                    index, process = running.pop(future)
                    if not isinstance(future.exception(), BrokenExecutor):
                        self._idle.append(process)
                        yield index, future.result()
                        continue
                    deaths[index] += 1
                    if deaths[index] < _ATTEMPTS:
                        waiting.appendleft(index)
                    else:
                        yield index, Lost()
                tick()
        finally:
            for _, process in running.values():
                process.shutdown(kill_workers=True)

    def _start_process(self) -> Any:
        return ProcessPoolExecutor(
            max_workers=1,
            env=dict.fromkeys(_THREAD_VARIABLES, str(self._threads)),
            initializer=_exit_with_parent,
            initargs=(os.getpid(),),
        )


class DaskWorkers:
    """A scheduler's address, "local", or a TOML file with one table, [slurm] or [pbs]."""

    def __init__(self, scheduler: str, count: int | None, shared: Path) -> None:
        with needs_extra("cluster", "--scheduler"):
            import distributed
        self._dask = distributed
        self._scheduler = scheduler
        self._count = count
        self._shared = shared
        self._client: Any = None
        self._queue: Any = None
        self._open = ExitStack()

    def map(self, tasks: Sequence[Task], tick: Callable[[], None], memory_gb: float) -> Outcomes:
        self._client = self._client or self._connect()
        futures = self._client.map(_run_on_dask, tasks, pure=False)
        running, has_news = dict(enumerate(futures)), threading.Event()
        for future in futures:
            future.add_done_callback(lambda _: has_news.set())
        attended_at, has_said = time.monotonic(), False
        try:
            while running:
                if has_news.wait(_POLL_S) or self._has_workers():
                    attended_at, has_said = time.monotonic(), False
                else:
                    has_said = self._keep_waiting(time.monotonic() - attended_at, has_said)
                has_news.clear()
                tick()
                for index in [index for index, future in running.items() if future.done()]:
                    try:
                        yield index, running.pop(index).result()
                    except self._dask.KilledWorker:
                        yield index, Lost()
        except self._dask.client.FutureCancelledError as error:
            raise ComputationError(
                "The Dask scheduler was lost or cancelled the work. Run the same command again: "
                "finished jobs are kept."
            ) from error
        finally:
            with suppress(OSError):
                self._client.cancel(futures)

    def close(self) -> None:
        self._open.close()
        self._client = None

    def _has_workers(self) -> bool:
        with suppress(OSError):  # A lost scheduler cancels the futures.
            return bool(self._client.nthreads())
        return False

    def _keep_waiting(self, waited_s: float, has_said: bool) -> bool:
        """Give up on a cluster without workers. Returns whether the user knows of the wait."""
        queue = self._queue
        if queue and len(queue.refusals) >= (self._count or 1):
            raise InputError(f"{self._scheduler}: the queue took no job. {queue.refusals[0]}")
        limit_s = queue.worker_timeout_s if queue else WORKER_TIMEOUT_S
        if waited_s > limit_s:
            advice = (
                "Its jobs are still queued, failed, or reached their walltime: see the queue and "
                'their logs. To wait longer, set worker_timeout = "12h" in that file.'
                if queue
                else "Start some."
            )
            raise ComputationError(
                f"{self._scheduler} has had no worker for {limit_s:g} s. {advice} "
                "Run the same command again: finished jobs are kept."
            )
        if waited_s > _QUIET_WAIT_S and not has_said:
            print(f"Waiting up to {limit_s:g} s for a worker.", file=sys.stderr)
        return waited_s > _QUIET_WAIT_S

    def _connect(self) -> Any:
        target: Any = self._scheduler
        if target == "local":
            target = self._open.enter_context(
                local_cluster(self._count or usable_cores(), temporary_security())
            )
        elif target.lower().endswith(".toml"):
            target = self._open.enter_context(queue_cluster(Path(target), self._shared))
            self._queue = target
            target.scale(jobs=self._count or 1)
        try:
            return self._open.enter_context(self._dask.Client(target, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(
                f'No Dask scheduler answers at "{self._scheduler}" ({error}). Give --scheduler '
                'an address such as tcp://127.0.0.1:8786, "local", or a queue\'s TOML file.'
            ) from error


def local_cluster(count: int, security: Any = None) -> Any:
    """Single-threaded workers that listen on loopback only, with no dashboard."""
    from dask import config
    from distributed import LocalCluster

    with config.set(_QUIET_DASK):
        return LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            security=security,
        )


def _run_on_dask(task: Task) -> Any:
    return task(1)


def _exit_with_parent(parent_id: int) -> None:
    """A killed driver must not leave hours of work running."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_POLL_S)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
