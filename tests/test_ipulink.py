"""The ipulink plugin, on the Poplar double. Full sizes are in tests/benchmarks/graphcore.py."""

import json
import os
import re
import shlex
from collections import Counter

import pytest

from tests.checks import assert_full_mesh, assert_refused
from tests.cluster.command import MESHBW, ROOT
from tests.doubles.poplar.model import HOST_LINK, IPU_LINK, SYNC, Pod
from tests.doubles.poplar.truth import true_hops, true_values
from tests.harness import ALONE, Finding, execute, measure, on_double
from tests.manual import commands

SIZE = ["-b", "128K"]
WRITE = [*SIZE, "-t", "mesh_write"]
TORUS, TWO_RACKS = "pod16 --ipu-links torus", "pod128 --devices 8"
MANUAL = ROOT / "docs/ipulink.md"


def hops_of(cell):
    return int(re.search(r"(\d+) hop", cell.detail)[1])


def the_finding(run):
    (finding,) = run.json["verdict"]["findings"]
    return finding


def pod_of(run):
    return run.json["verdict"]["coverage"]["pod"]


def assert_modelled(pod, cells):
    assert cells
    assert [hops_of(cell) for cell in cells] == true_hops(pod, cells)
    assert [cell.value for cell in cells] == pytest.approx(true_values(pod, cells), rel=0.01)


# ---- Figures ----

@pytest.mark.sanitize
@pytest.mark.parametrize("shape", ["mesh", "torus"])
def test_every_pair_gets_its_links_alone_and_the_latencies_tell_the_shape(shape, folder):
    tests = ["mesh_write", "mesh_read", "mesh_latency", "duplex_write"]
    run = measure([*on_double(f"pod16 --ipu-links {shape}"), *SIZE, "-t", *tests], folder)
    assert_full_mesh(run, tests, 16)
    assert_modelled(Pod(16, 1, shape == "torus"), run.cells)
    assert run.json["verdict"]["findings"] == []
    assert (pod_of(run)["declared"], pod_of(run)["measured"]) == (shape, shape)
    assert [cable["endpoints"] for cable in pod_of(run)["unexercised"]] == (
        [[0, 14], [1, 15]] if shape == "mesh" else [])


def test_a_whole_rack_takes_few_compilations_which_only_the_progress_shows(folder):
    run = measure([*on_double("pod64"), "-b", "4K", "-t", "mesh_write"], folder)
    assert_full_mesh(run, ["mesh_write"], 64)
    assert_modelled(Pod(64, 1, torus=True), run.cells)
    assert 1 <= run.outcome.stderr.count("compiled in") <= 8


@pytest.mark.parametrize("lack", ["--program-bytes 10000", "--fault quirk:few-programs"])
def test_programs_that_do_not_fit_together_are_compiled_in_parts(lack, folder):
    run = measure([*on_double(f"pod16 {lack}"), *WRITE], folder)
    assert_full_mesh(run, ["mesh_write"], 16)
    assert run.outcome.stderr.count("compiled in") > 1


def test_host_copies_are_timed_to_the_host_and_not_to_the_buffer_between(folder):
    run = measure([*on_double("pod16 --devices 4"), *SIZE, "-t", "host_to_device",
                   "device_to_host"], folder)
    assert [cell.value for cell in run.cells] == pytest.approx(
        [131072 / (SYNC + 131072 / HOST_LINK)] * 8, rel=0.01)


def test_a_clock_that_does_not_wait_for_the_copy_gives_no_figure(folder):
    run = measure([*on_double("pod16 --devices 4 --fault quirk:own-clock"), "-b", "1M", "-t",
                   "mesh_write"], folder, status=3)
    assert {(0 in cell.pair, cell.status) for cell in run.cells} == {(True, "ok"),
                                                                     (False, "unsupported")}
    assert run.faults == []


def test_the_default_size_nears_the_links_rate(folder):
    run = measure([*on_double("pod16 --devices 2"), "-t", "mesh_write"], folder)
    assert [cell.value for cell in run.cells] == pytest.approx([IPU_LINK] * 2, rel=0.01)


@pytest.mark.sanitize
def test_two_racks_are_one_matrix_whose_gw_cells_say_under_load(folder):
    run = measure([*on_double(TWO_RACKS), *SIZE], folder)
    assert_full_mesh(run, ["mesh_write", "mesh_read", "mesh_latency"], 16)
    pod = Pod(8, 2, torus=True)
    assert_modelled(pod, [cell for cell in run.cells if cell.path == "ipu-link"])
    assert {(cell.src // 8 != cell.dst // 8, cell.path, "under load" in cell.detail)
            for cell in run.cells} == {(False, "ipu-link", False), (True, "gw-link", True)}
    facing = [cell for cell in run.cells_of("mesh_write") if abs(cell.src - cell.dst) == 8
              and cell.path == "gw-link"]
    assert [cell.value for cell in facing] == pytest.approx(
        [131072 / pod.alone(0, 8, 131072, hops=1)] * 16, rel=0.01)


@pytest.mark.parametrize("shape, hops", [("looped", 2), ("switched", 1)])
def test_the_gw_topology_sets_the_hops_between_racks(shape, hops, folder):
    run = measure([*on_double(f"pod128 --devices 4 --hosts 4 --gw-links {shape}"),
                   "--gw-topology", shape, *WRITE], folder)
    assert [hops_of(cell) for cell in run.cells if cell.pair == (0, 8)] == [hops]


@pytest.mark.parametrize("machine", [TORUS, "pod128 --devices 16"])
def test_where_poplar_copies_only_so_far_every_cable_is_still_measured(machine, folder):
    run = measure([*on_double(f"{machine} --fault reach:2"), "-b", "4K", "-t", "mesh_write"],
                  folder, status=3)
    rungs = [(cell.src // 2 - cell.dst // 2) % 8 for cell in run.cells]
    assert {(min(gap, 8 - gap) <= 2, cell.status) for cell, gap in zip(run.cells, rungs)
            if cell.path == "ipu-link"} == {(True, "ok"), (False, "unsupported")}
    assert {cell.status for cell in run.cells if cell.src % 16 == cell.dst % 16} <= {"ok"}
    assert all("too far" in cell.detail for cell in run.cells if cell.status != "ok")
    assert run.json["verdict"]["findings"] == []


# ---- One cause, one finding ----

@pytest.mark.parametrize("machine, fault, blamed, words", [
    ("pod16", "slow-cable:2:4:0.5", ("slow", "link", "both", (2, 4)), "IPU-Link cable"),
    ("pod16", "slow-link:7:6:0.8", ("slow", "link", "tx", (7, 6)), "inside an IPU-Machine"),
    (TORUS, "slow-cable:1:15:0.5", ("slow", "link", "both", (1, 15)), "loop cable"),
    (TORUS, "open-loop:0", ("unreachable", "group", "both", (0, 1, 14, 15)), "The loop is open"),
    (TORUS, "cut:6:8", ("unreachable", "link", "both", (6, 8)), "Host sync timed out"),
    ("pod16", "corrupt:3:5", ("corrupt", "link", "tx", (3, 5)), "IPU-Link cable"),
    (TWO_RACKS, "slow-cable:10:12:0.5", ("slow", "link", "both", (10, 12)), "IPU-Link cable"),
    (TWO_RACKS, "slow-cable:4:12:0.5", ("slow", "link", "both", (4, 12)), "GW-Link"),
    (TWO_RACKS, "open-loop:1", ("unreachable", "group", "both", (8, 9, 14, 15)), "loop is open"),
    (TWO_RACKS, "cut:4:12", ("unreachable", "fabric", "both", tuple(range(16))), "GW-Links"),
])
def test_a_bad_cable_is_blamed_and_not_the_pairs_over_it(machine, fault, blamed, words, folder):
    run = measure([*on_double(f"{machine} --fault {fault}"), *SIZE, "-t", "acceptance"], folder,
                  status=1)
    assert run.faults == [Finding(*blamed)]
    assert words in the_finding(run)["message"]


def test_two_slow_cables_on_one_rail_are_two_findings(folder):
    faults = "--fault slow-cable:2:4:0.5 --fault slow-cable:10:12:0.7"
    run = measure([*on_double(f"pod16 {faults}"), *WRITE], folder, status=1)
    assert run.faults == [Finding("slow", "link", "both", ends) for ends in ((2, 4), (10, 12))]


def test_an_ipu_whose_links_are_all_cut_is_blamed_alone(folder):
    faults = "--fault cut:4:5 --fault cut:2:4 --fault cut:4:6"
    run = measure([*on_double(f"pod16 {faults}"), *SIZE, "-t", "acceptance"], folder, status=1)
    assert run.faults == [Finding("unreachable", "endpoint", "both", (4,))]


def test_a_loaded_test_alone_finds_a_cut_cable(folder):
    run = measure([*on_double("pod16 --devices 8 --fault cut:2:4"), "-b", "4K", "-t", "ring_write",
                   "all_to_all_write"], folder, status=1)
    assert run.faults == [Finding("unreachable", "link", "both", (2, 4))]


def test_routes_over_a_cut_cable_are_not_tried_whatever_poplar_calls_the_failure(folder):
    run = measure([*on_double("pod16 --fault cut:6:8 --fault quirk:link-error"), *WRITE], folder,
                  status=1)
    assert run.faults == [Finding("failed", "link", "both", (6, 8))]
    # Only the nearest shifts come before the cable's own cells.
    assert {(cell.dst - cell.src) % 16 for cell in run.cells
            if "link is down" in cell.detail} <= {1, 2, 14, 15}
    assert sum("not tried" in cell.detail for cell in run.cells) > 64


def test_a_copy_that_hangs_is_traced_to_its_link(folder):
    run = measure([*on_double("pod16 --devices 2 --fault hang:0:1"), *WRITE, "--timeout", "1"],
                  folder, status=1)
    assert run.faults == [Finding("unreachable", "link", "tx", (0, 1))]


def test_a_torus_that_is_declared_and_measures_as_a_mesh_is_a_fault(folder):
    run = measure([*on_double("pod16"), "--ipu-topology", "torus", *SIZE], folder, status=1)
    assert run.faults == [Finding("missing", "group", "both", (0, 1, 14, 15))]
    assert (pod_of(run)["declared"], pod_of(run)["measured"]) == ("torus", "mesh")


def test_a_mesh_that_is_declared_and_measures_as_a_torus_is_a_note(folder):
    run = measure([*on_double(TORUS), "--ipu-topology", "mesh", *SIZE], folder)
    assert "latencies are those of a torus" in the_finding(run)["message"]


def test_the_cells_alone_give_the_same_verdict(folder):
    run = measure([*on_double(f"{TORUS} --fault slow-cable:0:14:0.5"), *SIZE], folder, status=1)
    verdict = json.loads(execute([str(MESHBW), "check", str(folder / "cells.csv"), "--format",
                                  "json"], status=1).stdout)
    assert [one["message"] for one in verdict["findings"]] == [the_finding(run)["message"]]
    assert verdict["coverage"]["pod"] == pod_of(run)


# ---- What stops a run ----

@pytest.mark.parametrize("machine, arguments, words", [
    ("pod16 --poplar missing", [], ["Poplar did not load", "enable.sh", "libpoplar.so"]),
    ("pod16 --poplar old", [], ["not the version that meshbw was built with"]),
    ("pod16 --fault quirk:other-version", [], ["not the version", "3.3.0", "3.4.0"]),
    ("pod16 --fault busy:0", [], ["another process", "gc-monitor"]),
    ("pod16 --fault exception:list", [], ["Poplar, listing devices: a planted failure"]),
    ("pod16 --fault exception:attach", [], ["Poplar, attaching: a planted failure"]),
    ("pod128 --devices 4 --hosts 3", [], ["12 IPUs", "whole domains"]),
    ("pod16", ["-b", "512"], ["-b of 224 or less"]),
    ("pod16", ["-t", "loaded_latency"], ["loaded_latency cannot run on ipulink"]),
    ("pod16", ["-i", "5"], ["leave out -i"]),
    ("pod16", ["--ipu-topology", "ring"], ["neither mesh nor torus"]),
    ("pod16", ["--gw-topology", "looped", "--transport", "ucx"], ["for the ipulink transport"]),
    ("pod16", ["--sp-block", "2", "--transport", "ipulink"], ["for the hccs transport"]),
])
def test_a_run_that_cannot_start_says_why(machine, arguments, words, folder):
    assert_refused([*on_double(machine), *arguments], folder, *words)


@pytest.mark.parametrize("call, status, cell_status", [
    ("compile", 3, "unsupported"), ("load", 3, "unsupported"), ("run", 1, "failed")])
def test_an_exception_while_measuring_is_quoted(call, status, cell_status, folder):
    run = measure([*on_double(f"pod16 --devices 4 --fault exception:{call}"), *WRITE], folder,
                  status)
    assert Counter((cell.status, f"a planted failure of {call}" in cell.detail)
                   for cell in run.cells) == {(cell_status, True): 12}
    assert f"a planted failure of {call}" in " ".join(run.outcome.stdout.split())
    assert len(run.faults) == (status == 1)


@pytest.mark.parametrize("model, call", [("pod64", "run"), ("pod16", "load")])
def test_where_no_program_runs_it_stops_early_and_blames_no_cable(model, call, folder):
    run = measure([*on_double(f"{model} --fault exception:{call}"), "-b", "4K"], folder, status=3)
    assert f"a planted failure of {call}" in run.outcome.stderr
    assert run.faults == []


@pytest.mark.parametrize("machine", ["pod16", TWO_RACKS])
def test_a_load_that_fails_once_costs_no_cell(machine, folder):
    run = measure([*on_double(f"{machine} --fault exception:load-once"), *WRITE], folder)
    assert_full_mesh(run, ["mesh_write"], 16)
    assert run.json["verdict"]["findings"] == []


def test_a_compiler_that_is_killed_blames_no_cable(folder):
    run = measure([*on_double("pod16 --devices 4 --fault quirk:killed-compiling"), *WRITE], folder,
                  status=3)
    assert {cell.status for cell in run.cells} == {"unsupported"}
    assert run.faults == []


def test_doctor_takes_a_busy_pod_as_one_problem():
    doctor = [*on_double("pod16 --fault busy:0"), "doctor", "--format", "json"]
    (problem,) = json.loads(execute(doctor, status=1).stdout)["problems"]
    assert "another process" in str(problem)


@pytest.mark.parametrize("options, status", [("", 0), ("--poplar old", 1), ("--poplar missing", 1)])
def test_other_transports_work_beside_it(options, status, folder):
    """IPUs that cannot be listed are a finding, as any devices are."""
    run = measure([*on_double(f"pod16 --ranks-per-host 2 {options}"), "--transport", "ucx", *WRITE,
                   "--timeout", "2"], folder, status)
    assert_full_mesh(run, ["mesh_write"], 2)


def test_list_says_why_the_plugin_is_or_is_not_usable():
    def listed(command):
        return re.search(r"^  ipulink +(.*)", execute([*command, "list"]).stdout, re.MULTILINE)[1]

    assert listed(ALONE).startswith("not usable: meshbw was built without the Poplar SDK")
    assert listed(on_double("pod16 --poplar missing")).startswith("not usable: Poplar did not load")
    assert listed(on_double("pod16")).startswith("usable")


# ---- The manual ----

def test_the_commands_of_the_manual_work_and_find_the_torus_better(tmp_path):
    lines = [shlex.split(line) for line in commands(MANUAL) if not line.startswith("scripts/")]
    for words in (words for words in lines if "meshbw" in words):
        arguments = words[words.index("meshbw") + 1:]
        machine = TWO_RACKS if words[0] == "poprun" else "pod16" if "mesh" in words else TORUS
        outcome = execute([*on_double(machine), *arguments, *(SIZE if "-o" in words else [])],
                          cwd=tmp_path)
    assert "torus is better than mesh" in " ".join(outcome.stdout.split())


@pytest.mark.parametrize("machine, gbit, failed", [
    (TWO_RACKS, 423, []),
    (f"{TWO_RACKS} --fault quirk:early-clock", 846, ["rate", "gw-clock"]),
    ("pod128 --devices 16 --fault reach:3", 423, ["reach", "gw-reach"]),
    (f"{TORUS} --fault quirk:drops-repeats", 423, ["repeats"]),
    (f"{TORUS} --fault quirk:flat-latency", 423, ["wiring"]),
    (f"{TORUS} --fault quirk:own-clock", 423, ["alike", "host"]),
    (f"{TORUS} --fault quirk:copies-in-turn", 423, ["duplex", "rate"]),
])
def test_ipu_check_names_the_assumptions_that_fail(machine, gbit, failed, tmp_path):
    tool = tmp_path / "gc-iputraffictest"
    tool.write_text(f"""#!/bin/sh\necho '{{"tile_to_tile": {{"gbps": "{gbit}.3"}}}}'\n""")
    tool.chmod(0o755)
    check = ["env", f"PATH={tmp_path}:{os.environ['PATH']}", str(ROOT / "scripts/ipu-check")]
    lines = execute([*check, "-b", "256K", "-o", str(tmp_path / "check"), *on_double(machine)],
                    status=int(bool(failed))).stdout.splitlines()
    table = MANUAL.read_text().split("| Row | Assumption |")[1].split("\n\n")[0]
    assert {line.split()[1]: line.split()[0] for line in lines} == {
        row: "FAILED" if row in failed
        else "skipped" if row.startswith("gw-") and "pod16" in machine else "confirmed"
        for row in re.findall(r"^\| `(.*?)`", table, re.MULTILINE)}
