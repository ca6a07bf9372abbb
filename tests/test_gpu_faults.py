"""Faults planted in the CUDA double: the run finishes, and the verdict names the part."""

import pytest

from tests import planting
from tests.checks import assert_fits_schema, assert_modelled
from tests.harness import Finding, measure, on_double

pytestmark = pytest.mark.usefixtures("double")
SMALL = ["-b", "256K"]
TWO_TESTS = [*SMALL, "-t", "mesh_write_ce", "mesh_read_sm"]


def measure_faulty(healthy, faults, arguments, folder):
    """Every cell that is ok must have the healthy machine's figure."""
    planted = " ".join(f"--fault {fault}" for fault in faults.split())
    run = measure([*on_double(f"{healthy} {planted}"), *arguments], folder, status=1)
    assert_modelled(healthy, [cell for cell in run.cells if cell.status == "ok"])
    assert (run.json["complete"], run.json["verdict"]["result"]) == (True, "fail")
    assert_fits_schema(run)
    return run, [cell for cell in run.cells if cell.status != "ok"]


@pytest.mark.parametrize("kinds", [["sender"], ["receiver"], ["pair"], ["host"], ["host", "pair"],
                                   ["sender", "receiver"]], ids="+".join)
def test_parts_at_half_rate_are_named(kinds, folder):
    faults = planting.plant(7, kinds, 4)
    run = measure([*on_double(planting.on_rack(faults, 4, 2)), *TWO_TESTS], folder, status=1)
    assert run.faults == planting.findings_of(faults, 2)
    own = sorted(f"node{fault.host}" for fault in faults if fault.kind != "pair")
    assert sorted((folder / "hosts.drain").read_text().split()) == own


def test_one_lost_nvlink_is_found_and_the_gpu_is_identified(folder):
    run = measure([*on_double("hgx8 --fault lost-links:5:1"), *TWO_TESTS], folder, status=1)
    assert run.faults == [Finding("slow", "endpoint", "both", (5,))]
    gpu = run.json["endpoints"][5]
    assert all(gpu[key] in run.outcome.stdout for key in ("uuid", "pci"))


@pytest.mark.sanitize
@pytest.mark.parametrize("fault, status, cause", [
    ("corrupt", "corrupt", "offset 1000"), ("misplace", "corrupt", "offset 4096"),
    ("wrong-peer", "corrupt", "offset 0"), ("stale", "corrupt", "offset 0"),
    ("drop", "corrupt", "offset 0"), ("hang", "timeout", "nothing was delivered"),
    ("error", "failed", "NVLINK_UNCORRECTABLE")])
def test_a_faulty_link_spoils_its_own_cells_and_no_others(fault, status, cause, folder):
    run, bad = measure_faulty("hgx8 --gpus 3", f"{fault}:2:1", TWO_TESTS, folder)
    assert [(cell.test, cell.pair, cell.status) for cell in bad] == [
        ("mesh_write_ce", (2, 1), status), ("mesh_read_sm", (2, 1), status)]
    assert all(cause in cell.detail and not cell.value >= 0 for cell in bad)
    kind = "unreachable" if status == "timeout" else status
    assert run.faults == [Finding(kind, "link", "tx", (2, 1))]
    assert cause in run.findings_of(kind)[0]["message"]


def test_a_link_that_hangs_one_way_is_not_blamed_both_ways_in_duplex(folder):
    run, bad = measure_faulty("hgx8 --gpus 3", "hang:2:1", [*SMALL, "-t", "duplex_write_ce"],
                              folder)
    assert {cell.pair: cell.status for cell in bad} == {(2, 1): "timeout", (1, 2): "not_run"}
    assert run.faults == [Finding("unreachable", "link", "tx", (2, 1))]


@pytest.mark.sanitize
def test_a_dead_port_is_tried_with_a_few_peers_only(folder):
    run, bad = measure_faulty("nvl72 --hosts 12 --gpus 1", "dead-port:4", TWO_TESTS, folder)
    assert len(bad) == 2 * 2 * 11 and all(4 in cell.pair for cell in bad)
    assert len([cell for cell in bad if not cell.detail.startswith("not tried")]) <= 10
    assert run.faults == [Finding("unreachable", "endpoint", "both", (4,))]


def test_an_endpoint_cut_from_its_first_peers_is_still_measured_with_the_rest(folder):
    cut = [(0, peer) for peer in (2, 4, 5, 6, 7)]
    faults = " ".join(f"error:{src}:{dst}" for src, dst in cut)
    _, bad = measure_faulty("hgx8", faults, [*SMALL, "-t", "mesh_write_ce"], folder)
    assert [cell.pair for cell in bad] == cut


@pytest.mark.parametrize("fault", ["no-context:2", "lost:2:60"])
def test_a_gpu_that_cannot_be_used_fails_alone(fault, folder):
    run, bad = measure_faulty("hgx8 --gpus 5", fault, TWO_TESTS, folder)
    assert all(2 in cell.pair and cell.status == "failed" for cell in bad)
    assert len([cell for cell in bad if cell.test == "mesh_read_sm"]) == 8
    assert run.faults == [Finding("failed", "endpoint", "both", (2,))]


@pytest.mark.parametrize("fault, blamed", [("missing:5", (3, 4)), ("lost:5", (5,))])
def test_a_host_with_a_gpu_fewer_is_drained(fault, blamed, folder):
    machine = f"nvl72 --hosts 3 --gpus 3 --ranks-per-host 1 --fault {fault}"
    run = measure([*on_double(machine), *TWO_TESTS], folder, status=1)
    assert [fault.endpoints for fault in run.faults] == [blamed]
    assert (folder / "hosts.drain").read_text() == "node1\n"


@pytest.mark.parametrize("factor, kind", [(0.5, "slow"), (1.5, "impossible")])
def test_a_fabric_that_is_uniformly_off_its_rating_fails(factor, kind, folder):
    run = measure([*on_double(f"hgx8 --gpus 3 --fault slow-fabric:{factor}"),
                   "-t", "mesh_write_ce"], folder, status=1)
    assert [fault.kind for fault in run.faults] == [kind]
    assert "18 NVLinks" in " ".join(run.outcome.stdout.split())


def test_peers_covers_each_path_and_widens_around_a_slow_sender(folder):
    machine = "nvl72 --hosts 6 --ranks-per-host 1 --fault slow-sender:9:0.9"
    run = measure([*on_double(machine), *TWO_TESTS, "--peers", "3"], folder, status=1)
    cells = run.cells_of("mesh_read_sm")
    sent = {src: [cell for cell in cells if cell.src == src] for src in range(24)}
    assert all({cell.path for cell in row} == {"nvlink", "mnnvl"} for row in sent.values())
    assert len(sent[9]) >= 7 and len(cells) < 24 * 6
    assert run.test("mesh_write_ce")["rounds"] <= 4 * 3
    assert_modelled(machine, run.cells)
    assert run.faults == [Finding("slow", "endpoint", "tx", (9,))]
    assert_fits_schema(run)
