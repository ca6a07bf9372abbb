"""How often the verdict is wrong on made-up matrices, and how long it takes."""

import random
from collections.abc import Iterator

from tests.benchmarks.figures import Absent, Figure, Scratch, Target, require, why_not_built
from tests.cluster.command import BUILD
from tests.harness import execute

TRIALS = BUILD / "tests/unit/report/verdict_trials"
LIMIT_SECONDS = 600
# By the start of a figure's name; the first that fits holds.
LIMITS = {"false alarms": 0, "half rate missed": 1, "two faults missed": 1,
          "5% slow missed; 4": None, "5% slow missed": 5, "time; 1024": 0.5, "memory": 8}


def verdict(_: Scratch) -> Iterator[Figure | Absent]:
    """wrong verdicts on 200 made-up runs of each case, and the time for large ones"""
    require(why_not_built(TRIALS))
    output = execute([str(TRIALS), str(random.getrandbits(30))], limit=LIMIT_SECONDS).stdout
    for line in output.splitlines():
        name, value, unit = line.split(",")
        limit = next((LIMITS[start] for start in LIMITS if name.startswith(start)), None)
        yield Figure(name, float(value), unit, None if limit is None else Target("<=", limit))
