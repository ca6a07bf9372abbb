"""A run that is under way, for tests that do something to its processes."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from tests.cluster.command import MESHBW
from tests.cluster.network import FABRIC, Cluster, Layout, make_cluster
from tests.harness import (ALONE, HANG_SECONDS, Outcome, Run, descendants, kill_all, local_ranks,
                           ranks_under, started)

# Seconds from mpirun's SIGTERM to its SIGKILL. The default is 1, and the harness makes it 0.
KILL_DELAY = ["--mca", "odls_base_sigkill_timeout", "2"]
LAUNCHERS = ("mpirun", "prterun", "mpiexec", "srun")


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return bool(condition())


def is_running(pid: int) -> bool:
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False


def rank_of(driver: int) -> int:
    found = re.search(rb"(?:OMPI_COMM_WORLD|PMIX?)_RANK=(\d+)",
                      Path(f"/proc/{driver}/environ").read_bytes())
    return int(found[1]) if found else 0


@dataclass
class Job:
    process: subprocess.Popen[str]
    folder: Path
    cluster: Cluster | None = None
    program: Path = MESHBW
    ranks: dict[int, list[int]] = field(default_factory=dict)  # the driver, then its workers

    @property
    def everyone(self) -> list[int]:
        return [pid for pids in self.ranks.values() for pid in pids]

    @property
    def launcher(self) -> int:
        return next(pid for pid in (self.process.pid, *descendants(self.process.pid))
                    if Path(f"/proc/{pid}/comm").read_text().startswith(LAUNCHERS))

    def find_ranks(self) -> dict[int, list[int]]:
        """In a cluster, some launchers' daemons leave for the namespace's first process."""
        roots = [self.process.pid, *([self.cluster.holder_pid] if self.cluster else [])]
        self.ranks = {rank_of(driver): [driver, *workers] for root in roots
                      for driver, workers in ranks_under(root, self.program).items()}
        return self.ranks

    def await_text(self, name: str, pattern: str) -> None:
        def is_there() -> bool:
            path = self.folder / name
            return path.exists() and re.search(pattern, path.read_text()) is not None

        wait_until(lambda: is_there() or self.process.poll() is not None, HANG_SECONDS)
        if self.process.poll() is not None:
            raise ChildProcessError(f"the job ended too soon: {self.process.communicate()}")
        self.find_ranks()

    def await_round(self) -> None:
        self.await_text("cells.csv", ",ok,")

    @staticmethod
    def send(signal: int, pids: Sequence[int]) -> None:
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal)

    def finish(self) -> Run:
        """The outcome's seconds start now. Raises if a driver or a worker outlives the job."""
        start = time.monotonic()
        stdout, stderr = self.process.communicate(timeout=HANG_SECONDS)
        outcome = Outcome(self.process.returncode, stdout, stderr, time.monotonic() - start)
        if not wait_until(lambda: not any(map(is_running, self.everyone)), 10):
            left = list(filter(is_running, self.everyone))
            kill_all(left)
            raise ChildProcessError(f"left behind: {left} of {self.ranks}\n{stderr}")
        return Run(outcome, self.folder)


@contextmanager
def job_of(command: Sequence[str], folder: Path, cluster: Cluster | None = None,
           program: Path = MESHBW) -> Iterator[Job]:
    with started([*command, "-o", str(folder)]) as process:
        yield Job(process, folder, cluster, program)


@contextmanager
def local_job(ranks: int, arguments: Sequence[str], folder: Path,
              wrapper: Sequence[str] = ()) -> Iterator[Job]:
    """Each rank is started through `wrapper`."""
    *launcher, program = local_ranks(ranks)
    with job_of([*launcher, *wrapper, program, *arguments], folder) as job:
        yield job


@contextmanager
def cluster_job(layout: Layout, arguments: Sequence[str], folder: Path,
                mpirun_options: Sequence[str] = ()) -> Iterator[Job]:
    with make_cluster(layout) as cluster:
        command = cluster.mpirun([*KILL_DELAY, *mpirun_options,
                                  *ALONE, "--nic", FABRIC, *arguments])
        with job_of(command, folder, cluster) as job:
            yield job
