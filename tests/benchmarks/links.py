"""Cases on real TCP and shared memory, in a cluster of namespaces."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import mean
from time import monotonic

from tests.benchmarks import peers
from tests.benchmarks.figures import (Absent, Figure, Scratch, Target, percent_above, require,
                                      why_no_peer, worst_error)
from tests.cluster.network import Layout, make_cluster, payload_gbps, why_unavailable
from tests.harness import Run, measure_cluster, started

TRANSPORTS = ("ucx", "mpi")


def _measure(scratch: Scratch, layout: Layout, transport: str, *arguments: str,
             status: int = 0) -> Run:
    require(why_unavailable())
    return measure_cluster(layout, ["--transport", transport, *arguments], scratch.folder(), status)


def _errors(run: Run, layout: Layout) -> list[float]:
    """Percent above the true rate, for each cell between hosts."""
    return [percent_above(cell.value, layout.true_gbps(*map(layout.host_of, cell.pair)))
            for cell in run.between_hosts]


def _worst_cell(transport: str, run: Run, layout: Layout, limit: float) -> Figure:
    worst = max(abs(error) for error in _errors(run, layout))
    return Figure(f"{transport}: worst cell off by", worst, "%", Target("<=", limit))


def mesh(scratch: Scratch) -> Iterator[Figure | Absent]:
    """mesh_write on 8 hosts at 200 Mbit/s, default settings"""
    layout = Layout(hosts=8, rate=200)
    runs = {name: _measure(scratch, layout, name, "-t", "mesh_write") for name in TRANSPORTS}
    for transport, run in runs.items():
        yield _worst_cell(transport, run, layout, 2)
        yield Figure(f"{transport}: wall time", run.outcome.seconds, "s", Target("<=", 4.5))
    if reason := why_no_peer("mpiGraph"):
        yield Absent("mpiGraph", reason)
        return
    with make_cluster(layout) as cluster:
        start = monotonic()
        rates = peers.mpigraph_send_matrix(cluster)
        seconds = monotonic() - start
    yield Figure("mpiGraph: worst cell off by", worst_error(rates, [payload_gbps(200)] * 56), "%")
    yield Figure("mpiGraph: wall time", seconds, "s")
    for transport, run in runs.items():
        yield Figure(f"{transport}: wall time over mpiGraph's", 100 * run.outcome.seconds / seconds,
                     "%", Target("<=", 10))


def uneven(scratch: Scratch) -> Iterator[Figure | Absent]:
    """mesh_read on 5 hosts at 20 to 400 Mbit/s, two ranks behind each NIC"""
    layout = Layout(hosts=5, ranks_per_host=2, send_rates=[400, 20, 200, 100, 300],
                    receive_rates=[150, 400, 50, 400, 250])
    for transport in TRANSPORTS:
        # The verdict blames the slowest hosts.
        run = _measure(scratch, layout, transport, "-t", "mesh_read", status=1)
        yield _worst_cell(transport, run, layout, 3)
        yield Figure(f"{transport}: wall time", run.outcome.seconds, "s")


def duplex(scratch: Scratch) -> Iterator[Figure | Absent]:
    """both directions at once, between 2 hosts at 200 Mbit/s"""
    require(why_unavailable() or why_no_peer("iperf3"))
    layout = Layout(hosts=2, rate=200)
    with make_cluster(layout) as cluster:
        peer = mean(peers.iperf3_both_ways(cluster))
    yield Figure("iperf3 --bidir, each way", peer, "GB/s")
    tests = ("duplex_write", "duplex_read")
    for transport in TRANSPORTS:
        run = _measure(scratch, layout, transport, "-t", *tests)
        for test in tests:
            rates = [cell.value for cell in run.cells_of(test)]
            yield Figure(f"{transport} {test}: off iperf3 by", worst_error(rates, [peer, peer]),
                         "%", Target("<=", 3))


@contextmanager
def _two_busy_cores() -> Iterator[None]:
    """Holds every process started in the block to two cores, each with a spinning process."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    spin = ["sh", "-c", "while :; do :; done"]
    try:
        with started(spin), started(spin):
            yield
    finally:
        os.sched_setaffinity(0, cores)


def saturated(scratch: Scratch) -> Iterator[Figure | Absent]:
    """mesh_write on 16 hosts at 200 Mbit/s, on two cores that are kept busy"""
    layout = Layout(hosts=16, rate=200)
    for transport in TRANSPORTS:
        with _two_busy_cores():
            run = _measure(scratch, layout, transport, "-t", "mesh_write")
        errors = _errors(run, layout)
        yield Figure(f"{transport}: highest cell, above its link by", max(errors), "%",
                     Target("<=", 3))
        yield Figure(f"{transport}: lowest cell, below its link by", -min(errors), "%")


def shm(scratch: Scratch) -> Iterator[Figure | Absent]:
    """two ranks over shared memory, at 64 MiB"""
    layout = Layout(hosts=1, ranks_per_host=2)
    rivals = {"mesh_write": "ucp_put_bw", "mesh_read": "ucp_get", "mesh_latency": "ucp_put_lat"}
    run = _measure(scratch, layout, "ucx", "-b", "64", "-t", *rivals)
    for test, rival in rivals.items():
        name = f"ucx_perftest {rival}"
        cells = run.cells_of(test)
        unit = cells[0].unit
        yield Figure(test, mean(cell.value for cell in cells), unit,
                     Target("<=" if unit == "us" else ">=", name))
        if reason := why_no_peer("ucx_perftest"):
            yield Absent(name, reason)
            continue
        with make_cluster(layout) as cluster:
            yield Figure(name, peers.ucx_perftest(cluster, rival, 8, 1_000_000)[1] if unit == "us"
                         else peers.ucx_perftest(cluster, rival, 64 << 20, 100)[0], unit)
