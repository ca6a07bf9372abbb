"""The roce plugin on real RoCE v2: Soft-RoCE in two emulated guests, booted once.

Emulated speeds are too unsteady to judge, so these tests look at no finding about speed.
"""

import json

import pytest

from tests.checks import NETWORK_TESTS, assert_fits_schema, assert_full_mesh
from tests.harness import MESHBW, Outcome, Run, execute, started
from tests.roce.guests import GUESTS, PATIENTLY, Fabric, address, boot_guests, payload_gbps
from tests.roce.image import why_no_guests

WRITE = ["-t", "mesh_write", "-b", "64K"]
OF_SPEED = ("slow", "unstable", "congestion")
ROCE = ["--transport", "roce"]


@pytest.fixture(scope="module")
def booted(tmp_path_factory):
    if reason := why_no_guests():
        pytest.skip(reason)
    with boot_guests(tmp_path_factory.mktemp("guests")) as guests:
        yield guests


@pytest.fixture
def guests(booted):
    booted.wire(Fabric())
    return booted


def facts(run, name):
    return [endpoint[name] for endpoint in run.json["endpoints"]]


def faults(run):
    return [finding for finding in run.json["verdict"]["findings"]
            if finding["severity"] == "fault" and finding["kind"] not in OF_SPEED]


def assert_broken(run, cells, cause):
    """Once a link has failed, the core may give up on it before the device does."""
    assert (run.outcome.status, run.json["complete"]) == (1, True)
    assert cells and {cell.status for cell in cells} <= {"unreachable", "timeout"}
    assert any(cell.status == "unreachable" and cause in cell.detail for cell in run.cells)


def test_every_test_runs_with_no_flags_though_gid_tables_differ(guests):
    # Taking an address away leaves a hole in g1's table, before the only routable GID.
    guests.shell(1, "ip address flush dev fab0 scope global; ip address add 10.9.0.1/24 dev fab0; "
                    f"ip address add {address(1)}/24 dev fab0; "
                    "ip address delete 10.9.0.1/24 dev fab0")
    run = guests.measure(["-b", "256K", "--queue-pairs", "3", "-t", *NETWORK_TESTS],
                         environment=["NCCL_IB_TC=106"])
    assert_full_mesh(run, NETWORK_TESTS, 2)
    assert_fits_schema(run)
    assert {(cell.transport, cell.path) for cell in run.cells} == {("roce", "roce")}
    assert all("rxe0:1 to rxe0:1" in cell.detail for cell in run.cells)
    assert facts(run, "gid") == [f"::ffff:{address(guest)}" for guest in GUESTS]
    assert facts(run, "gid_index") == [1, 2]
    assert facts(run, "mtu") == [4096, 4096]
    assert facts(run, "traffic_class") == [106, 106]
    assert facts(run, "queue_pairs") == [3, 3]
    assert all("link_downed" in errors for errors in facts(run, "errors"))
    assert not any(endpoint.get("ratings") for endpoint in run.json["endpoints"])
    assert faults(run) == []


def test_a_message_above_the_ports_limit_arrives_whole(guests):
    assert "0x800000\n" in guests.shell(0, "ibv_devinfo --verbose | grep max_msg_sz")
    assert_full_mesh(guests.measure(["-t", "mesh_write", "-b", "8208K"]), ["mesh_write"], 2)


def test_a_shaped_link_is_never_overstated(guests):
    guests.wire(Fabric(rate=8))
    run = guests.measure(WRITE)
    assert_full_mesh(run, ["mesh_write"], 2)
    # A busy machine can only slow it. The benchmark holds it to 3%.
    assert all(0.2 < cell.value / payload_gbps(8) < 1.1 for cell in run.cells), run.cells


def test_unequal_ports_use_the_smaller_mtu_and_say_so(guests):
    guests.wire(Fabric(mtus=(4200, 1500)))
    run = guests.measure(WRITE)
    assert_full_mesh(run, ["mesh_write"], 2)
    assert facts(run, "mtu") == [4096, 1024]
    assert all("unequal MTU" in cell.detail for cell in run.cells)


def test_a_switch_with_a_smaller_mtu_is_named(guests):
    guests.wire(Fabric(switch_mtu=1500))
    run = guests.measure(WRITE)
    assert_broken(run, run.cells, "MTU of the switches")


def test_a_link_cut_in_mid_run_ends_the_run_with_its_cause(guests):
    tests = ["mesh_write", "mesh_read", "mesh_latency"]
    with started(guests.meshbw(["-b", "64K", "-t", *tests, *PATIENTLY, "-o", "cut"])) as launcher:
        guests.cut_when_measuring(launcher, guests.share / "cut")
        stdout, stderr = launcher.communicate(timeout=300)
    run = Run(Outcome(launcher.returncode, stdout, stderr, 0), guests.share / "cut")
    assert_broken(run, run.cells_of("mesh_latency"), "retry exceeded")


def test_an_ordinary_user_is_told_of_the_locked_memory_limit(guests):
    outcome = execute(guests.meshbw([*ROCE, "-o", "locked"], locked_kib=64), status=2)
    (message,) = outcome.messages
    assert "locked-memory limit is 64 KiB" in message and "ulimit -l unlimited" in message


def test_a_port_with_no_gid_makes_the_lesser_path_a_fault(guests):
    guests.shell(1, "ip address flush dev fab0 scope global")
    run = guests.measure(WRITE, environment=["UCX_TLS=tcp", "UCX_NET_DEVICES=ctl0"])
    assert {cell.transport for cell in run.cells} == {"ucx"}
    assert any("no routable RoCE v2 GID" in finding["message"] for finding in faults(run))


def test_with_no_device_roce_is_refused(guests):
    guests.wire(Fabric(rails=0))
    (message,) = execute(guests.meshbw([*ROCE, "-o", "none"]), status=2).messages
    assert "no RDMA device" in message


def test_ranks_of_a_host_loop_through_the_nic_when_told_to(guests):
    run = guests.measure([*WRITE, *ROCE], ranks_per_guest=2)
    assert_full_mesh(run, ["mesh_write"], 4)
    assert {(cell.src_host == cell.dst_host, cell.path) for cell in run.cells} == {
        (True, "nic-loop"), (False, "roce")}


def test_ports_are_endpoints_and_rails_need_not_meet(guests):
    guests.wire(Fabric(rails=2))
    guests.shell(1, "rdma dev set rxe0 name other0; rdma dev set rxe1 name other1")
    run = guests.measure(WRITE)
    assert facts(run, "device") == ["rxe0:1", "rxe1:1", "other0:1", "other1:1"]
    assert facts(run, "rail") == ["0", "1", "0", "1"]
    assert {cell.pair for cell in run.cells if cell.status == "ok"} == {
        (0, 2), (2, 0), (1, 3), (3, 1)}
    assert faults(run) == []


def test_a_dead_port_is_a_fault_unless_nic_leaves_it_out(guests):
    guests.wire(Fabric(rails=2))
    guests.shell(1, "ip link set fab0 down")
    run = guests.measure(WRITE)
    assert facts(run, "rail") == ["0", "1", "0", "1"]
    assert {cell.pair for cell in run.cells if cell.status == "ok"} == {(1, 3), (3, 1)}
    (finding,) = (finding for finding in faults(run) if finding["kind"] == "unreachable")
    assert 2 in finding["endpoints"] and "rxe0:1 is down" in finding["message"]

    run = guests.measure([*WRITE, "--nic", "fab1"])
    assert_full_mesh(run, ["mesh_write"], 2)
    assert facts(run, "nic") == ["rxe1:1", "rxe1:1"]


def test_topo_lists_the_kernels_ports_and_their_states(guests):
    guests.wire(Fabric(rails=2))
    guests.shell(1, "ip link set fab0 down")
    machine = json.loads(guests.shell(1, f"{MESHBW} topo --format json"))
    assert [(nic["name"], nic["down"]) for nic in machine["nics"]] == [
        ("rxe0", True), ("rxe1", False)]
    assert machine["notes"] == ["this machine has no GPU that meshbw knows"]
