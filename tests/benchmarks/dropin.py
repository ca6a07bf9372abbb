"""meshbw as nvbandwidth, on the CUDA double's NVL72 rack. Every figure is modelled."""

import csv
from collections.abc import Iterator

from tests.benchmarks.figures import Absent, Figure, Scratch, Target, require
from tests.doubles.models import MODELS
from tests.harness import execute, on_double, why_no_double
from tests.nvbandwidth import readers
from tests.nvbandwidth.expected import LATER_MULTINODE, MULTINODE, Expected

RACK = 72
RACK_LIMIT_SECONDS = 3600
SMALL_BYTES = 64 << 10
# nvbandwidth's defaults: three samples, each of 4 copies to warm up and 16 to time.
DEFAULT_BYTES, DEFAULT_COPIES = 512 << 20, 3 * (4 + 16)


def dropin_cells(scratch: Scratch) -> Iterator[Figure | Absent]:
    """every multinode test of nvbandwidth on the modelled rack, with no two links alike"""
    require(why_no_double())
    text = execute([*on_double("nvl72 --distinct"), "nvbandwidth", "-b", f"{SMALL_BYTES}B", "-p",
                    "multinode"], cwd=scratch.folder(), limit=RACK_LIMIT_SECONDS).stdout
    printed, expected = readers.matrices(text), Expected("nvl72", 18, 4, SMALL_BYTES)
    # One needs a newer toolkit.
    runnable = len(MULTINODE + LATER_MULTINODE) - 1
    yield Figure("tests", len(printed), "", Target(">=", runnable))
    yield Figure("GPUs that DCGM passes", len(readers.dcgm_multinode(text).gpus), "",
                 Target("==", RACK))
    yield Figure("worst cell off its place's rate by",
                 max(expected.worst_error(name, squares) for name, squares in printed.items()),
                 "%", Target("<=", 0.05))


def _shape(name: str, gpus: int) -> tuple[int, int]:
    """A test's flows, and the rounds that meshbw runs them in."""
    pairs = gpus * (gpus - 1)
    if "bidirectional" in name:
        return pairs, gpus - 1
    if "memcpy" in name:
        return pairs, 2 * (gpus - 1)
    if "broadcast_one" in name:
        return gpus, gpus
    return (gpus, 1) if "broadcast" in name or "bisect" in name else (pairs, gpus)


def _their_seconds(name: str) -> float:
    """nvbandwidth runs one flow, or one shared port's flows, at a time; bisection's all at once."""
    model = MODELS["nvl72"]
    rate = (model.read if "_read_" in name else model.write)[name.endswith("_sm")]
    in_turn = 1 if "bisect" in name else _shape(name, RACK)[0]
    return in_turn * DEFAULT_COPIES * DEFAULT_BYTES / (rate * 1e9)


def _our_seconds(scratch: Scratch, name: str, gpus: int) -> float:
    """A round lasts as long as a flow. Warm-ups and spot checks are charged to every round."""
    times = scratch.folder() / "link-time.csv"
    execute([*on_double(f"nvl72 --hosts {gpus} --gpus 1 --link-time {times}"), "nvbandwidth", "-t",
             name], limit=RACK_LIMIT_SECONDS)
    with times.open(newline="") as table:
        busy = sum(float(row["transfer_seconds"]) for row in csv.DictReader(table))
    # Where every GPU multicasts, each gets its share of the ports.
    stretch = RACK / gpus if "broadcast_all" in name else 1
    return busy / _shape(name, gpus)[0] * stretch * _shape(name, RACK)[1]


def dropin_link_time(scratch: Scratch) -> Iterator[Figure | Absent]:
    """the rack's link time for v0.8's multinode tests at default sizes, computed from 4 GPUs"""
    require(why_no_double())
    ours = sum(_our_seconds(scratch, name, 4) for name in MULTINODE)
    theirs = sum(map(_their_seconds, MULTINODE))
    yield Figure("nvbandwidth, computed", theirs, "s")
    yield Figure("meshbw", ours, "s")
    yield Figure("meshbw's share", 100 * ours / theirs, "%", Target("<=", 10))
