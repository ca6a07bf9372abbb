"""What the commands on stored runs cost when much of the cluster is wrong."""

import itertools
import random
from collections.abc import Callable, Iterator
from pathlib import Path

from tests.benchmarks.cost import cost_of
from tests.benchmarks.figures import Absent, Figure, Scratch, Target
from tests.cluster.command import MESHBW

SIZES = (192, 576)
PER_HOST, PER_LEAF = 4, 24
# A cell's share of the healthy rate, from a random number of each end's host. 0 is a failure.
Ruin = Callable[[float, float], float]
RUINS: dict[str, Ruin] = {
    "nothing wrong": lambda src, dst: 1,
    "a twentieth of links slow": lambda src, dst: 0.6 if random.random() < 0.05 else 1,
    "a third of links cut": lambda src, dst: random.random() > 1 / 3,
    "a fifth of hosts slow": lambda src, dst: 0.6 if min(src, dst) < 0.2 else 1,
    "a fifth of hosts dead": lambda src, dst: min(src, dst) > 0.2,
    "no two hosts alike": lambda src, dst: 0.2 + min(src, dst),
    "no two links alike": lambda src, dst: random.uniform(0.2, 1),
}
COMMANDS = ["check RUN", "check RUN --topology LEAVES", "report RUN --format html",
            "report RUN --format junit", "compare HEALTHY RUN", "compare HEALTHY RUN --format html"]


def _write_run(path: Path, endpoints: int, ruin: Ruin) -> None:
    lots = [random.random() for _ in range(endpoints // PER_HOST)]
    with path.open("w") as out:
        out.write("test,src,dst,src_host,dst_host,value,unit,status\n")
        for src, dst in itertools.permutations(range(endpoints), 2):
            a, b = src // PER_HOST, dst // PER_HOST
            rate = ruin(lots[a], lots[b]) * random.gauss(46, 0.2)
            result = f"{rate:.5g},GB/s,ok" if rate else ",GB/s,timeout"
            out.write(f"mesh_write,{src},{dst},n{a},n{b},{result}\n")


def _write_leaves(path: Path, endpoints: int) -> None:
    hosts, leaves = PER_LEAF // PER_HOST, endpoints // PER_LEAF
    path.write_text("".join(f"SwitchName=leaf{i} Nodes=n[{i * hosts}-{(i + 1) * hosts - 1}]\n"
                            for i in range(leaves))
                    + f"SwitchName=spine Switches=leaf[0-{leaves - 1}]\n")


def _slowest_command(folder: Path, endpoints: int, ruin: Ruin) -> float:
    """In CPU microseconds for each cell."""
    files = {"RUN": folder / "run.csv", "HEALTHY": folder / f"healthy{endpoints}.csv",
             "LEAVES": folder / "topology.conf"}
    if not files["HEALTHY"].exists():
        _write_run(files["HEALTHY"], endpoints, RUINS["nothing wrong"])
    _write_run(files["RUN"], endpoints, ruin)
    _write_leaves(files["LEAVES"], endpoints)
    return max(cost_of([MESHBW, *(files.get(word, word) for word in command.split())], 0, 1)
               .cpu_seconds for command in COMMANDS) * 1e6 / endpoints**2


def ruins(scratch: Scratch) -> Iterator[Figure | Absent]:
    """the slowest of check, report and compare on made-up runs with many faults: CPU time a cell"""
    folder = scratch.folder()
    for name, ruin in RUINS.items():
        small, large = (_slowest_command(folder, size, ruin) for size in SIZES)
        yield Figure(f"{name}: at {SIZES[1]}", large, "us")
        # Work that grew with the cube of the endpoints would give 3.
        yield Figure(f"{name}: over {SIZES[0]}'s", large / small, "x", Target("<=", 1.5))
