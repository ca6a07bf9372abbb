"""Ranks on this machine, over real UCX and MPI, and the files that they write."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from tests.checks import (BRIEFLY, NETWORK_TESTS, QUICK, assert_fits_schema, assert_full_mesh,
                          assert_refused)
from tests.cluster.command import BUILD, MESHBW, ROOT
from tests.harness import (HANG_SECONDS, NO_GPUS, Run, execute, kill_all, local_ranks, measure,
                           ranks_under, started)
from tests.jobs import is_running, wait_until

HEADER = ("test,src,dst,src_host,src_device,dst_host,dst_device,transport,path,bytes,value,unit,"
          "uncertainty,status,detail")


@pytest.fixture(scope="module", params=["ucx", "mpi"])
def transport(request):
    return request.param


@pytest.fixture(scope="module")
def run(transport, tmp_path_factory):
    return measure([*local_ranks(2), "--transport", transport, "-b", "256K", *BRIEFLY,
                    "-t", *NETWORK_TESTS], tmp_path_factory.mktemp(transport) / "run")


@pytest.mark.sanitize
def test_every_test_measures_every_pair(run):
    assert_full_mesh(run, NETWORK_TESTS, 2)


def test_cells_name_their_path_size_and_unit(run, transport):
    path = {"ucx": "shm", "mpi": "library"}[transport]
    assert {(cell.transport, cell.path) for cell in run.cells} == {(transport, path)}
    assert {(cell.unit, cell.bytes) for cell in run.cells if cell.test != "mesh_latency"} == {
        ("GB/s", 256 * 1024)}
    assert {cell.unit for cell in run.cells_of("mesh_latency")} == {"us"}
    assert all("ping-pong" in cell.detail for cell in run.cells_of("mesh_latency"))
    assert all(cell.uncertainty >= 0 for cell in run.cells)


def test_files_are_as_documented(run):
    assert (run.folder / "cells.csv").read_text().startswith(HEADER)
    assert_fits_schema(run)
    assert run.json["format_version"] == 1
    assert run.json["complete"] is True
    assert run.json["verdict"]["result"] == "pass"
    assert [test["name"] for test in run.json["tests"]] == NETWORK_TESTS


def test_both_files_name_the_same_endpoints(run):
    endpoints = [(entry["id"], entry["host"], entry["device"]) for entry in run.json["endpoints"]]
    assert [(number, device) for number, _, device in endpoints] == [(0, "mem0"), (1, "mem1")]
    for cell in run.cells:
        assert (cell.src, cell.src_host, cell.src_device) == endpoints[cell.src]
        assert (cell.dst, cell.dst_host, cell.dst_device) == endpoints[cell.dst]


def test_piped_results_are_plain_text(run):
    assert all(test in run.outcome.stdout for test in NETWORK_TESTS)
    assert "\x1b" not in run.outcome.stdout + run.outcome.stderr


def test_runs_without_a_folder_each_get_a_new_one(tmp_path):
    for _ in range(2):
        execute([*local_ranks(2), *QUICK], cwd=tmp_path)
    assert len(list(tmp_path.glob("*/cells.csv"))) == 2


def test_a_moved_install_finds_its_own_plugins(tmp_path, folder):
    moved = Path(shutil.copytree(BUILD / "stage", tmp_path / "moved here"))
    command = [*local_ranks(2, moved / "bin/meshbw"), *QUICK, "--transport", "ucx"]
    assert_full_mesh(measure(command, folder), ["mesh_write"], 2)
    (moved / "lib/meshbw/ucx.so").unlink()
    assert_refused(command, tmp_path / "second", "ucx")


def test_the_three_mesh_tests_run_by_default(folder):
    run = measure([*local_ranks(2), *BRIEFLY], folder)
    assert_full_mesh(run, ["mesh_write", "mesh_read", "mesh_latency"], 2)


def test_the_run_script_starts_four_ranks_where_there_is_no_gpu(folder):
    run = measure([*NO_GPUS, str(ROOT / "scripts/run"), *QUICK], folder)
    assert_full_mesh(run, ["mesh_write"], 4)
    assert {cell.path for cell in run.cells} == {"shm"}


def test_killed_drivers_take_their_workers_and_leave_the_finished_rounds(folder):
    table = folder / "cells.csv"
    with started([*local_ranks(4), "-b", "1", "-t", *NETWORK_TESTS, "-o", str(folder)]) as mpirun:
        assert wait_until(lambda: table.exists() and ",ok," in table.read_text(), HANG_SECONDS)
        ranks = ranks_under(mpirun.pid, MESHBW)
        workers = [pid for pids in ranks.values() for pid in pids]
        assert (len(ranks), len(workers)) == (4, 4)
        # Stopped, so that it is not mpirun that ends the workers.
        os.kill(mpirun.pid, signal.SIGSTOP)
        kill_all(list(ranks))
        wait_until(lambda: not any(map(is_running, workers)), 30)
        survivors = list(filter(is_running, workers))
        kill_all(survivors)
        os.kill(mpirun.pid, signal.SIGCONT)
    assert survivors == []
    run = Run(None, folder)
    assert_fits_schema(run)
    assert run.json["complete"] is False
    assert run.cells[0].status == "ok"
