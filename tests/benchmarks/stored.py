"""How soon, and in how much memory, a stored run is judged."""

import os
import subprocess
import time
from collections.abc import Iterator

from tests.benchmarks.figures import Absent, Figure, Scratch, Skip, Target
from tests.cluster.command import BUILD, MESHBW, ROOT
from tests.harness import WrongStatus, execute

SAMPLE_RUN = BUILD / "tests/unit/report/sample_run"


def cost_of(arguments: list[str], status: int) -> tuple[float, float]:
    """Seconds, and the peak of resident memory in MiB."""
    start = time.monotonic()
    with subprocess.Popen([MESHBW, *arguments], stdout=subprocess.DEVNULL) as process:
        _, ended, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ended)
    if process.returncode != status:
        raise WrongStatus(f"exit status {process.returncode}, not {status}")
    return time.monotonic() - start, usage.ru_maxrss / 1024


def check(scratch: Scratch) -> Iterator[Figure | Absent]:
    """meshbw check, on 4 endpoints, and on three invented tests of 1,024 with planted faults"""
    if not SAMPLE_RUN.exists():
        raise Skip("the unit tests are not built; run scripts/setup --tests")
    seconds, _ = cost_of(["check", str(ROOT / "tests/format1/complete")], 0)
    yield Figure("4 endpoints: time", 1000 * seconds, "ms", Target("<=", 50))
    folder = scratch.folder()
    execute([str(SAMPLE_RUN), "1024", "4", str(folder)])
    for name in ("run.json", "cells.csv"):
        seconds, memory = cost_of(["check", str(folder / name)], 1)
        yield Figure(f"1,024 endpoints, {name}: time", seconds, "s",
                     Target("<=", 3) if name == "run.json" else None)
        yield Figure(f"1,024 endpoints, {name}: memory", memory, "MiB", Target("<=", 500))
        (folder / name).unlink()
