"""Loaded tests through the roce plugin, on the verbs double, whose flows share each port's rate."""

import pytest

from tests.checks import TOLERANCE
from tests.doubles.verbs.ports import payload_rate, why_no_ports
from tests.harness import measure, on_double

pytestmark = pytest.mark.skipif(bool(why_no_ports()), reason=str(why_no_ports()))
SMALL = ["-b", "64K"]


def assert_port_shares(cells, share=1):
    assert cells
    assert [cell.value for cell in cells] == pytest.approx([share * payload_rate()] * len(cells),
                                                           rel=TOLERANCE)


def over_roce(run, test):
    return [cell for cell in run.cells_of(test) if cell.transport == "roce"]


def test_the_default_run_on_four_hosts_ends_in_bisections(folder):
    run = measure([*on_double("rails4 --hosts 4 --ports 1"), *SMALL], folder, None)
    assert run.json["complete"]
    assert [turn["flows"] for turn in run.test("bisect_random_write")["totals"]] == [4, 4, 4]
    assert_port_shares(run.cells_of("bisect_random_write"))


def test_bisections_keep_to_rails_that_do_not_meet(folder):
    machine = "rails4 --hosts 2 --ports 2 --rails unrouted --fault port-slow-sender:3:0.5"
    run = measure([*on_double(machine), *SMALL, "-t", "bisect_random_write", "bisect_read"], folder)
    for test in ("bisect_random_write", "bisect_read"):
        cells = {cell.pair: cell for cell in run.cells_of(test)}
        assert sorted(cells) == [(0, 2), (1, 3), (2, 0), (3, 1)]
        assert_port_shares([cells.pop((3, 1))], share=0.5)
        assert_port_shares(list(cells.values()))


def test_acceptance_on_two_racks_loads_nvlink_and_roce_together(double, folder):
    run = measure([*on_double("two-racks --gpus 1"), *SMALL, "-t", "acceptance"], folder, None)
    assert {cell.status for cell in run.cells} == {"ok"}
    for test in ("duplex_write_ce", "bisect_random_write_ce", "incast_write_ce"):
        assert (len(run.cells_of(test)), len(over_roce(run, test))) == (12, 8)
    assert_port_shares(over_roce(run, "duplex_write_ce") + over_roce(run, "bisect_random_write_ce"))
    # Both GPUs of the other rack write to one port.
    assert_port_shares(over_roce(run, "incast_write_ce"), share=0.5)
    assert len(run.cells_of("loaded_latency_p99")) == 2
    # The double's ping-pongs are timed by a host that may be busy.
    assert [finding for finding in run.json["verdict"]["findings"]
            if finding["severity"] == "fault" and finding["tests"] != ["mesh_latency"]] == []
