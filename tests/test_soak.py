"""--duration, with faults that begin only after every cell has its figure."""

import time

import pytest

from tests.checks import assert_fits_schema, assert_full_mesh
from tests.cluster.network import Layout
from tests.harness import Finding, measure, on_double
from tests.jobs import cluster_job


def soak_gpus(faults, tests, seconds, folder, status=1):
    return measure([*on_double(f"hgx8 --gpus 4 {faults}"), "-b", "256K", "-t", *tests,
                    "--duration", f"{seconds}s"], folder, status)


@pytest.mark.sanitize
def test_a_healthy_soak_lasts_as_long_as_asked_and_passes(double, folder):
    tests = ["mesh_write_sm", "duplex_read_ce", "mesh_latency"]
    run = soak_gpus("", tests, 3, folder, status=0)
    assert_full_mesh(run, tests, 4)
    assert run.outcome.seconds >= 3
    for test in tests:
        soak = run.test(test)["parameters"]["soak"]
        assert soak["events"] == [] and soak["copies"] >= 12 * soak["laps"] > 0
    assert_fits_schema(run)


@pytest.mark.parametrize("test", ["mesh_write_ce", "mesh_read_sm", "duplex_write_sm"])
def test_one_wrong_bit_in_one_copy_is_found(test, double, folder):
    run = soak_gpus("--fault corrupt-once:1:3:2", [test], 4, folder)
    assert run.faults == [Finding("corrupt", "link", "tx", (1, 3))]
    assert "offset 1000" in run.findings_of("corrupt")[0]["message"]


def test_a_gpu_that_fades_and_a_link_that_flaps_are_unstable(double, folder):
    run = soak_gpus("--fault fade:2:0.94:2 --fault flap:0:3:2:3", ["mesh_write_ce"], 7, folder)
    assert run.faults == [Finding("unstable", "endpoint", "both", (2,)),
                          Finding("unstable", "link", "tx", (0, 3))]
    assert_fits_schema(run)


def soak_hosts(disturb, seconds, folder):
    with cluster_job(Layout(hosts=4), ["-t", "mesh_write", "--duration", f"{seconds}s"],
                     folder) as job:
        job.await_text("run.json", '"finished": *true')
        disturb(job.cluster)
        return job.finish()


def test_one_spoiled_packet_is_found(namespaces, folder):
    run = soak_hosts(lambda cluster: cluster.spoil_one_packet(2, 0), 8, folder)
    assert run.faults == [Finding("corrupt", "link", "tx", (2, 0))]


def test_a_sender_that_fades_is_unstable(namespaces, folder):
    def slow_down(cluster):
        time.sleep(2)
        cluster.set_send_rate(1, 100)

    assert soak_hosts(slow_down, 16, folder).faults == [Finding("unstable", "endpoint", "tx", (1,))]


def test_a_port_that_goes_away_and_comes_back_is_unstable(namespaces, folder):
    def unplug(cluster):
        cluster.plug(1, False)
        time.sleep(8)
        cluster.plug(1, True)

    assert soak_hosts(unplug, 18, folder).faults == [Finding("unstable", "endpoint", "both", (1,))]
