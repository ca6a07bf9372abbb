"""Workers bind near their GPUs, on a topology that hwloc is told is this machine's."""

import os

import pytest

from tests.harness import measure, on_double

CPUS = sorted(os.sched_getaffinity(0))[:2]
pytestmark = [pytest.mark.usefixtures("double"),
              pytest.mark.skipif(len(CPUS) < 2 or CPUS[-1] >= 32, reason="needs two low CPUs")]


def sets(*cpus):
    mask = hex(sum(1 << cpu for cpu in cpus))
    return f'cpuset="{mask}" complete_cpuset="{mask}" nodeset="0x1" complete_nodeset="0x1"'


def package(cpu, bus):
    return f"""<object type="Package" os_index="{cpu}" {sets(cpu)}>
      <object type="PU" os_index="{cpu}" {sets(cpu)}/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[{bus}-{bus}]">
        <object type="PCIDev" pci_busid="0000:{bus}:00.0"
                pci_type="0302 [10de:2330] [10de:16c1] a1"/>
      </object></object>"""


@pytest.fixture
def run_on(tmp_path, folder):
    """The double's gpu0 is on bus 18, here near the second CPU; gpu1 is near the first."""
    topology = tmp_path / "topology.xml"
    topology.write_text(f"""<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0"><object type="Machine" os_index="0" {sets(*CPUS)}>
  <object type="NUMANode" os_index="0" {sets(*CPUS)}/>
  {package(CPUS[0], "19")}{package(CPUS[1], "18")}</object></topology>""")
    return lambda cpus, *options: measure(
        ["env", f"HWLOC_XMLFILE={topology}", "HWLOC_THISSYSTEM=1",
         "taskset", "--cpu-list", ",".join(map(str, cpus)),
         *on_double("hgx8 --gpus 2 --ranks-per-host 0"), "-b", "64K", "-t", "mesh_write_ce",
         *options], folder).json


def bound_to(run):
    return [endpoint["cpus"] for endpoint in run["endpoints"]]


def test_each_worker_is_bound_near_its_gpu(run_on):
    run = run_on(CPUS)
    assert bound_to(run) == [str(CPUS[1]), str(CPUS[0])]
    assert [endpoint["memory_nodes"] for endpoint in run["endpoints"]] == ["0", "0"]
    assert run["notes"] == []


def test_binding_stays_within_the_launchers_cpus(run_on):
    run = run_on(CPUS[:1])
    assert bound_to(run) == [str(CPUS[0])] * 2
    assert "no core near their device" in run["notes"][0]


def test_binding_can_be_turned_off(run_on):
    assert bound_to(run_on(CPUS, "--no-binding")) in (
        [f"{CPUS[0]}{joint}{CPUS[1]}"] * 2 for joint in "-,")
