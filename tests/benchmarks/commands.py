"""How soon each command that needs no launcher answers, in each format."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from tests.benchmarks.cost import cost_of
from tests.benchmarks.figures import Absent, Figure, Scratch, Target, require, why_not_built
from tests.cluster.command import MESHBW, ROOT
from tests.crowd import PHANTOM, on_phantom

AT_ONCE = Target("<=", 50)  # ms
SMALL = 8  # endpoints
# RUN is a run's folder.
ON_A_RUN = [
    "check RUN", "check RUN --format json", "check RUN/cells.csv",
    *(f"report RUN --format {name}"
      for name in ("text", "csv", "json", "html", "junit", "prometheus")),
    "report RUN --matrix mesh_write",
    *(f"compare RUN RUN{layouts} --format {name}"
      for layouts in ("", " --layouts") for name in ("text", "json", "html")),
]


def prompt(_: Scratch) -> Iterator[Figure | Absent]:
    """--help, list, topo, and check of a run of 4 endpoints"""
    small = ROOT / "tests/format1/complete"
    for name, *more in (["--help"], ["list"], ["topo"], ["check", str(small)]):
        yield Figure(name, 1000 * cost_of([MESHBW, name, *more], 0).seconds, "ms",
                     None if name == "topo" else AT_ONCE)


def _formats(scratch: Scratch, endpoints: int, *tests: str) -> Iterator[Figure]:
    """Each try has new figures, since the phantom's noise follows the run's random key."""
    require(why_not_built(PHANTOM))
    folder: Path = scratch.folder()
    cost_of([*on_phantom(endpoints, scratch.folder()), *tests, "-o", folder], 0, 1)
    memory = 0.0
    for command in ON_A_RUN:
        cost = cost_of([MESHBW, *(word.replace("RUN", str(folder)) for word in command.split())],
                       0, 1)
        memory = max(memory, cost.mib)
        yield Figure(f"{endpoints}: {command.replace(' RUN', '').replace('--format ', '')}",
                     1000 * cost.seconds, "ms", AT_ONCE if endpoints <= SMALL else None)
    yield Figure(f"{endpoints}: the most memory", memory, "MiB", Target("<=", 2048))
    shutil.rmtree(folder)


def formats(scratch: Scratch) -> Iterator[Figure | Absent]:
    """check, report and compare in every format, on default runs of 2 to 1,024 made-up endpoints"""
    for endpoints in (2, 8, 72, 1024):
        yield from _formats(scratch, endpoints)


def formats_large(scratch: Scratch) -> Iterator[Figure | Absent]:
    """the same for one test of 4,096, which needs 4 GB of disk"""
    yield from _formats(scratch, 4096, "-t", "mesh_write")
