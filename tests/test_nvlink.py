"""The unchanged nvlink plugin on the CUDA double, whose model gives the true figures."""

import pytest

from tests.checks import (BRIEFLY, assert_fits_schema, assert_full_mesh, assert_modelled,
                          assert_refused)
from tests.cluster.command import ROOT
from tests.harness import DOUBLE, measure, on_double

pytestmark = pytest.mark.usefixtures("double")
SMALL = ["-b", "256K"]
WRITE = [*SMALL, "-t", "mesh_write_ce"]
ONE_DEVICE_TESTS = {"host_to_device_ce", "host_to_device_sm", "device_to_host_ce",
                    "device_to_host_sm", "local_copy_ce", "local_copy_sm", "host_latency"}
FOUR_GPUS = "hgx8 --gpus 4"
TWO_TRAYS = "nvl72 --hosts 2 --gpus 2"


def devices(run):
    return [entry["device"] for entry in run.json["endpoints"]]


@pytest.mark.sanitize
def test_every_engine_agrees_with_the_model_in_each_direction(folder):
    machine = f"{FOUR_GPUS} --fault slow-link:0:2:0.5 --fault slow-sender:3:0.8"
    run = measure([*on_double(machine), *SMALL], folder, status=1)
    assert_full_mesh(run, ["mesh_write_ce", "mesh_write_sm", "mesh_read_ce", "mesh_read_sm",
                           "mesh_latency"], 4)
    assert_modelled(machine, run.cells)
    assert {(cell.transport, cell.path) for cell in run.cells} == {("nvlink", "nvlink")}
    assert_fits_schema(run)


def test_duplex_on_both_engines(folder):
    machine = "hgx8 --gpus 3 --fault slow-link:1:0:0.5"
    run = measure([*on_double(machine), *SMALL, "-t", "duplex_write", "duplex_read"], folder,
                  status=1)
    assert_full_mesh(run, ["duplex_write_ce", "duplex_write_sm", "duplex_read_ce",
                           "duplex_read_sm"], 3)
    assert_modelled(machine, run.cells)


@pytest.mark.parametrize("ranks", [0, 1, 3], ids=["no launcher", "a rank a host", "uneven"])
def test_any_launch_tests_every_gpu(ranks, folder):
    run = measure([*on_double(f"{FOUR_GPUS} --ranks-per-host {ranks}"), *WRITE], folder)
    assert_full_mesh(run, ["mesh_write_ce"], 4)
    assert sorted(devices(run)) == ["gpu0", "gpu1", "gpu2", "gpu3"]


@pytest.mark.parametrize("gpus, options, rounds", [(6, [], 10), (5, [], 10), (4, ["--serial"], 12)])
def test_disjoint_pairs_share_rounds_unless_serial(gpus, options, rounds, folder):
    run = measure([*on_double(f"hgx8 --gpus {gpus}"), *WRITE, *options], folder)
    assert_full_mesh(run, ["mesh_write_ce"], gpus)
    assert run.test("mesh_write_ce")["rounds"] == rounds
    assert (run.test("mesh_write_ce")["rechecks"] == 0) == bool(options)
    assert run.test("mesh_write_ce")["parameters"]["contention"] == []


def test_cuda_visible_devices_chooses_gpus_and_keeps_their_names(folder):
    run = measure(["env", "CUDA_VISIBLE_DEVICES=5,2", *on_double("hgx8 --ranks-per-host 0"),
                   *WRITE], folder)
    assert_full_mesh(run, ["mesh_write_ce"], 2)
    assert sorted(devices(run)) == ["gpu2", "gpu5"]


def test_ranks_that_share_a_gpu_say_local(folder):
    run = measure([DOUBLE, "hgx8", "--gpus", "2", "--exec", str(ROOT / "scripts/run"), "--",
                   *WRITE, "--share-devices"], folder)
    assert_full_mesh(run, ["mesh_write_ce"], 4)
    assert sorted(devices(run)) == ["gpu0", "gpu0", "gpu1", "gpu1"]
    assert {(cell.src_device == cell.dst_device, cell.path) for cell in run.cells} == {
        (True, "local"), (False, "nvlink")}


def test_one_gpu_gives_a_useful_run(folder):
    machine = "hgx8 --gpus 1"
    run = measure([DOUBLE, *machine.split(), "--exec", str(ROOT / "scripts/run"), "--"], folder)
    assert sorted((cell.test, cell.pair) for cell in run.cells) == [
        (test, (0, 0)) for test in sorted(ONE_DEVICE_TESTS)]
    # At default sizes no figure may come from the cache, which the model makes much faster.
    assert_modelled(machine, run.cells)
    assert {cell.path for cell in run.cells} == {"host", "local"}
    assert_fits_schema(run)


def test_gpus_without_nvlink_say_pcie(folder):
    run = measure([*on_double("pcie4 --gpus 2"), *WRITE], folder)
    assert {cell.path for cell in run.cells} == {"pcie"}
    assert_modelled("pcie4 --gpus 2", run.cells)


@pytest.mark.sanitize
def test_hosts_of_one_domain_use_mnnvl_under_an_nvbandwidth_name(folder):
    run = measure([*on_double(TWO_TRAYS), *SMALL,
                   "-t", "multinode_device_to_device_memcpy_read_ce"], folder)
    assert_full_mesh(run, ["mesh_read_ce"], 4)
    assert [cell.path for cell in run.between_hosts] == ["mnnvl"] * 8
    assert_modelled(TWO_TRAYS, run.cells)


def test_without_imex_hosts_are_joined_by_the_network_and_that_is_a_fault(folder):
    run = measure([*on_double(f"{TWO_TRAYS} --no-imex"), *WRITE, *BRIEFLY], folder, status=1)
    assert_full_mesh(run, ["mesh_write_ce"], 4)
    assert {(cell.src_host == cell.dst_host, cell.transport) for cell in run.cells} == {
        (True, "nvlink"), (False, "ucx")}
    assert all("host" in cell.detail for cell in run.between_hosts)
    (fault,) = run.findings_of("fallback")
    assert fault["severity"] == "fault" and "IMEX" in str(fault)


def test_domains_with_equal_clique_ids_are_told_apart(folder):
    run = measure([*on_double("nvl72 --hosts 3 --gpus 1 --domains 2"), *WRITE, *BRIEFLY], folder)
    assert_full_mesh(run, ["mesh_write_ce"], 3)
    assert {(cell.src // 2 == cell.dst // 2, cell.transport) for cell in run.cells} == {
        (True, "nvlink"), (False, "ucx")}


def test_a_shared_uplink_is_reported_and_cells_keep_their_rate_alone(folder):
    machine = f"{FOUR_GPUS} --fault uplink:0:1:100"
    run = measure([*on_double(machine), *WRITE], folder)
    assert_modelled(machine, run.cells)
    assert run.test("mesh_write_ce")["parameters"]["contention"]
    (shared,) = run.findings_of("congestion")
    assert (shared["severity"], shared["endpoints"]) == ("note", [0, 1])
    parameters = run.json["tests"][0]["parameters"]
    assert parameters["congestion"][0]["capacity"] == pytest.approx(100, rel=0.03)
    limits = {entry["class"]: entry["pairs_at_once"] for entry in parameters["classes"]}
    last = parameters["contention"][-1]
    assert limits[last["class"]] == last["reduced_to"]


@pytest.mark.parametrize("machine, named", [
    ("hgx8 --gpus 2 --ranks-per-host 3", "--share-devices"),
    (f"{FOUR_GPUS} --bind-gpus", "CUDA_VISIBLE_DEVICES"),
    (f"{FOUR_GPUS} --fault free-memory:2:8", "gpu2"),
], ids=["more ranks than GPUs", "hidden peers", "too little memory"])
def test_a_launch_that_cannot_work_is_refused(machine, named, folder):
    assert_refused([*on_double(machine), "-t", "mesh_write", "-b", "16"], folder, named)


@pytest.mark.parametrize("transport, ranks", [("ucx", 2), ("mpi", 2), ("mpi", 0)])
def test_a_library_that_cannot_move_gpu_memory_says_through_the_host(transport, ranks, folder):
    run = measure([*on_double(f"hgx8 --gpus 2 --ranks-per-host {ranks}"), *SMALL,
                   "--transport", transport, "-t", "mesh_write", "duplex_read"], folder)
    assert_full_mesh(run, ["mesh_write", "duplex_read"], 2)
    assert all("through host memory" in cell.detail for cell in run.cells)


def test_a_slow_trial_pair_does_not_choose_the_size_for_the_rest(folder):
    """PCIe pairs run one at a time, so the first pair alone is tried."""
    machine = "pcie4 --gpus 3 --fault slow-link:1:2:0.02"
    run = measure([*on_double(machine), "-t", "mesh_write_ce"], folder, status=None)
    healthy = [cell.value for cell in run.cells if cell.pair != (1, 2)]
    assert healthy == pytest.approx([24] * 5, rel=0.012)
