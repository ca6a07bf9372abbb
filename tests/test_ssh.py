"""mpirun over a real sshd, as a user who is not root, with IMEX's node list as the hostfile."""

from contextlib import ExitStack

import pytest

from tests.checks import assert_full_mesh, assert_modelled
from tests.cluster.network import CONTROL
from tests.harness import Run, execute
from tests.launchers.page import from_the_manual
from tests.launchers.site import GPUS, HOSTS, MODEL
from tests.launchers.ssh import HOME, NODES_CONFIG, USER, USER_ID, make_rack
from tests.nvbandwidth import readers

FAR = "no core near their device"


@pytest.fixture(scope="module")
def rack(namespaces, double, obtain):
    with ExitStack() as stack:
        yield obtain(stack.enter_context, make_rack())


def measure_on(rack, line, name):
    """`name` is the folder that the line gives to -o."""
    return Run(execute(rack.command([*line.split(), "-b", "64K"])),
               rack.site.path(f"{HOME}/{name}"))


def cores_of(run):
    return [endpoint["cpus"] for endpoint in run.json["endpoints"]]


def test_a_rank_for_each_tray_measures_every_gpu_from_its_own_socket(rack):
    run = measure_on(rack, f"{from_the_manual('mpirun')} -t mesh_write_ce", "rack7")
    assert_full_mesh(run, ["mesh_write_ce"], HOSTS * GPUS)
    assert_modelled(MODEL, run.cells)
    assert {cell.path for cell in run.between_hosts} == {"mnnvl"}
    assert cores_of(run) == ["0-71", "0-71", "72-143", "72-143"] * HOSTS
    assert run.json["notes"] == []
    assert (run.folder / "run.json").stat().st_uid == USER_ID
    assert f"Accepted publickey for {USER}" in rack.site.path(f"{HOME}/n1.log").read_text()


def test_nvidias_own_command_line_keeps_to_its_cores_and_says_which_are_far(rack):
    name = "multinode_device_to_device_memcpy_read_ce"
    run = measure_on(rack, "mpirun --allow-run-as-root --map-by ppr:4:node --bind-to core -np 8 "
                     f"--report-bindings -q -mca btl_tcp_if_include {CONTROL} "
                     f"--hostfile {NODES_CONFIG} nvbandwidth -t {name} -o nvidia", "nvidia")
    assert_full_mesh(run, ["mesh_read_ce"], HOSTS * GPUS)
    assert_modelled(MODEL, run.cells)
    assert list(readers.matrices(run.outcome.stdout)) == [name]
    # Open MPI fills the first socket before the second.
    assert cores_of(run) == ["0", "1", "2", "3"] * HOSTS
    assert [FAR in note for note in run.json["notes"]] == [True]


def test_two_ranks_for_each_socket_are_all_near_their_gpus(rack):
    run = measure_on(rack, f"mpirun --hostfile {NODES_CONFIG} --map-by ppr:2:socket --bind-to core "
                     "meshbw -t host_to_device_ce -o near", "near")
    assert cores_of(run) == ["0", "1", "72", "73"] * HOSTS
    assert run.json["notes"] == []


def test_doctor_finds_nothing_that_needs_root(rack):
    execute(rack.command(f"mpirun --hostfile {NODES_CONFIG} --map-by ppr:1:node --bind-to none "
                         "meshbw doctor".split()))
