"""The engines and tests that must be named: TMA, multicast, EGM and the sweep of SMs."""

import csv
import io
import math

import pytest

from tests.checks import (BRIEFLY, assert_fits_schema, assert_full_mesh, assert_modelled,
                          assert_refused)
from tests.doubles.models import SATURATING_BLOCKS
from tests.harness import DOUBLE, execute, measure, on_double

pytestmark = pytest.mark.usefixtures("double")
SMALL = ["-b", "64K"]
THREE_GPUS = "hgx8 --gpus 3"
TWO_TRAYS = "nvl72 --hosts 2 --gpus 2"
FROM_ONE = ["multicast_write", "multicast_reduce", "multicast_read"]
FROM_ALL = ["multicast_all_write", "multicast_all_reduce", "multicast_all_read"]


def model_of(machine):
    rows = csv.DictReader(io.StringIO(execute([DOUBLE, *machine.split(), "--expect"]).stdout))
    return {(f"{row['operation']}_{row['engine']}", int(row["src"]), int(row["dst"])):
            float(row["value"]) for row in rows}


@pytest.mark.sanitize
def test_the_tma_agrees_with_the_model_when_it_is_named(folder):
    machine = f"{THREE_GPUS} --distinct"
    run = measure([*on_double(machine), "-b", "1040K", "-t", "mesh_write_tma", "mesh_read_tma",
                   "duplex_read_tma", "host_to_device_tma", "device_to_host_tma",
                   "mesh_latency_tma"], folder, status=None)
    assert len(run.cells) == 4 * 6 + 2 * 3
    assert_modelled(machine, [cell for cell in run.cells if cell.unit == "GB/s"])
    model = model_of(machine)
    latencies = {cell.pair: cell.value for cell in run.cells if cell.unit == "us"}
    assert latencies == pytest.approx({pair: model["latency_tma", *pair] for pair in latencies},
                                      rel=0.01)


def test_before_hopper_the_tma_is_unsupported_and_no_fault(folder):
    run = measure([*on_double("pcie4 --gpus 2"), *SMALL, "-t", "mesh_write_tma"], folder,
                  status=None)
    assert [(cell.status, "Hopper" in cell.detail) for cell in run.cells] == [
        ("unsupported", True)] * 2
    assert run.json["verdict"]["result"] != "fail"


def test_a_corrupting_link_shows_on_the_tma(folder):
    run = measure([*on_double("hgx8 --gpus 2 --fault corrupt:0:1"), *SMALL,
                   "-t", "mesh_write_tma", "mesh_latency_tma"], folder, status=1)
    assert {(cell.pair, cell.status) for cell in run.cells} == {((0, 1), "corrupt"), ((1, 0), "ok")}


def test_loads_alone_and_stores_alone_cross_the_memory_once(folder):
    machine = "pcie4 --gpus 1"
    run = measure([*on_double(machine), "-b", "48", "-t", "local_read", "local_write"], folder)
    assert [(cell.test, cell.path) for cell in run.cells] == [
        ("local_read_sm", "memory"), ("local_write_sm", "memory")]
    assert_modelled(machine, run.cells)


@pytest.mark.sanitize
@pytest.mark.parametrize("machine, gpus", [(THREE_GPUS, 3), (TWO_TRAYS, 4)],
                         ids=["by descriptor", "by fabric handle"])
def test_multicast_agrees_with_the_model_and_senders_share_it(machine, gpus, folder):
    machine += " --distinct"
    run = measure([*on_double(machine), *SMALL, "-t", *FROM_ONE, *FROM_ALL], folder, status=None)
    model = model_of(machine)
    assert {(cell.test, cell.src): cell.value for cell in run.cells} == pytest.approx(
        {(f"{name}_sm", gpu): model[f"{alone}_sm", gpu, gpu] / senders
         for alone, together in zip(FROM_ONE, FROM_ALL)
         for name, senders in ((alone, 1), (together, gpus)) for gpu in range(gpus)}, rel=0.002)
    assert {cell.path for cell in run.cells} == {"multicast"}
    assert_fits_schema(run)


@pytest.mark.parametrize("fault", ["corrupt", "drop", "stale"])
def test_every_member_checks_what_multicast_brought_it(fault, folder):
    run = measure([*on_double(f"{THREE_GPUS} --fault {fault}:0:2"), *SMALL, "-t", *FROM_ONE,
                   *FROM_ALL], folder, status=1)
    wrong = [cell for cell in run.cells if cell.status != "ok"]
    assert sorted((cell.test, cell.src, cell.status) for cell in wrong) == sorted(
        (f"{name}_sm", 2 if name.endswith("read") else 0, "corrupt")
        for name in FROM_ONE + FROM_ALL)
    assert all("gpu2" in cell.detail for cell in wrong)


@pytest.mark.parametrize("fault, status", [("error:1:2", "failed"), ("hang:1:2", "timeout")])
def test_a_team_forms_again_around_a_replaced_worker(fault, status, folder):
    run = measure([*on_double(f"{THREE_GPUS} --fault {fault}"), *SMALL, *BRIEFLY,
                   "-t", "multicast_write"], folder, status=1)
    assert [cell.status for cell in run.cells] == ["ok", status, "ok"]


def test_a_sender_that_fails_among_all_is_the_only_one_blamed(folder):
    run = measure([*on_double(f"{THREE_GPUS} --fault error:1:2"), *SMALL,
                   "-t", "multicast_all_write"], folder, status=1)
    assert [cell.src for cell in run.cells if cell.status not in ("ok", "not_run")] == [1]


@pytest.mark.parametrize("fault, findings", [
    ("corrupt:0:2", {("fabric", ()), ("link", (0, 2))}),
    ("slow-link:0:2:0.5", {("link", (0, 2))})])
def test_only_the_mesh_names_a_part(fault, findings, folder):
    run = measure([*on_double(f"hgx8 --gpus 4 --fault {fault}"), *SMALL,
                   "-t", "mesh_write_sm", "multicast_write", "multicast_reduce"], folder, status=1)
    assert sorted((finding["scope"], tuple(finding["endpoints"]))
                  for finding in run.json["verdict"]["findings"]) == sorted(findings)


def test_each_domain_has_its_own_team_and_a_gpu_alone_has_none(folder):
    machine = "nvl72 --hosts 3 --gpus 1 --domains 2"
    run = measure([*on_double(machine), *SMALL, "-t", "multicast_write"], folder, status=None)
    assert [cell.status for cell in run.cells] == ["ok", "ok", "unsupported"]
    assert_modelled(machine, run.cells[:2])


def test_without_switches_multicast_is_refused(folder):
    assert_refused([*on_double("direct4 --gpus 2"), "-t", "multicast_write"], folder, "NVSwitch")


@pytest.mark.sanitize
def test_host_memory_is_reached_across_the_fabric(folder):
    machine = f"{TWO_TRAYS} --distinct"
    names = ["egm_write", "egm_read", "egm_to_device_write", "egm_to_device_read"]
    run = measure([*on_double(machine), *SMALL, "-t", *names], folder, status=None)
    assert_full_mesh(run, [f"{name}_{engine}" for name in names for engine in ("ce", "sm")], 4)
    assert_modelled(machine, run.cells)
    assert {(cell.src_host == cell.dst_host, cell.path) for cell in run.cells} == {
        (True, "egm-near"), (False, "egm")}


def test_data_in_host_memory_is_checked_and_a_gpu_without_egm_is_unsupported(folder):
    machine = "nvl72 --hosts 3 --gpus 1 --fault corrupt:0:1 --fault no-egm:2"
    run = measure([*on_double(machine), *SMALL, "-t", "egm_write_ce"], folder, status=1)
    assert {cell.pair: cell.status for cell in run.cells if 2 not in cell.pair} == {
        (0, 1): "corrupt", (1, 0): "ok"}
    assert [(cell.status, "EGM" in cell.detail) for cell in run.cells if 2 in cell.pair] == [
        ("unsupported", True)] * 4


def test_the_sweep_finds_the_fewest_sms_and_leaves_the_cells_alone(folder):
    machine = "hgx8 --gpus 2"
    run = measure([*on_double(machine), *SMALL, "--sweep-sms", "-t", "mesh_read", "mesh_read_tma"],
                  folder)
    assert_modelled(machine, run.cells)
    assert "sms" not in run.test("mesh_read_ce")["parameters"]
    for name, saturating in zip(("mesh_read_sm", "mesh_read_tma"), SATURATING_BLOCKS[1:]):
        (found,) = run.test(name)["parameters"]["sms"]
        fewest = math.ceil(0.95 * saturating)
        assert (found["fewest"], found["of"]) == (fewest, 132)
        assert f"{name}: {fewest} of 132 SMs reach 95%" in str(run.json["notes"])
    assert_fits_schema(run)
