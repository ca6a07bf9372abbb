"""Workers bind near their GPUs, whose places in sysfs are made up."""

import os

import pytest

from tests.harness import measure, on_double

CPUS = sorted(os.sched_getaffinity(0))[:2]
pytestmark = [pytest.mark.usefixtures("double", "namespaces"),
              pytest.mark.skipif(len(CPUS) < 2 or CPUS[-1] >= 32, reason="needs two low CPUs")]


@pytest.fixture
def run_on(tmp_path, folder):
    """The double's gpu0 is on bus 18, here near the second CPU; gpu1 is near the first."""
    devices = tmp_path / "devices"
    for bus, cpu in (("18", CPUS[1]), ("19", CPUS[0])):
        (devices / f"0000:{bus}:00.0").mkdir(parents=True)
        (devices / f"0000:{bus}:00.0" / "local_cpus").write_text(f"{1 << cpu:08x}\n")
    return lambda cpus, *options: measure(
        ["unshare", "--mount", "sh", "-ec", 'mount --bind "$0" /sys/bus/pci/devices; exec "$@"',
         str(devices), "taskset", "--cpu-list", ",".join(map(str, cpus)),
         *on_double("hgx8 --gpus 2 --ranks-per-host 0"), "-b", "64K", "-t", "mesh_write_ce",
         *options], folder).json


def bound_to(run):
    return [endpoint["cpus"] for endpoint in run["endpoints"]]


def test_each_worker_is_bound_near_its_gpu(run_on):
    run = run_on(CPUS)
    assert bound_to(run) == [str(CPUS[1]), str(CPUS[0])]
    for endpoint in run["endpoints"]:
        cpu, node = endpoint["cpus"], endpoint["memory_nodes"]
        assert os.path.exists(f"/sys/devices/system/cpu/cpu{cpu}/node{node}")
    assert run["notes"] == []


def test_binding_stays_within_the_launchers_cpus(run_on):
    run = run_on(CPUS[:1])
    assert bound_to(run) == [str(CPUS[0])] * 2
    assert "no core near their device" in run["notes"][0]


def test_binding_can_be_turned_off(run_on):
    assert bound_to(run_on(CPUS, "--no-binding")) in (
        [f"{CPUS[0]}{joint}{CPUS[1]}"] * 2 for joint in "-,")
