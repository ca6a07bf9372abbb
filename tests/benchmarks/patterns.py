"""Loaded tests on real TCP, against the shaped link that bounds each."""

from collections.abc import Iterator

from tests.benchmarks.figures import Figure, Scratch, Target, percent_above, require
from tests.cluster.network import Layout, payload_gbps, why_unavailable
from tests.harness import measure_cluster

RATE = 100  # Mbit/s
# Each layout's tests, with how many links of that rate bound a turn.
BOTTLENECKS = [
    (Layout(hosts=4, rate=RATE), {"all_to_one_write": 1, "ring_write": 4, "bisect_write": 4}),
    (Layout(hosts=4, rate=2 * RATE, uplink=RATE), {"bisect_write": 2}),
]


def patterns(scratch: Scratch) -> Iterator[Figure]:
    """incast, ring and bisection on 4 hosts at 100 Mbit/s"""
    require(why_unavailable())
    for transport in ("ucx", "mpi"):
        for layout, links in BOTTLENECKS:
            run = measure_cluster(layout, ["--transport", transport, "-t", *links],
                                  scratch.folder())
            for test, count in links.items():
                errors = [percent_above(turn["total"], count * payload_gbps(RATE))
                          for turn in run.test(test)["totals"]]
                where = " over an uplink" if layout.uplink else ""
                yield Figure(f"{transport}: {test}{where}, worst total off by",
                             max(abs(error) for error in errors), "%", Target("<=", 3))
