"""Every test on every transport, at sizes and rates that nothing was tuned to."""

import random
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import monotonic

from tests.benchmarks.figures import Absent, Figure, Scratch, Target
from tests.cluster.command import MESHBW
from tests.cluster.network import FABRIC, Cluster, Layout, make_cluster, why_unavailable
from tests.doubles.verbs.ports import why_no_ports
from tests.harness import ALONE, execute, measure, on_double, stored_rows, why_no_double
from tests.jobs import job_of, wait_until

LIMIT_SECONDS, TURN_SECONDS = 7200, 600
HOST_CLOCKS = ("roce", "ucx", "mpi")
TURN_FOR_EACH_ENDPOINT, SAMPLED_TURNS = ("all_to_one", "one_to_all", "device_to_rack"), 4
BETWEEN_PEERS = re.compile(
    r"(mesh|duplex|all_to_one|one_to_all|all_to_all|bisect|ring|permutation|incast|rack_to_rack"
    r"|device_to_rack|flows)(_random)?_(write|read)|(mesh|loaded)_latency")
# By transport: a model, the tests that it has beyond those between peers, and why it cannot run.
DOUBLES = {
    "nvlink": ("nvl72", re.compile("(?!acceptance|loaded_latency_).*"), why_no_double),
    "roce": ("rails4", None, why_no_ports),
    "hccs": ("a3-32", re.compile("host_to_(device|all)|(device|all)_to_host|local_copy"), None),
    "ipulink": ("pod128", re.compile("host_to_device|device_to_host"), None),
}


def _tests(transport: str, endpoints: int) -> list[str]:
    more = DOUBLES[transport][1] if transport in DOUBLES else None
    listed = execute([str(MESHBW), "list"]).stdout
    return [name for name in re.findall(r"^[*+ ] ([a-z_\d]+) +(?:GB/s|us) ", listed, re.M)
            if (BETWEEN_PEERS.fullmatch(name) or more and more.fullmatch(name))
            and (name != "loaded_latency" or endpoints > 2 and transport != "ipulink")]


def _inputs(scratch: Scratch, hosts: Sequence[str], endpoints: int) -> list[str]:
    """Two racks, and flows between random pairs."""
    folder, half = scratch.folder(), len(hosts) // 2
    (folder / "racks.conf").write_text(f"BlockName=a Nodes={','.join(hosts[:half])}\n"
                                       f"BlockName=b Nodes={','.join(hosts[half:])}\n")
    flows = {"{},{}\n".format(*random.sample(range(endpoints), 2)) for _ in range(endpoints)}
    (folder / "flows.csv").write_text("src,dst\n" + "".join(flows))
    return ["--topology", str(folder / "racks.conf"), "--flows", str(folder / "flows.csv")]


@dataclass
class Testbed:
    transport: str
    hosts: Sequence[str]
    endpoints: int
    command: Callable[[Sequence[str]], list[str]]
    cluster: Cluster | None = None


@contextmanager
def _on_double(transport: str, hosts: int, endpoints: int) -> Iterator[Testbed]:
    model = DOUBLES[transport][0]
    if transport in ("hccs", "ipulink") and endpoints > 64:
        hosts, endpoints = 4, 64  # the most that one double models, and a power of two for Poplar
    # The verbs double has 100 Mbit/s, which 71 flows share.
    kibibytes = [8, 12] if transport == "roce" and endpoints > 8 else [48, 80, 112]
    command = [*on_double(f"{model} --hosts {hosts} --devices {endpoints // hosts} "
                          "--ranks-per-host 1"),
               "--transport", transport, "-b", f"{random.choice(kibibytes)}K"]
    plan = execute([*command, "--dry-run"]).stdout
    names = list(dict.fromkeys(re.findall(r"^ +\d+  (\S+) ", plan, re.M)))
    yield Testbed(transport, names, endpoints, lambda arguments: [*command, *arguments])


@contextmanager
def _on_tcp(transport: str, hosts: int, endpoints: int) -> Iterator[Testbed]:
    # Past some 800 Mbit/s in all, the shapers' timers take both cores, and starve the workers.
    rate = random.randrange(60, 160) if hosts <= 4 else random.randrange(20, 30)
    layout = Layout(hosts=hosts, ranks_per_host=endpoints // hosts, rate=rate)
    command = [*ALONE, "--nic", FABRIC, "--transport", transport]
    with make_cluster(layout) as cluster:
        yield Testbed(transport, [f"n{host}" for host in range(hosts)], endpoints,
                      lambda arguments: cluster.mpirun([*command, *arguments]), cluster)


def _time_whole(scratch: Scratch, bed: Testbed, arguments: Sequence[str]) -> Iterator[Figure]:
    run = measure(bed.command(arguments), scratch.folder(), None, LIMIT_SECONDS)
    # Poplar copies between racks only in whole permutations, so some patterns are incomplete.
    expected = 3 if bed.transport == "ipulink" else 0
    yield Figure(f"{bed.transport}: exit status, to {arguments[-1]}", run.outcome.status, "",
                 Target("==", expected))
    if run.outcome.status != expected:
        print(run.outcome.messages or run.json["verdict"]["findings"], flush=True)
    if run.outcome.status != 2:
        yield from (Figure(f"{bed.transport}: {test['name']}", test["seconds"], "s")
                    for test in run.json["tests"] if test["rounds"])


def _time_first_turns(scratch: Scratch, bed: Testbed, arguments: Sequence[str]) -> Figure:
    """A turn adds its rows in one write. The first also connects, and is left out."""
    folder, rows = scratch.folder() / "run", 0
    times: list[float] = []
    with job_of(bed.command(arguments), folder, bed.cluster) as job:
        while len(times) <= SAMPLED_TURNS:
            if not wait_until(lambda: len(stored_rows(folder)) > rows, TURN_SECONDS):
                raise TimeoutError(f"no turn of {arguments[-1]} ended")
            times.append(monotonic())
            rows = len(stored_rows(folder))
        job.send(signal.SIGTERM, job.find_ranks()[0][:1])
        run = job.finish()
    if failed := {cell.detail for cell in run.cells if cell.status not in ("ok", "not_run")}:
        raise ChildProcessError(f"{arguments[-1]} failed: {failed}")
    test = run.json["tests"][0]  # --flows adds its own
    return Figure(f"{bed.transport}: {test['name']}, computed",
                  (times[-1] - times[0]) / SAMPLED_TURNS * test["rounds"], "s")


def _time_tests(scratch: Scratch, bed: Testbed) -> Iterator[Figure]:
    tests = _tests(bed.transport, bed.endpoints)
    inputs = _inputs(scratch, bed.hosts, bed.endpoints)
    if bed.endpoints <= 8 or bed.transport not in HOST_CLOCKS:
        yield from _time_whole(scratch, bed, [*inputs, "-t", *tests])
        return
    # Whole, these would take two cores hours. Patterns need the pairs that --peers leaves out.
    of_pairs = [name for name in tests if name.startswith(("mesh", "duplex"))]
    of_endpoints = [name for name in tests if name.startswith(TURN_FOR_EACH_ENDPOINT)]
    others = [name for name in tests if name not in of_pairs + of_endpoints]
    yield from _time_whole(scratch, bed, ["--peers", "4", "-t", *of_pairs])
    yield from _time_whole(scratch, bed, [*inputs, "-t", *others])
    for name in of_endpoints:
        yield _time_first_turns(scratch, bed, [*inputs, "-t", name])


def _on_transport(scratch: Scratch, transport: str, hosts: int,
                  endpoints: int) -> Iterator[Figure]:
    total = 0.0
    with (_on_double if transport in DOUBLES else _on_tcp)(transport, hosts, endpoints) as bed:
        for figure in _time_tests(scratch, bed):
            total += figure.value if figure.unit == "s" else 0
            yield figure
    yield Figure(f"{transport}: all tests", total, "s")


def _every_test(scratch: Scratch, hosts: int, endpoints: int) -> Iterator[Figure | Absent]:
    for transport in (*DOUBLES, "ucx", "mpi"):
        why_not = DOUBLES[transport][2] if transport in DOUBLES else why_unavailable
        if reason := why_not and why_not():
            yield Absent(transport, reason)
        else:
            yield from _on_transport(scratch, transport, hosts, endpoints)


def every_test_2(scratch: Scratch) -> Iterator[Figure | Absent]:
    """every test on every transport, on doubles and shaped TCP: 2 hosts with an endpoint each"""
    yield from _every_test(scratch, 2, 2)


def every_test_8(scratch: Scratch) -> Iterator[Figure | Absent]:
    """the same on 4 hosts with 2 each"""
    yield from _every_test(scratch, 4, 8)


def every_test_72(scratch: Scratch) -> Iterator[Figure | Absent]:
    """the same on 18 hosts with 4 each (NPUs and IPUs: 4 with 16), which takes hours"""
    yield from _every_test(scratch, 18, 72)
