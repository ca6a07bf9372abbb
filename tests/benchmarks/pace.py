"""Where a run's time goes, and what rank 0 needs at the largest size."""

import json
import shutil
import time
from collections.abc import Iterator
from statistics import median

from tests.benchmarks.cost import cost_of
from tests.benchmarks.figures import Absent, Figure, Scratch, Target, require, why_not_built
from tests.cluster.network import FABRIC, Cluster, Layout, make_cluster, why_unavailable
from tests.crowd import PHANTOM, on_phantom, phantom_rounds
from tests.harness import ALONE, HANG_SECONDS, Run, WrongStatus, execute
from tests.jobs import job_of, wait_until

# Four flows at this rate leave two cores some room.
EIGHT_HOSTS = Layout(hosts=8, rate=100)
TRANSPORTS = ("ucx", "mpi")
LARGEST = 4096
BETWEEN_TESTS = 3  # pauses in a default run


def _start_and_rest(cluster: Cluster, scratch: Scratch, *arguments: str) -> tuple[float, Run]:
    """Seconds until run.json appears, just before the first round. The run's are all the rest."""
    folder, start = scratch.folder(), time.monotonic()
    with job_of(cluster.mpirun([*ALONE, "--nic", FABRIC, *arguments]), folder, cluster) as job:
        wait_until(lambda: (folder / "run.json").exists() or job.process.poll() is not None,
                   HANG_SECONDS)
        seconds = time.monotonic() - start
        run = job.finish()
    if run.outcome.status:
        raise WrongStatus(f"exit status {run.outcome.status}\n{run.outcome.stderr}"
                          f"{run.outcome.stdout}")
    return seconds, run


def startup(scratch: Scratch) -> Iterator[Figure | Absent]:
    """8 hosts: the time until the first round, beyond mpirun's for a program that does nothing"""
    require(why_unavailable())
    with make_cluster(EIGHT_HOSTS) as cluster:
        launcher = execute(cluster.mpirun(["true"])).seconds
        yield Figure("mpirun true", launcher, "s")
        for transport in TRANSPORTS:
            seconds, run = _start_and_rest(cluster, scratch, "--transport", transport,
                                           "-t", "ring_write")
            yield Figure(f"{transport}: beyond that", seconds - launcher, "s", Target("<=", 1))
            yield Figure(f"{transport}: of which, after MPI_Init", run.json["setup_seconds"], "s")


def timed_share(scratch: Scratch) -> Iterator[Figure | Absent]:
    """a default run on 8 shaped hosts: the timed share, from the first round until mpirun ends"""
    require(why_unavailable())
    with make_cluster(EIGHT_HOSTS) as cluster:
        _, run = _start_and_rest(cluster, scratch)
    timed = {test["name"]: test["parameters"]["timed_seconds"] for test in run.json["tests"]}
    for name, seconds in timed.items():
        yield Figure(name, 100 * seconds / run.test(name)["seconds"], "%")
    yield Figure("the run", run.outcome.seconds, "s")
    yield Figure("its timed share", 100 * sum(timed.values()) / run.outcome.seconds, "%",
                 Target(">=", 80))


def rank_zero(scratch: Scratch) -> Iterator[Figure | Absent]:
    """rank 0's own code in a default run of 4,096 endpoints that answer at once; 15 GB of disk"""
    require(why_not_built(PHANTOM))
    prefix, folder = scratch.folder(), scratch.folder()
    cost = cost_of([*on_phantom(LARGEST, prefix), "-o", folder], 1)
    with (folder / "run.json").open() as lines:
        verdict = next(line for line in lines if line.startswith(' "verdict"'))
    shutil.rmtree(folder)
    cells = json.loads(verdict.partition(":")[2].rstrip(",\n"))["cells"]["ok"]
    yield Figure("cells, in matrices", cells / LARGEST / (LARGEST - 1), "", Target(">=", 3))
    yield Figure("memory", cost.mib, "MiB", Target("<=", 2048))
    yield Figure("CPU time", cost.cpu_seconds, "s")
    rounds = phantom_rounds(prefix)
    full = [seconds for endpoints, seconds in rounds if endpoints == LARGEST]
    first, last = median(full[:len(full) // 10]), median(full[-len(full) // 10:])
    yield Figure("a round, in the first tenth", 1000 * first, "ms")
    # The margin is for the noise of a machine that does other things.
    yield Figure("in the last tenth, over that", last / first, "x", Target("<=", 1.2))
    longest = sorted(seconds for _, seconds in rounds)[-BETWEEN_TESTS:]
    pauses = [seconds for _, seconds in rounds if seconds in longest]
    for number, seconds in enumerate(pauses, 1):
        yield Figure(f"long pause {number}, between tests", seconds, "s")
