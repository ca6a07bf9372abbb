"""Every test on every transport, at sizes and rates that nothing was tuned to."""

import random
import re
from collections.abc import Iterator, Sequence

from tests.benchmarks.figures import Absent, Figure, Scratch, Target
from tests.cluster.command import MESHBW
from tests.cluster.network import FABRIC, Layout, make_cluster, why_unavailable
from tests.doubles.verbs.ports import why_no_ports
from tests.harness import ALONE, Run, execute, measure, on_double, why_no_double

LIMIT_SECONDS = 7200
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


def _selections(scratch: Scratch, transport: str, hosts: Sequence[str],
                endpoints: int) -> list[list[str]]:
    """The arguments of two runs: the tests of pairs alone, and the rest."""
    tests = _tests(transport, endpoints)
    of_pairs = [name for name in tests if re.fullmatch("(mesh|duplex)_(write|read|latency)", name)]
    # On a host's clock, two cores would take hours over a mesh of 72. Patterns need every pair.
    peers = ["--peers", "4"] if endpoints > 8 and transport in ("roce", "ucx", "mpi") else []
    return [[*peers, "-t", *of_pairs],
            [*_inputs(scratch, hosts, endpoints), "-t",
             *(name for name in tests if name not in of_pairs)]]


def _on_double(scratch: Scratch, transport: str, hosts: int, endpoints: int) -> Iterator[Run]:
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
    for arguments in _selections(scratch, transport, names, endpoints):
        yield measure([*command, *arguments], scratch.folder(), None, LIMIT_SECONDS)


def _on_tcp(scratch: Scratch, transport: str, hosts: int, endpoints: int) -> Iterator[Run]:
    layout = Layout(hosts=hosts, ranks_per_host=endpoints // hosts, rate=random.randrange(60, 160))
    command = [*ALONE, "--nic", FABRIC, "--transport", transport]
    names = [f"n{host}" for host in range(hosts)]
    with make_cluster(layout) as cluster:
        for arguments in _selections(scratch, transport, names, endpoints):
            yield measure(cluster.mpirun([*command, *arguments]), scratch.folder(), None,
                          LIMIT_SECONDS)


def _figures(name: str, runs: Sequence[Run]) -> Iterator[Figure]:
    # Poplar copies between racks only in whole permutations, so some patterns are incomplete.
    expected = 3 if name == "ipulink" else 0
    odd = [run for run in runs if run.outcome.status not in (0, expected)]
    yield Figure(f"{name}: exit status", (odd or runs)[-1].outcome.status, "",
                 Target("==", expected))
    for run in odd:
        print(run.outcome.messages or run.json["verdict"]["findings"], flush=True)
    if any(run.outcome.status == 2 for run in odd):
        return
    yield Figure(f"{name}: all tests", sum(run.outcome.seconds for run in runs), "s")
    for run in runs:
        for test in run.json["tests"]:
            if test["rounds"]:
                yield Figure(f"{name}: {test['name']}", test["seconds"], "s")


def _every_test(scratch: Scratch, hosts: int, endpoints: int) -> Iterator[Figure | Absent]:
    for transport in (*DOUBLES, "ucx", "mpi"):
        why_not = DOUBLES[transport][2] if transport in DOUBLES else why_unavailable
        if reason := why_not and why_not():
            yield Absent(transport, reason)
            continue
        start = _on_double if transport in DOUBLES else _on_tcp
        yield from _figures(transport, list(start(scratch, transport, hosts, endpoints)))


def every_test_2(scratch: Scratch) -> Iterator[Figure | Absent]:
    """every test on every transport, on doubles and shaped TCP: 2 hosts with an endpoint each"""
    yield from _every_test(scratch, 2, 2)


def every_test_8(scratch: Scratch) -> Iterator[Figure | Absent]:
    """the same on 4 hosts with 2 each"""
    yield from _every_test(scratch, 4, 8)


def every_test_72(scratch: Scratch) -> Iterator[Figure | Absent]:
    """the same on 18 hosts with 4 each (NPUs and IPUs: 4 with 16), which takes hours"""
    yield from _every_test(scratch, 18, 72)
