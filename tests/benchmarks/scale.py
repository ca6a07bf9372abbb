"""How a rank's memory and set-up time grow with the job."""

import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tests.benchmarks.figures import Absent, Figure, Scratch, Target, require
from tests.cluster.command import MESHBW
from tests.harness import (WrongStatus, execute, local_ranks, measure, on_double, ranks_under,
                           started, why_no_double)

SIZES = (8, 32, 72)
SAMPLE_SECONDS = 0.01
LIMIT_SECONDS = 900
EMPTY_MPI_PROGRAM = """#include <mpi.h>
#include <unistd.h>
int main(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); sleep(2); return MPI_Finalize(); }
"""


def _private_mib(pid: int) -> float:
    with suppress(OSError):
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        return sum(map(int, re.findall(r"^Private_Dirty: +(\d+) kB", rollup, re.MULTILINE))) / 1024
    return 0


def _largest_rank_mib(command: list[str], program: Path) -> float:
    """The peak, seen from outside, of the private memory of any one rank with its workers."""
    peak = 0.0
    deadline = time.monotonic() + LIMIT_SECONDS
    with started(command) as mpirun:
        while time.monotonic() < deadline:
            for driver, workers in ranks_under(mpirun.pid, program).items():
                peak = max(peak, sum(map(_private_mib, [driver, *workers])))
            with suppress(subprocess.TimeoutExpired):
                _, errors = mpirun.communicate(timeout=SAMPLE_SECONDS)
                if mpirun.returncode:
                    raise WrongStatus(f"exit status {mpirun.returncode}\n{errors}")
                return peak
    raise subprocess.TimeoutExpired(program, LIMIT_SECONDS)


def scale(scratch: Scratch) -> Iterator[Figure | Absent]:
    """8, 32 and 72 ranks on the double; the largest rank's memory, less an empty MPI program's"""
    require(why_no_double())
    empty = scratch.folder().resolve() / "empty"
    empty.with_suffix(".c").write_text(EMPTY_MPI_PROGRAM)
    execute(["mpicc", f"{empty}.c", "-o", str(empty)])
    memory, setup = {}, {}
    for ranks in SIZES:
        # The small buffers and the double's own memory are left in, so the figure errs high.
        command = [*on_double(f"nvl72 --hosts {ranks // 4}"), "-t", "mesh_write_ce", "-b", "64K"]
        memory[ranks] = (_largest_rank_mib([*command, "-o", str(scratch.folder())], MESHBW)
                         - _largest_rank_mib(local_ranks(ranks, empty), empty))
        # A run of its own, since watching the memory takes the cores that set-up needs.
        setup[ranks] = measure(command, scratch.folder()).json["setup_seconds"]
        yield Figure(f"{ranks} ranks: memory", memory[ranks], "MiB",
                     Target("<=", 50) if ranks == SIZES[-1] else None)
        yield Figure(f"{ranks} ranks: set-up", setup[ranks], "s")
    for name, figures in (("memory", memory), ("set-up", setup)):
        for ranks in SIZES[1:]:
            yield Figure(f"{name}, {ranks} ranks over {SIZES[0]}",
                         figures[ranks] / figures[SIZES[0]], "x", Target("<=", ranks / SIZES[0]))
