"""How often the verdict is right, and what a broken fabric costs. Each try takes new seeds."""

import itertools
import os
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from tests import planting
from tests.benchmarks.figures import Absent, Figure, Scratch, Target, require, worst_error
from tests.cluster.command import MESHBW
from tests.cluster.network import FABRIC, Layout, make_cluster, payload_gbps, why_unavailable
from tests.crowd import SLOW_SENDER, on_crowd
from tests.harness import (ALONE, Finding, Run, all_pairs, execute, measure, measure_cluster,
                           on_double, started, stored_rows, why_no_double)
from tests.jobs import Job, job_of
from tests.killing import kill_rank, last_cells

HOSTS = 8
RATE = 100  # Mbit/s: four flows of it leave two cores some room
HEALTHY = Layout(hosts=HOSTS, rate=RATE)
WRITE = ["-t", "mesh_write"]
NONE = Target("==", 0)
_seeds = itertools.count(1)


def _is_wrong(run: Run, expected: list[Finding], seed: int) -> bool:
    if run.faults != expected:
        print(f"  seed {seed}: planted {expected}, found {run.faults}", flush=True)
    return run.faults != expected


def _worst_error(run: Run, layout: Layout) -> float:
    cells = [cell for cell in run.cells
             if cell.status == "ok" and cell.test in ("mesh_write", "mesh_read")]
    return worst_error([cell.value for cell in cells],
                       [layout.true_gbps(*cell.pair) for cell in cells])


def blame(scratch: Scratch) -> Iterator[Figure | Absent]:
    """each kind of part at half rate, and every two kinds together: 8 hosts, and 8 x 2 GPUs"""
    require(why_unavailable() or why_no_double())
    plans = [kinds for count in (1, 2)
             for kinds in itertools.combinations_with_replacement(planting.KINDS, count)]
    shaped = modelled = 0
    for kinds, seed in zip(plans, _seeds):
        faults = planting.plant(seed, kinds, HOSTS)
        run = measure_cluster(planting.on_cluster(faults, HOSTS, rate=RATE), WRITE,
                              scratch.folder(), None)
        shaped += _is_wrong(run, planting.findings_of(faults), seed)
        run = measure([*on_double(planting.on_rack(faults, HOSTS, 2)), "-b", "64K"],
                      scratch.folder(), None)
        modelled += _is_wrong(run, planting.findings_of(faults, 2), seed)
    yield Figure(f"shaped: wrong verdicts of {len(plans)}", shaped, "", NONE)
    yield Figure(f"modelled: wrong verdicts of {len(plans)}", modelled, "", NONE)


def slight(scratch: Scratch) -> Iterator[Figure | Absent]:
    """one endpoint 5% slow, one test, 20 runs: 8 shaped hosts; 8 and 72 modelled GPUs"""
    require(why_unavailable() or why_no_double())
    for count, machine in ((8, ""), (8, "hgx8"), (72, "nvl72 --ranks-per-host 1")):
        right = 0
        for seed in itertools.islice(_seeds, 20):
            (fault,) = planting.plant(seed, ["host"], count)
            slow = "".join(f" --fault slow-{side}:{fault.host}:0.95"
                           for side in ("sender", "receiver"))
            run = (measure([*on_double(machine + slow), "-b", "64K", "-t", "mesh_write_ce"],
                           scratch.folder(), None) if machine else
                   measure_cluster(planting.on_cluster([fault], count, 0.95, RATE), WRITE,
                                   scratch.folder(), None))
            right += not _is_wrong(run, [fault.finding(1)], seed)
        yield Figure(f"{'modelled' if machine else 'shaped'}, {count}: exactly that finding",
                     right, "", Target(">=", 19))


def healthy(scratch: Scratch) -> Iterator[Figure | Absent]:
    """50 healthy runs of 8 shaped hosts; each third has a busy core, each fifth every test"""
    require(why_unavailable())
    alarms = 0
    for number in range(50):
        with ExitStack() as stack:
            if number % 3 == 0:
                core = min(os.sched_getaffinity(0))
                stack.enter_context(started(["taskset", "-c", str(core), "sha1sum", "/dev/zero"]))
            # One test alone has no other to deny its hiccups.
            run = measure_cluster(HEALTHY, WRITE if number % 5 else [], scratch.folder(), None)
        alarms += _is_wrong(run, [], number) or run.outcome.status != 0
    yield Figure("runs that did not pass", alarms, "", NONE)


def broken(scratch: Scratch) -> Iterator[Figure | Absent]:
    """8 shaped hosts with the default tests: healthy, one cut pair, one dead port"""
    require(why_unavailable())
    seed = next(_seeds)
    a, b = sorted(random.Random(seed).sample(range(HOSTS), 2))
    usual = measure_cluster(HEALTHY, [], scratch.folder()).outcome.seconds
    yield Figure("healthy: time", usual, "s")
    for name, layout, finding in (
            ("cut pair", replace(HEALTHY, cuts=[(a, b)]),
             Finding("unreachable", "link", "both", (a, b))),
            ("dead port", replace(HEALTHY, dead_ports=[b]),
             Finding("unreachable", "endpoint", "both", (b,)))):
        run = measure_cluster(layout, [], scratch.folder(), 1)
        yield Figure(f"{name}: time beyond that", run.outcome.seconds - usual, "s",
                     Target("<=", 15))
        yield Figure(f"{name}: worst other cell", _worst_error(run, layout), "%", Target("<=", 3))
        yield Figure(f"{name}: wrong verdicts", _is_wrong(run, [finding], seed), "", NONE)


def uplink(scratch: Scratch) -> Iterator[Figure | Absent]:
    """two leaves of 4 shaped hosts, joined by a link as fast as one host"""
    require(why_unavailable())
    layout = replace(HEALTHY, uplink=RATE)
    run = measure_cluster(layout, WRITE, scratch.folder(), None)
    leaves = ([0, 1, 2, 3], [4, 5, 6, 7])
    named = [entry["endpoints"] in leaves for entry in run.findings_of("congestion")] == [True]
    capacities = [entry["capacity"]
                  for entry in run.test("mesh_write")["parameters"].get("congestion", [])]
    yield Figure("faults", len(run.faults), "", NONE)
    yield Figure("congestion names one leaf", named, "", Target("==", 1))
    yield Figure("its capacity is off by", worst_error(capacities[:1] or [0],
                                                       [payload_gbps(RATE)]), "%")
    yield Figure("worst cell", _worst_error(run, layout), "%", Target("<=", 3))
    yield Figure("time", run.outcome.seconds, "s")


def killed(scratch: Scratch) -> Iterator[Figure | Absent]:
    """4 shaped hosts, default tests: kill -9 of each rank at 5 random moments, then --resume"""
    require(why_unavailable())
    lost = broken_matrices = 0
    with make_cluster(Layout(hosts=4)) as cluster:
        for number, seed in zip(range(20), _seeds):
            chance, folder = random.Random(seed), scratch.folder()
            before = kill_rank(cluster.mpirun([*ALONE, "--nic", FABRIC]), folder, number % 4,
                               chance.randrange(36), chance.uniform(0, 0.1), cluster)
            checked = execute([str(MESHBW), "check", str(folder)], None)
            after = last_cells(stored_rows(folder))
            lost += any(key not in after or after[key].status != "ok" for key in last_cells(before))
            run = Run(execute(cluster.mpirun([*ALONE, "--resume", str(folder)]), None), folder)
            pairs = sorted(cell.pair for cell in run.cells
                           if cell.status == "ok" and cell.test.startswith("mesh_"))
            broken_matrices += (checked.status not in (0, 3) or run.outcome.status != 0
                                or pairs != sorted(3 * all_pairs(4)))
    yield Figure("of 20, runs that lost a finished cell", lost, "", NONE)
    yield Figure("of 20, runs not whole in the end", broken_matrices, "", NONE)


def _resident_kib(job: Job) -> int:
    return sum(int(line.split()[1]) for pid in job.everyone
               for line in Path(f"/proc/{pid}/status").read_text().splitlines()
               if line.startswith("RssAnon:"))


def soak(scratch: Scratch) -> Iterator[Figure | Absent]:
    """8 modelled GPUs, default tests: all processes' memory after 10 s and 100 s of a soak"""
    require(why_no_double())
    sizes = []
    with job_of([*on_double("hgx8"), "-b", "64K", "--duration", "105s"], scratch.folder()) as job:
        job.await_round()
        for seconds in (10, 90):
            time.sleep(seconds)
            sizes.append(_resident_kib(job))
        run = job.finish()
    yield Figure("laps", run.test("mesh_write_ce")["parameters"]["soak"]["laps"], "")
    yield Figure("exit status", run.outcome.status, "", NONE)
    yield Figure("growth", 100 * (sizes[1] / sizes[0] - 1), "%", Target("<=", 2))


def peers(scratch: Scratch) -> Iterator[Figure | Absent]:
    """--peers 4 on 4,160 modelled endpoints, each a real worker, with one slow sender"""
    require(why_unavailable())
    run = measure([*on_crowd(65, scratch.folder()), "--peers", "4"], scratch.folder(), 1, 900)
    wrong = _is_wrong(run, [Finding("slow", "endpoint", "tx", (SLOW_SENDER,))], 0)
    yield Figure("checked cells", sum(cell.status == "ok" for cell in run.cells), "",
                 Target(">=", 4 * 4160))
    yield Figure("rounds", run.test("mesh_write")["rounds"], "", Target("<=", 4 * 4))
    yield Figure("wrong verdicts", wrong, "", NONE)
    yield Figure("time", run.outcome.seconds, "s")
