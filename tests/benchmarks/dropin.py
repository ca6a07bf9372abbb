"""meshbw as nvbandwidth, on the CUDA double's NVL72 rack. Every figure is modelled."""

import csv
from collections.abc import Iterator
from statistics import mean

from tests.benchmarks.figures import Absent, Figure, Scratch, Target, require
from tests.doubles.models import MODELS
from tests.harness import execute, on_double, why_no_double
from tests.nvbandwidth import readers
from tests.nvbandwidth.expected import LATER_MULTINODE, MULTINODE, Expected

RACK = 72
RACK_LIMIT_SECONDS = 3600
# The double moves real bytes, on few cores.
PATIENTLY = ["--timeout", "300"]
SMALL_BYTES = 64 << 10
# nvbandwidth's defaults: three samples, each of 4 copies to warm up and 16 to time.
DEFAULT_BYTES, DEFAULT_COPIES = 512 << 20, 3 * (4 + 16)
SPOT_CHECKS = 6  # three for each of the rack's two classes of path
# An assumption: a loaded round lasts this many lone flows. It adds four batches that are queued
# before and after the timed ones, and the load that runs while commands travel. The double cannot
# time that, as its clock runs as fast as the host can post copies.
LOADED_FACTOR = 3


def dropin_cells(scratch: Scratch) -> Iterator[Figure | Absent]:
    """every multinode test of nvbandwidth on the modelled rack, with no two links alike"""
    require(why_no_double())
    text = execute([*on_double("nvl72 --distinct"), "nvbandwidth", "-b", f"{SMALL_BYTES}B",
                    *PATIENTLY, "-p", "multinode"], 0, scratch.folder(), RACK_LIMIT_SECONDS).stdout
    printed, expected = readers.matrices(text), Expected("nvl72", 18, 4, SMALL_BYTES)
    # One needs a newer toolkit.
    runnable = len(MULTINODE + LATER_MULTINODE) - 1
    yield Figure("tests", len(printed), "", Target(">=", runnable))
    yield Figure("GPUs that DCGM passes", len(readers.dcgm_multinode(text).gpus), "",
                 Target("==", RACK))
    yield Figure("worst cell off its place's rate by",
                 max(expected.worst_error(name, squares) for name, squares in printed.items()),
                 "%", Target("<=", 0.05))


def _flows_and_rounds(name: str) -> tuple[int, int]:
    """On the rack: a test's flows, and the rounds that meshbw runs them in."""
    pairs = RACK * (RACK - 1)
    if "memcpy" in name:
        return pairs, (RACK - 1) * (1 if "bidirectional" in name else 2) + SPOT_CHECKS
    if "broadcast_one" in name:
        return RACK, RACK
    return (RACK, 1) if "broadcast" in name or "bisect" in name else (pairs, RACK)


def _their_seconds(name: str) -> float:
    """nvbandwidth runs one flow, or one shared port's flows, at a time; bisection's all at once."""
    model = MODELS["nvl72"]
    rate = (model.read if "_read_" in name else model.write)[name.endswith("_sm")]
    in_turn = 1 if "bisect" in name else _flows_and_rounds(name)[0]
    return in_turn * DEFAULT_COPIES * DEFAULT_BYTES / (rate * 1e9)


def _flow_seconds(scratch: Scratch, name: str) -> float:
    """The modelled time of one flow alone, warm-up included."""
    times = scratch.folder() / "link-time.csv"
    execute([*on_double(f"nvl72 --hosts 2 --gpus 1 --link-time {times}"), "nvbandwidth",
             *PATIENTLY, "-t", name], limit=RACK_LIMIT_SECONDS)
    with times.open(newline="") as table:
        return mean(float(row["transfer_seconds"]) for row in csv.DictReader(table))


def dropin_link_time(scratch: Scratch) -> Iterator[Figure | Absent]:
    """the rack's link time for v0.8's multinode tests at default sizes, computed from one pair"""
    require(why_no_double())
    alone = {name: _flow_seconds(scratch, name) for name in MULTINODE
             if "device_memcpy" in name or "broadcast_one" in name}
    # Flows that meet at a GPU share the buffer, so a round moves as much there as one flow would.
    loaded_round = LOADED_FACTOR * max(alone.values())
    ours = sum(alone.get(name, loaded_round) * _flows_and_rounds(name)[1] for name in MULTINODE)
    theirs = sum(map(_their_seconds, MULTINODE))
    yield Figure("a flow alone", 1000 * max(alone.values()), "ms")
    yield Figure("nvbandwidth, computed", theirs, "s")
    yield Figure("meshbw, computed", ours, "s")
    yield Figure("meshbw's share", 100 * ours / theirs, "%", Target("<=", 10))
