"""--resume after kill -9, on the shaped cluster and on the CUDA double."""

import pytest

from tests.checks import assert_fits_schema, assert_full_mesh, assert_true_rates
from tests.cluster.command import MESHBW
from tests.cluster.network import FABRIC, Layout, make_cluster
from tests.harness import ALONE, Run, execute, on_double, stored_rows
from tests.jobs import job_of
from tests.killing import kill_rank, last_cells

TESTS = ["mesh_write", "mesh_read"]
RACK = "nvl72 --hosts 2 --gpus 2"
SOAK = ["-b", "64K", "-t", "mesh_write_ce", "--duration", "1h"]


@pytest.mark.sanitize
@pytest.mark.parametrize("rank, rows, transport", [(0, 4, "ucx"), (2, 20, "ucx"), (1, 6, "mpi")])
def test_a_killed_run_keeps_its_rounds_and_gets_the_rest(rank, rows, transport, namespaces, folder):
    layout = Layout(hosts=4, rate=100)
    launch = [*ALONE, "--nic", FABRIC, "--transport", transport]
    with make_cluster(layout) as cluster:
        before = kill_rank(cluster.mpirun([*launch, "-t", *TESTS]), folder, rank, rows, 0, cluster)
        assert "incomplete" in execute([str(MESHBW), "check", str(folder)], status=3).stdout
        kept = {key: cell for key, cell in last_cells(stored_rows(folder)).items()
                if cell.status != "not_run"}
        assert last_cells(before).keys() <= kept.keys()
        assert {cell.status for cell in kept.values()} == {"ok"}
        with (folder / "cells.csv").open("a") as table:
            table.write("mesh_read,0,1,n0,mem0,n1,mem0,ucx,tcp,65536,0.0")
        run = Run(execute(cluster.mpirun([*launch, "--resume", str(folder)])), folder)

    assert_full_mesh(run, TESTS, 4)
    assert_true_rates(run.cells, layout)
    assert_fits_schema(run)
    # Only a figure that proves too low alone is replaced, unless a busy machine shows contention.
    now = last_cells(stored_rows(folder))
    assert all(now[key] == cell or now[key].value > 1.02 * cell.value
               or run.test(cell.test)["parameters"]["contention"] for key, cell in kept.items())


@pytest.fixture(scope="module")
def killed(double, tmp_path_factory):
    folder = tmp_path_factory.mktemp("killed") / "run"
    kill_rank([*on_double(RACK), *SOAK], folder, 0, 12)
    return folder


def assert_resume_refused(command, folder, *words):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    (message,) = execute([*command, "--resume", str(folder)], status=2).messages
    assert [word for word in words if word not in message] == [], message
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize("machine, arguments, words", [
    (RACK, ["-b", "128K"], ["-b 65536B"]),
    (RACK, ["-i", "5"], ["without -i"]),
    (RACK, ["--serial"], ["without --serial"]),
    (RACK, ["-t", "mesh_read_ce"], ["mesh_write_ce", "-t"]),
    (RACK, ["-o", "elsewhere"], ["-o"]),
    ("nvl72 --hosts 3 --gpus 2", [], ["4 endpoints", "6"]),
    ("nvl72 --hosts 4 --gpus 1", [], ["node0 gpu1", "node1 gpu0"]),
    (f"{RACK} --no-imex", [], ["mnnvl", "network"]),
])
def test_another_cluster_or_other_parameters_are_refused(machine, arguments, words, killed):
    assert_resume_refused([*on_double(machine), *arguments], killed, *words)


def test_a_run_that_is_still_going_is_not_resumed(double, folder):
    with job_of([*on_double(RACK), *SOAK], folder) as job:
        job.await_round()
        assert len(execute([*on_double(RACK), "--resume", str(folder)], status=2).messages) == 1
        assert job.process.poll() is None


def test_a_folder_with_no_run_is_refused(folder):
    folder.mkdir()
    assert_resume_refused(ALONE, folder, str(folder))


def test_a_soak_with_few_peers_is_resumed_for_the_time_left(double, folder):
    machine = on_double("nvl72 --hosts 4 --gpus 2 --ranks-per-host 1")
    kill_rank([*machine, *SOAK[:-1], "4s", "--peers", "2"], folder, 1, 16, 1)
    pairs = last_cells(stored_rows(folder)).keys()
    run = Run(execute([*machine, "--resume", str(folder)]), folder)
    assert last_cells(stored_rows(folder)).keys() == pairs
    test = run.test("mesh_write_ce")
    assert test["seconds"] + test["parameters"]["soak"]["seconds"] >= 3.9

    stored = (folder / "run.json").read_bytes()
    assert "pass" in execute([*machine, "--resume", str(folder)]).stdout
    assert (folder / "run.json").read_bytes() == stored
