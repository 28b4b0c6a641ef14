"""A client of a queue folder, whose jobs are futures. It runs the program, and starts no MPI."""

import json
import os
import subprocess
import threading
import time
import warnings
from collections.abc import Iterable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal

from ._arguments import Argument, encode_argument
from ._errors import Error, FailedError, StoppedError, error_for
from ._paths import program

Record = dict[str, Any]

_CODES = {"ok": 0, "refused": 2, "stopped": 75}
_IDS_AT_ONCE = 1000


class Job(Future[Record]):
    """Its result is the job's record. A job that failed or stopped raises an `Error`.

    Once it has ended, `warnings` and `notes` list what it said.
    """

    def __init__(self, queue: "Queue", id: int) -> None:
        super().__init__()
        self.id = id
        self._queue = queue
        self.warnings: list[str] = []
        self.notes: list[str] = []
        self._settling = threading.Lock()
        self._warning = threading.Lock()

    def result(self, timeout: float | None = None) -> Record:
        """The first call after the job's end also issues its warnings, as `RuntimeWarning`s."""
        try:
            return super().result(timeout)
        finally:
            if self.done() and self._warning.acquire(blocking=False):
                for text in self.warnings:
                    warnings.warn(f"job {self.id}: {text}", RuntimeWarning, stacklevel=2)

    def cancel(self) -> bool:
        """Also ends a job that runs, and waits for that."""
        if not self.done():
            self._queue._call("cancel", self.id)
            self._settle(self._queue._call("status", self.id)["jobs"][0])
        return self.cancelled()

    def _settle(self, outcome: Record | Exception) -> None:
        if not isinstance(outcome, Exception) and outcome["state"] in ("queued", "running"):
            return
        if not self._settling.acquire(blocking=False):
            return
        if isinstance(outcome, Exception):
            self.set_exception(outcome)
            return
        self.warnings, self.notes = outcome["warnings"], outcome["notes"]
        if outcome["state"] == "cancelled":
            super().cancel()
            self.set_running_or_notify_cancel()
        elif outcome["state"] == "done":
            self.set_result(outcome["record"] or {})
        else:
            self.set_exception(_error_of(outcome))


def _error_of(job: Record) -> Error:
    record = job["record"] or {}
    if job["state"] == "stopped":
        return StoppedError(f"job {job['id']} stopped with a checkpoint", record)
    message = f"job {job['id']} failed: {record.get('error', 'its record is lost')}"
    return error_for(_CODES.get(record.get("status", ""), 1), message, record)


class Queue:
    """The folder is created by the first job. Futures wait for as long as there is no server."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        self._jobs: list[Job] = []
        self._lock = threading.Lock()
        self._since = 0.0

    def submit(
        self,
        *arguments: Argument,
        ranks: int | Literal["all"] = 1,
        name: str | None = None,
        after: Job | int | Iterable[Job | int] = (),
    ) -> Job:
        """Queues a command, which runs in the present working folder.

        It waits for the jobs in `after`, and for the earlier ones that it shares files with.
        """
        options = [f"--ranks={ranks}", *([f"--name={name}"] if name else [])]
        ids = []
        for job in after if isinstance(after, Iterable) and not isinstance(after, str) else [after]:
            if isinstance(job, Job) and job._queue.folder.resolve() != self.folder.resolve():
                raise ValueError(f"job {job.id} belongs to another queue, {job._queue.folder}")
            ids.append(str(job.id if isinstance(job, Job) else job))
        if ids:
            options.append(f"--after={','.join(ids)}")
        id = self._call("submit", *options, "--", *arguments)["jobs"][0]["id"]
        return self._follow(Job(self, id))

    def job(self, id: int) -> Job:
        """A future for a job that any client submitted."""
        job = Job(self, id)
        if not any((self.folder / state / str(id)).exists() for state in ("queued", "running")):
            self._ask([job])
        return self._follow(job)

    def _follow(self, job: Job) -> Job:
        with self._lock:
            self._since = time.monotonic()
            self._jobs.append(job)
            if len(self._jobs) == 1:
                threading.Thread(target=self._watch, daemon=True).start()
        return job

    def _call(self, command: str, *arguments: Argument) -> Record:
        words = [encode_argument(argument) for argument in arguments]
        done = subprocess.run(
            [program(), command, self.folder, "--json", *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=_without_launcher(),
        )
        if not done.stdout:
            raise FailedError(done.stderr.decode(errors="replace").strip())
        record = json.loads(done.stdout)
        if done.returncode:
            raise error_for(done.returncode, record["error"], record)
        result: Record = record["result"]
        return result

    def _ask(self, jobs: list[Job]) -> None:
        try:
            found = self._call("status", *(job.id for job in jobs))["jobs"]
        except (Error, OSError) as error:
            if len(jobs) == 1:
                jobs[0]._settle(error)
            else:  # one that has gone must not fail the others
                for job in jobs:
                    self._ask([job])
            return
        for job, outcome in zip(jobs, found, strict=True):
            job._settle(outcome)

    def _waiting(self) -> set[str]:
        try:
            return {*os.listdir(self.folder / "queued"), *os.listdir(self.folder / "running")}
        except OSError:
            return set()

    def _watch(self) -> None:
        while True:
            with self._lock:
                self._jobs = jobs = [job for job in self._jobs if not job.done()]
                if not jobs:
                    return
                jobs = jobs.copy()
            waiting = self._waiting()
            ended = [job for job in jobs if str(job.id) not in waiting]
            for first in range(0, len(ended), _IDS_AT_ONCE):
                self._ask(ended[first : first + _IDS_AT_ONCE])
            time.sleep(min(0.5, 0.002 + (time.monotonic() - self._since) / 10))


def _without_launcher() -> dict[str, str]:
    """A client that one of a launcher's ranks starts is no rank itself."""
    signs = ("OMPI_COMM_WORLD_", "PMIX_RANK", "PMI_RANK", "SLURM_STEP_")
    return {name: value for name, value in os.environ.items() if not name.startswith(signs)}
