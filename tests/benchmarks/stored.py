"""How soon, and in how much memory, a stored run is judged."""

from collections.abc import Iterator

from tests.benchmarks.cost import cost_of
from tests.benchmarks.figures import Absent, Figure, Scratch, Target, require, why_not_built
from tests.cluster.command import BUILD, MESHBW
from tests.harness import execute

SAMPLE_RUN = BUILD / "tests/unit/report/sample_run"


def check(scratch: Scratch) -> Iterator[Figure | Absent]:
    """meshbw check, on three invented tests of 1,024 endpoints with planted faults"""
    require(why_not_built(SAMPLE_RUN))
    folder = scratch.folder()
    execute([str(SAMPLE_RUN), "1024", "4", str(folder)])
    for name in ("run.json", "cells.csv"):
        seconds, _, memory = cost_of([MESHBW, "check", folder / name], 1)
        yield Figure(f"1,024 endpoints, {name}: time", seconds, "s",
                     Target("<=", 3) if name == "run.json" else None)
        yield Figure(f"1,024 endpoints, {name}: memory", memory, "MiB", Target("<=", 500))
        (folder / name).unlink()
