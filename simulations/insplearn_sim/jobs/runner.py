"""Jobs whose results are keyed by their inputs, run in local processes or on Dask.

A result is one file, written atomically by the process that computed it. So a run can be killed
at any time and started again, and a changed input never finds a stale result.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from insplearn import ComputationError, InputError
from insplearn.progress import track
from insplearn.runtime import write_text
from insplearn_sim.jobs.records import read_record, write_record
from insplearn_sim.jobs.workers import Lost, Workers, choose_workers

# NFS remembers for up to a minute, by default, that a file was missing.
_STALE_S, _LOOK_AGAIN_S = 90.0, 0.5


@dataclass(frozen=True)
class Workspace:
    """A job's own folder, which outlives a kill, and its share of the cores."""

    folder: Path
    threads: int
    on_progress: Callable[[], None] = lambda: None

    def report(self, share_done: float) -> None:
        """Tell the driver how far the job is, from 0 to 1."""
        write_text(self.folder / "progress", repr(float(share_done)))
        self.on_progress()


@dataclass(frozen=True, eq=False)
class Job:
    """`function(**arguments)`, which returns a dict of JSON values and NumPy arrays.

    The key covers `kind`, `version` and `arguments`: raise `version` when the function starts to
    give other results. `hints` are further arguments, which may change only how long it takes.
    With `workspace`, the function is also passed a `Workspace` by that name.
    """

    kind: str
    function: Callable[..., Mapping[str, Any]]
    arguments: Mapping[str, Any]
    version: int = 1
    hints: Mapping[str, Any] = field(default_factory=dict)
    workspace: bool = False

    @cached_property
    def key(self) -> str:
        return key_of([self.kind, self.version, self.arguments])


@dataclass(frozen=True)
class Result:
    """A finished job. As another job's argument it stands for its key, and is loaded there."""

    path: Path

    @property
    def folder(self) -> Path:
        """The job's workspace."""
        return self.path.with_suffix("")

    def load(self) -> dict[str, Any]:
        """What the job returned."""
        return read_record(_once_visible(self.path))


@dataclass(frozen=True)
class Failure:
    """A job that raised an error or kept killing its worker. The next run tries it again."""

    cause: str


class Runner:
    """Runs jobs and keeps their results under `folder`. Use it in a `with` block.

    `scheduler` is the address of a Dask scheduler, "local" for a Dask cluster on this machine, or
    a TOML file that describes a batch queue. Without it, jobs run in `workers` local processes
    (by default one a core), which share the cores out between them.
    """

    def __init__(
        self, folder: Path, *, workers: int | None = None, scheduler: str | None = None
    ) -> None:
        self.folder = Path(folder).absolute()
        self._workers: Workers = choose_workers(workers, scheduler, self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()

    def result_of(self, job: Job) -> Result | None:
        """The job's result, if it has finished."""
        path = self._path_of(job)
        return Result(path) if _is_visible(path) else None

    def run(
        self, jobs: Sequence[Job], description: str, *, memory_gb: float = 0
    ) -> list[Result | Failure]:
        """One outcome a job, in their order. An `InputError` in a job stops the run.

        `memory_gb` is what one job needs; fewer local processes are started if memory is short.
        """
        outcomes: dict[str, Result | Failure] = {
            job.key: result for job in jobs if (result := self.result_of(job))
        }
        pending = {job.key: job for job in jobs if job.key not in outcomes}
        tasks = [_Task(job, self._path_of(job)) for job in pending.values()]
        if tasks:
            self.folder.mkdir(parents=True, exist_ok=True)
            with track(description, len(tasks)) as advance:
                meter = _Meter(tasks, advance)
                for index, outcome in self._workers.map(tasks, meter.refresh, memory_gb):
                    meter.finish(index)
                    job, path = tasks[index].job, tasks[index].path
                    if outcome is None:
                        outcomes[job.key] = Result(_once_visible(path))
                    else:
                        cause = outcome.cause if isinstance(outcome, Lost) else outcome
                        outcomes[job.key] = self.result_of(job) or Failure(cause)
        return [outcomes[job.key] for job in jobs]

    def _path_of(self, job: Job) -> Path:
        return self.folder / job.kind / f"{job.key}.npz"


def _is_visible(path: Path) -> bool:
    with suppress(OSError):  # A stale NFS handle.
        return path.is_file()
    return False


def _once_visible(path: Path) -> Path:
    """A file that another machine has written, as soon as this one sees it."""
    deadline = time.monotonic() + _STALE_S
    while not _is_visible(path):
        with suppress(OSError):
            list(path.parent.iterdir())  # Listing a folder makes NFS ask the server again.
        if _is_visible(path):
            break
        if time.monotonic() > deadline:
            raise ComputationError(
                f"{path} was computed, but has not appeared here in {_STALE_S:g} s. Check that "
                "--out is on a file system that all machines share, and run the command again."
            )
        time.sleep(_LOOK_AGAIN_S)
    return path


def key_of(inputs: object) -> str:
    """A digest of JSON values, arrays, dataclasses, pydantic models, ASE atoms and results."""
    text = json.dumps(inputs, sort_keys=True, default=_identity_of)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _identity_of(value: Any) -> object:
    if isinstance(value, Result):
        return value.path.stem
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, BaseModel):
        return dict(value)
    if is_dataclass(value):
        return {part.name: getattr(value, part.name) for part in fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "todict"):
        return value.todict()
    # A path, for one, names a file whose content may change.
    raise TypeError(f"A {type(value).__name__} cannot be part of a job's key.")


@dataclass(frozen=True)
class _Task:
    job: Job
    path: Path

    @property
    def folder(self) -> Path:
        return Result(self.path).folder

    def __call__(self, threads: int, on_progress: Callable[[], None] = lambda: None) -> str | None:
        """Compute and store the result. Returns the cause of a failure."""
        if not self.path.parents[1].is_dir():
            raise InputError(
                f"A worker cannot see {self.path.parents[1]}. "
                "Put --out on a file system that the workers share."
            )
        self.path.parent.mkdir(exist_ok=True)
        lock_path = self.path.with_suffix(".lock")
        # A killed driver's job may still be running on another worker: wait for it.
        with FileLock(lock_path):
            if self.path.is_file():
                return None
            arguments = {**self.job.arguments, **self.job.hints}
            if self.job.workspace:
                self.folder.mkdir(exist_ok=True)
                arguments["workspace"] = Workspace(self.folder, threads, on_progress)
            try:
                with threadpool_limits(threads):
                    write_record(self.path, self.job.function(**arguments))
            except (InputError, OSError):
                raise
            except ComputationError as error:
                return str(error)
            except Exception as error:
                if os.environ.get("INSPLEARN_TRACEBACK"):
                    raise
                return f"{type(error).__name__}: {error}"
        with suppress(OSError):
            lock_path.unlink()
        return None


class _Meter:
    """Adds up finished jobs and the shares that running ones report."""

    def __init__(self, tasks: Sequence[_Task], advance: Callable[[float], None]) -> None:
        self._advance = advance
        self._shares = [0.0] * len(tasks)
        self._reporting = {i: task.folder for i, task in enumerate(tasks) if task.job.workspace}

    def refresh(self) -> None:
        for index, folder in self._reporting.items():
            with suppress(OSError, ValueError):  # It is not there yet, or was just replaced.
                self._set(index, float((folder / "progress").read_text(encoding="utf-8")))

    def finish(self, index: int) -> None:
        self._reporting.pop(index, None)
        self._set(index, 1.0)

    def _set(self, index: int, share: float) -> None:
        self._advance(share - self._shares[index])
        self._shares[index] = share
