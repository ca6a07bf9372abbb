"""Cases on Soft-RoCE in two emulated guests, beside perftest in the same boot."""

from collections.abc import Iterator, Sequence
from math import inf
from statistics import mean
from time import monotonic

from tests.benchmarks.figures import (Absent, Figure, Scratch, Target, require, why_no_peer,
                                      worst_error)
from tests.benchmarks.peers import GB_PER_MIB
from tests.harness import Run, WrongStatus, execute, started
from tests.roce.guests import GUESTS, Fabric, Guests, address, boot_guests, payload_gbps
from tests.roce.image import why_no_guests

SHAPED_MBIT = 80
PERFTEST_PORT = 18515
# perftest prints a rate of 0 when it fails to calibrate its clock, which would be easy to beat.
CLOCK_TRIES = 3
# From perftest's least to its default for writes.
ITERATIONS = (5, 20, 100, 500, 5000)


def _row(guests: Guests, program: str, client: int, options: Sequence[str]) -> list[float]:
    server = 1 - client
    command = " ".join([program, "--ib-dev rxe0 --gid-index 1 --CPU-freq", *options])
    with started(guests.on_guest(server, command)):
        guests.shell(server, f"until grep -q ':{PERFTEST_PORT:X} 0*:0000 0A' /proc/net/tcp*; "
                             "do sleep 0.05; done")
        output = execute(guests.on_guest(client, f"{command} {address(server)}")).stdout
    row = next(line for line in output.splitlines() if line.strip()[:1].isdigit())
    return [float(word) for word in row.split()]


def _perftest(guests: Guests, program: str, client: int, *options: str) -> list[float]:
    """The row of figures, with the client driving."""
    for _ in range(CLOCK_TRIES):
        row = _row(guests, program, client, options)
        if 0 < row[3] < inf:
            return row
    raise WrongStatus(f"{program} gave no figure in {CLOCK_TRIES} tries: {row}")


def _rates(guests: Guests, program: str, iterations: int) -> list[float]:
    """GB/s, each way."""
    return [_perftest(guests, program, client, f"--iters {iterations}")[3] * GB_PER_MIB
            for client in GUESTS]


def _mean(run: Run, test: str) -> float:
    return mean(cell.value for cell in run.cells_of(test))


def roce(scratch: Scratch) -> Iterator[Figure | Absent]:
    """write, read and latency between Soft-RoCE guests, with no flags, beside perftest"""
    require(why_no_guests() or why_no_peer("ib_write_bw"))
    with boot_guests(scratch.folder()) as guests:
        run = guests.measure([])
        for operation in ("write", "read"):
            peer = f"ib_{operation}_bw"
            yield Figure(f"mesh_{operation}", _mean(run, f"mesh_{operation}"), "GB/s",
                         Target(">=", peer))
            yield Figure(peer, mean(_rates(guests, peer, 1000)), "GB/s")
        yield Figure("mesh_latency", _mean(run, "mesh_latency"), "us", Target("<=", "ib_write_lat"))
        typical = [_perftest(guests, "ib_write_lat", client, "--size 8")[4] for client in GUESTS]
        yield Figure("ib_write_lat", mean(typical), "us")


def roce_shaped(scratch: Scratch) -> Iterator[Figure | Absent]:
    """Soft-RoCE guests at 80 Mbit/s: the error, and the time of a perftest loop as precise"""
    require(why_no_guests() or why_no_peer("ib_write_bw"))
    true = [payload_gbps(SHAPED_MBIT)] * len(GUESTS)
    with boot_guests(scratch.folder(), Fabric(rate=SHAPED_MBIT)) as guests:
        # Both tools are timed with their files already in the guests' caches.
        guests.measure(["-t", "mesh_latency"])
        for program in ("ib_write_bw", "ib_read_bw"):
            _rates(guests, program, ITERATIONS[0])
        run = guests.measure(["-t", "mesh_write", "mesh_read"])
        error = worst_error([cell.value for cell in run.cells], 2 * true)
        yield Figure("worst cell off by", error, "%", Target("<=", 3))

        for iterations in ITERATIONS:
            start = monotonic()
            rates = [rate for program in ("ib_write_bw", "ib_read_bw")
                     for rate in _rates(guests, program, iterations)]
            seconds, peer_error = monotonic() - start, worst_error(rates, 2 * true)
            # meshbw stops sampling at 0.5%, so no more is asked of perftest.
            if peer_error <= max(error, 0.5) or seconds > 10 * run.outcome.seconds:
                break
        yield Figure("perftest loop: worst cell off by", peer_error, "%")
        yield Figure("perftest loop: wall time", seconds, "s")
        yield Figure("wall time, with mpirun", run.outcome.seconds, "s")
        yield Figure("wall time over the loop's", run.outcome.seconds / seconds, "x",
                     Target("<=", 1))
