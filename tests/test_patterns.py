"""Loaded tests from end to end, on the CUDA double, whose ports are shared among their flows."""

import csv
from collections import defaultdict

import pytest

from tests.checks import assert_refused
from tests.cluster.command import MESHBW
from tests.harness import (Finding, Run, all_pairs, execute, local_ranks, measure, on_double,
                           stored_rows)
from tests.killing import kill_rank, last_cells

pytestmark = pytest.mark.usefixtures("double")
BOARD = "hgx8 --gpus 4"
RACK = "nvl72 --hosts 4 --gpus 1"
SMALL = ["-b", "256K"]
# From the model's table: GB/s of an H100's port with SM copies, which have no fixed cost.
WRITE, READ = 350, 343


def turns_of(run, test):
    """Each turn's pairs, by cells.csv."""
    turns = defaultdict(set)
    with (run.folder / "cells.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            if row["test"] == test:
                turns[int(row["turn"])].add((int(row["src"]), int(row["dst"])))
    return [turns[turn] for turn in sorted(turns)]


def totals_of(run, test):
    return [turn["total"] for turn in run.test(test)["totals"]]


INTO = [{(src, hub) for src in range(4) if src != hub} for hub in range(4)]
OUT_OF = [{(hub, dst) for dst in range(4) if dst != hub} for hub in range(4)]
FIXED = {
    "all_to_one_write_sm": (INTO, WRITE),
    "all_to_one_read_sm": (OUT_OF, READ),
    "one_to_all_write_sm": (OUT_OF, WRITE),
    "one_to_all_read_sm": (INTO, READ),
    "all_to_all_write_sm": ([set(all_pairs(4))], 4 * WRITE),
    "bisect_read_sm": ([{(0, 2), (1, 3), (2, 0), (3, 1)}], 4 * READ),
    "ring_write_sm": ([{(0, 1), (1, 2), (2, 3), (3, 0)}], 4 * WRITE),
}


@pytest.fixture(scope="module")
def board(double, tmp_path_factory):
    tests = ["mesh_write_sm", "mesh_read_sm", *FIXED, "loaded_latency", "duplex_host_to_all_sm"]
    return measure([*on_double(BOARD), *SMALL, "-t", *tests],
                   tmp_path_factory.mktemp("patterns") / "run")


@pytest.mark.sanitize
@pytest.mark.parametrize("test", FIXED)
def test_a_turns_flows_add_up_to_the_ports_that_they_share(board, test):
    turns, total = FIXED[test]
    assert turns_of(board, test) == turns
    assert totals_of(board, test) == pytest.approx([total] * len(turns), rel=0.01)


def test_totals_are_in_the_terminal_and_in_cells_csv(board):
    with (board.folder / "cells.csv").open(newline="") as table:
        rows = [row for row in csv.DictReader(table) if row["test"] == "ring_write_sm"]
    total = sum(float(row["value"]) for row in rows)
    assert [float(row["total"]) for row in rows] == pytest.approx([total] * 4, rel=1e-4)
    assert f" {total:.0f} " in board.outcome.stdout.split("== ring_write_sm")[1].split("==")[0]


def test_latency_under_load_has_three_figures_in_order(board):
    cells = [board.cells_of(f"loaded_latency{tail}") for tail in ("", "_p99", "_max")]
    assert len(cells[0]) == 2
    for median, p99, maximum in zip(*cells, strict=True):
        assert median.pair == p99.pair == maximum.pair
        assert median.value <= p99.value <= maximum.value
        assert median.value == pytest.approx(0.827, rel=0.03)


@pytest.mark.parametrize("name", ["run.json", "cells.csv"])
def test_a_healthy_run_has_no_finding_however_it_is_read(board, name):
    assert board.json["verdict"]["findings"] == []
    execute([str(MESHBW), "check", str(board.folder / name)])


def test_a_complete_run_resumes_to_its_result(board):
    outcome = execute([*on_double(BOARD), "--resume", str(board.folder)])
    assert "Verdict: pass" in outcome.stdout


def test_the_default_run_on_four_hosts_ends_in_bisections_that_its_seed_repeats(tmp_path):
    run = measure([*on_double(RACK), "-b", "64K"], tmp_path / "default")
    assert [test["name"] for test in run.json["tests"] if "turn" in test] == [
        "bisect_random_write_ce"]
    again = measure([*on_double(RACK), "-b", "64K", "-t", "bisect_random_write_ce", "--seed",
                     str(run.json["seed"])], tmp_path / "again")
    turns = turns_of(run, "bisect_random_write_ce")
    assert [len(turn) for turn in turns] == [4, 4, 4]
    assert turns_of(again, "bisect_random_write_ce") == turns


def test_acceptance_adds_duplex_incast_and_latency_under_load():
    plan = execute([*on_double(RACK), "-t", "acceptance", "--dry-run"]).stdout
    tests = [line.split(":")[0] for line in plan.splitlines() if line.endswith(" rounds")]
    assert tests[-7:] == ["duplex_write_ce", "duplex_write_sm", "bisect_random_write_ce",
                          "incast_write_ce", "loaded_latency", "loaded_latency_p99",
                          "loaded_latency_max"]


def test_racks_come_from_the_topology(tmp_path, folder):
    topology = tmp_path / "topology.conf"
    topology.write_text("SwitchName=a Nodes=node[0,2]\nSwitchName=b Nodes=node[1,3]\n"
                        "SwitchName=top Switches=a,b\n")
    run = measure([*on_double(RACK), *SMALL, "--topology", str(topology), "-t",
                   "rack_to_rack_write_sm", "device_to_rack_write_sm"], folder)
    assert turns_of(run, "rack_to_rack_write_sm") == [{(0, 1), (2, 3)}, {(1, 0), (3, 2)}]
    assert turns_of(run, "device_to_rack_write_sm") == [
        {(0, 1), (0, 3)}, {(2, 1), (2, 3)}, {(1, 0), (1, 2)}, {(3, 0), (3, 2)}]


def test_a_spreadsheets_flows_run_as_listed(tmp_path, folder):
    flows = tmp_path / "flows.csv"
    flows.write_bytes(b"\xef\xbb\xbfMy flows\r\n\r\nTo;From;Turn\r\n0;NODE0 gpu1;1\r\n"
                      b"node0:gpu0;2;1\r\n\r\n3;1;2\r\n")
    run = measure([*on_double(BOARD), *SMALL, "--flows", str(flows), "-t", "flows_write_sm"],
                  folder)
    assert turns_of(run, "flows_write_sm") == [{(1, 0), (2, 0)}, {(1, 3)}]
    assert totals_of(run, "flows_write_sm") == pytest.approx([WRITE, WRITE], rel=0.01)


@pytest.mark.parametrize("arguments, words", [
    (["-t", "flows_read"], ["--flows"]),
    (["-t", "rack_to_rack_write"], ["two racks", "--topology"]),
    (["-t", "loaded_latency"], ["three endpoints"]),
], ids=["flows", "racks", "latency"])
def test_a_pattern_that_does_not_fit_is_refused(arguments, words, folder):
    assert_refused([*local_ranks(2), *arguments], folder, *words)


def test_damaged_data_spoils_its_own_flow_and_its_turns_total(folder):
    run = measure([*on_double(f"{BOARD} --fault corrupt:1:2"), *SMALL, "-t", "all_to_one_write_sm"],
                  folder, status=1)
    assert [(cell.pair, cell.status) for cell in run.cells if cell.status != "ok"] == [
        ((1, 2), "corrupt")]
    assert [total is None for total in totals_of(run, "all_to_one_write_sm")] == [
        False, False, True, False]
    assert run.faults == [Finding("corrupt", "link", "tx", (1, 2))]


@pytest.mark.parametrize("fault, kind", [("error", "failed"), ("hang", "unreachable")])
def test_a_broken_link_fails_its_own_flow_and_the_others_are_measured(fault, kind, folder):
    run = measure([*on_double(f"{BOARD} --fault {fault}:1:2"), *SMALL, "--timeout", "3", "-t",
                   "all_to_all_write_sm"], folder, status=1)
    assert [cell.pair for cell in run.cells if cell.status != "ok"] == [(1, 2)]
    assert run.faults == [Finding(kind, "link", "tx", (1, 2))]


def test_a_killed_run_keeps_its_turns_and_gets_the_rest(folder):
    tests = ["all_to_one_write_sm", "incast_write_sm", "permutation_write_sm", "loaded_latency"]
    before = last_cells(kill_rank([*on_double(BOARD), *SMALL, "-t", *tests], folder, 0, 3))
    drawn = [test["turn"] for test in Run(None, folder).json["tests"]]
    run = Run(execute([*on_double(BOARD), "--resume", str(folder)]), folder)
    assert before.items() <= last_cells(stored_rows(folder)).items()
    assert [test["turn"] for test in run.json["tests"]] == drawn
    assert {cell.status for cell in run.cells} == {"ok"}
    assert totals_of(run, tests[0]) == pytest.approx([WRITE] * 4, rel=0.01)
