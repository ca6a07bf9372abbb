"""Cases on the CUDA double's NVL72 rack. Every figure is modelled."""

import csv
from collections.abc import Iterator

from tests.benchmarks.figures import Absent, Figure, Scratch, Target, require, worst_error
from tests.harness import DOUBLE, measure, modelled_values, on_double, why_no_double

TEST = "multinode_device_to_device_memcpy_{}_ce"
OPERATIONS = ("read", "write")
RACK_CELLS = 72 * 71
RACK_ROUNDS = 2 * 71
RACK_LIMIT_SECONDS = 900


def nvl72(scratch: Scratch) -> Iterator[Figure | Absent]:
    """the modelled rack: 72 GPUs, four ranks a host, -b 64K"""
    require(why_no_double())
    for operation in OPERATIONS:
        run = measure([*on_double("nvl72"), "-b", "64K", "-t", TEST.format(operation)],
                      scratch.folder(), limit=RACK_LIMIT_SECONDS)
        test = run.test(f"mesh_{operation}_ce")
        good = [cell for cell in run.cells if cell.status == "ok"]
        error = worst_error([cell.value for cell in good], modelled_values("nvl72", good))
        yield Figure(f"{operation}: checked cells", len(good), "", Target("==", RACK_CELLS))
        yield Figure(f"{operation}: rounds", test["rounds"], "", Target("==", RACK_ROUNDS))
        yield Figure(f"{operation}: spot checks", test["rechecks"], "")
        yield Figure(f"{operation}: worst cell off the model by", error, "%", Target("<=", 1))


def _link_seconds(scratch: Scratch, operation: str, gpus: int) -> float:
    """The modelled time of every transfer of a run, warm-ups too, added over its GPUs."""
    times = scratch.folder() / "link-time.csv"
    measure([DOUBLE, "nvl72", "--hosts", str(gpus), "--gpus", "1", "--link-time", str(times),
             "--", "-t", TEST.format(operation)], scratch.folder(), limit=RACK_LIMIT_SECONDS)
    with times.open(newline="") as table:
        return sum(float(row["transfer_seconds"]) for row in csv.DictReader(table))


def link_time(scratch: Scratch) -> Iterator[Figure | Absent]:
    """the modelled rack's link time at default sizes, computed from runs on 4 and 6 GPUs"""
    require(why_no_double())
    for operation in OPERATIONS:
        # A round lasts as long as one cell. Two sizes of run tell that time apart from what a run
        # spends once, on choosing the message size and on spot checks.
        with_12_cells, with_30_cells = (_link_seconds(scratch, operation, gpus) for gpus in (4, 6))
        a_round = (with_30_cells - with_12_cells) / (30 - 12)
        once = max(with_12_cells - 12 * a_round, 0)
        yield Figure(f"{operation}: a round", 1000 * a_round, "ms")
        yield Figure(f"{operation}: the matrix", once + RACK_ROUNDS * a_round, "s", Target("<=", 2))
