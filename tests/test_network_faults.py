"""Faults planted in real TCP between namespaces: the run finishes, and names the part."""

import pytest

from tests import planting
from tests.checks import assert_fits_schema, assert_true_rates
from tests.cluster.command import MESHBW
from tests.cluster.network import Layout, payload_gbps
from tests.harness import Finding, execute, measure_cluster

pytestmark = pytest.mark.usefixtures("namespaces")
WRITE = ["-t", "mesh_write"]


@pytest.mark.parametrize("kinds", [["sender", "pair"], ["receiver", "host"]], ids="+".join)
def test_two_parts_at_half_rate_are_both_named(kinds, folder):
    faults = planting.plant(3, kinds, 6)
    layout = planting.on_cluster(faults, 6)
    run = measure_cluster(layout, WRITE, folder, status=1)
    assert_true_rates(run.cells, layout)
    assert run.faults == planting.findings_of(faults)


@pytest.mark.sanitize
@pytest.mark.parametrize("fault", ["cuts", "blocks"])
def test_a_cut_pair_gets_a_status_and_drains_nobody(fault, folder):
    # TCP needs its acknowledgements, so a block one way stops both.
    layout = Layout(hosts=4, **{fault: [(0, 2)]})
    run = measure_cluster(layout, WRITE, folder, status=1)
    cut = [cell for cell in run.cells if {cell.src, cell.dst} == {0, 2}]
    assert all(cell.status in ("unreachable", "timeout") and cell.detail for cell in cut), cut
    assert_true_rates([cell for cell in run.cells if cell not in cut], layout)
    assert_fits_schema(run)
    assert run.faults == [Finding("unreachable", "link", "both", (0, 2))]
    assert (folder / "hosts.drain").read_text() == ""


def test_a_dead_port_is_one_finding_and_its_host_is_drained(folder):
    layout = Layout(hosts=6, dead_ports=[3])
    run = measure_cluster(layout, ["-t", "mesh_write", "mesh_read"], folder, status=1)
    assert all(cell.status in ("unreachable", "timeout") for cell in run.cells if 3 in cell.pair)
    assert_true_rates([cell for cell in run.cells if 3 not in cell.pair], layout)
    assert run.faults == [Finding("unreachable", "endpoint", "both", (3,))]
    assert (folder / "hosts.drain").read_text() == "n3\n"
    good = [line for line in (folder / "hosts.good").read_text().splitlines() if line[0] != "#"]
    assert good == [f"n{host} slots=1" for host in (0, 1, 2, 4, 5)]


def test_a_shared_uplink_is_congestion_and_cells_keep_their_rate_alone(folder):
    layout = Layout(hosts=4, uplink=200)
    run = measure_cluster(layout, WRITE, folder)
    assert_true_rates(run.cells, layout)
    (shared,) = run.findings_of("congestion")
    assert (shared["severity"], shared["scope"]) == ("note", "group")
    assert shared["endpoints"] in ([0, 1], [2, 3])
    capacity = run.test("mesh_write")["parameters"]["congestion"][0]["capacity"]
    assert capacity == pytest.approx(payload_gbps(200), rel=0.15)
    execute([str(MESHBW), "check", str(folder), "--oversubscription", "2"], status=0)
    execute([str(MESHBW), "check", str(folder), "--oversubscription", "3:2"], status=1)
