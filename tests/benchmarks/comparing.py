"""How often `meshbw compare` is wrong, and what it costs."""

import itertools
import random
from collections.abc import Iterator

from tests.benchmarks.cost import cost_of
from tests.benchmarks.figures import Absent, Figure, Scratch, Target, require, why_not_built
from tests.benchmarks.stored import SAMPLE_RUN
from tests.cluster.command import BUILD, MESHBW
from tests.cluster.network import Layout, why_unavailable
from tests.harness import execute, measure_cluster

TRIALS = BUILD / "tests/unit/compare/compare_trials"
LIMIT_SECONDS = 600
HEALTHY_RUNS = 11  # 55 pairs
# Percent, by a figure's whole name. The others are there for comparison.
LIMITS = {"false alarms; 4": 0, "false alarms; 8": 0, "false alarms; 72": 0,
          "sender 3% down missed; 72": 0, "endpoint 3% down missed; 72": 1,
          "fabric 2% down missed; 72": 0, "link 10% down missed; 72": 0}


def regressions(_: Scratch) -> Iterator[Figure | Absent]:
    """wrong comparisons of 100 made-up pairs of each case, and the time for large ones"""
    require(why_not_built(TRIALS))
    output = execute([str(TRIALS), str(random.getrandbits(30))], limit=LIMIT_SECONDS).stdout
    for name, value, unit in (line.split(",") for line in output.splitlines()):
        yield Figure(name, float(value), unit,
                     Target("<=", LIMITS[name]) if name in LIMITS else None)


def healthy_pairs(scratch: Scratch) -> Iterator[Figure | Absent]:
    """regressions between default runs of one healthy shaped cluster, in 55 pairs"""
    require(why_unavailable())
    runs = [measure_cluster(Layout(hosts=4), [], scratch.folder() / "run", None).folder
            for _ in range(HEALTHY_RUNS)]
    statuses = [execute([str(MESHBW), "compare", str(before), str(after)], None).status
                for before, after in itertools.combinations(runs, 2)]
    yield Figure("pairs that did not pass", sum(map(bool, statuses)), "", Target("==", 0))


def compare(scratch: Scratch) -> Iterator[Figure | Absent]:
    """meshbw compare, on two runs with three invented tests of 1,024 endpoints"""
    require(why_not_built(SAMPLE_RUN))
    folder = scratch.folder()
    execute([str(SAMPLE_RUN), "1024", "4", str(folder)])
    for name, option in (("changes", "--format=text"), ("layouts", "--layouts")):
        seconds, _, memory = cost_of([MESHBW, "compare", folder, folder, option], 0)
        yield Figure(f"{name}: time", seconds, "s", Target("<=", 3))
        yield Figure(f"{name}: memory", memory, "MiB", Target("<=", 500))
