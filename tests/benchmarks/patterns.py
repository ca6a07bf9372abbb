"""Loaded tests on real TCP, against the shaped link that bounds each."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import mean

from tests.benchmarks import peers
from tests.benchmarks.figures import Figure, Scratch, Target, percent_above, require, why_no_peer
from tests.cluster.network import FABRIC, Layout, make_cluster, payload_gbps, why_unavailable
from tests.harness import ALONE, measure

RATE = 100  # Mbit/s
UPLINK = Layout(hosts=4, rate=2 * RATE, uplink=RATE)
# Each layout's tests, with how many links of that rate bound a turn.
BOTTLENECKS = [
    (Layout(hosts=4, rate=RATE), {"all_to_one_write": 1, "ring_write": 4, "bisect_write": 4}),
    (UPLINK, {"bisect_write": 2}),
]


def _iperf3_over_uplink() -> float:
    """The total of the bisection's four flows, over their first 3 s, as in a turn."""
    with make_cluster(UPLINK) as cluster, ThreadPoolExecutor() as pool:
        cluster.use_cubic()
        pairs = [pool.submit(peers.iperf3_both_ways, cluster, host, host + 2, omitted=0, seconds=3)
                 for host in (0, 1)]
        return sum(sum(pair.result()) for pair in pairs)


def patterns(scratch: Scratch) -> Iterator[Figure]:
    """incast, ring and bisection on 4 hosts at 100 Mbit/s"""
    require(why_unavailable() or why_no_peer("iperf3"))
    # A link that is loaded both ways also carries the other way's acknowledgements.
    with make_cluster(Layout(hosts=2, rate=RATE)) as cluster:
        cluster.use_cubic()
        both_ways = mean(peers.iperf3_both_ways(cluster))
    yield Figure("iperf3 --bidir, off the one-way rate by",
                 percent_above(both_ways, payload_gbps(RATE)), "%")
    yield Figure("iperf3: the bisection, uplink: off by",
                 abs(percent_above(_iperf3_over_uplink(), 2 * both_ways)), "%")
    for transport in ("ucx", "mpi"):
        for layout, links in BOTTLENECKS:
            with make_cluster(layout) as cluster:
                cluster.use_cubic()
                run = measure(cluster.mpirun([*ALONE, "--nic", FABRIC, "--transport", transport,
                                              "-t", *links]), scratch.folder())
            for test, count in links.items():
                bottleneck = count * both_ways if count > 1 else payload_gbps(RATE)
                errors = [abs(percent_above(turn["total"], bottleneck))
                          for turn in run.test(test)["totals"]]
                where = ", uplink" if layout.uplink else ""
                yield Figure(f"{transport}: {test}{where}: off by", max(errors), "%",
                             Target("<=", 3))
