"""The unchanged roce plugin on the verbs double, whose model gives the true rates and faults."""

import json

import pytest

from tests.checks import TOLERANCE, assert_fits_schema, assert_full_mesh, assert_modelled
from tests.doubles.verbs.ports import FAR_WORD_US, GBIT, payload_rate, why_no_ports
from tests.harness import MESHBW, Finding, execute, measure, on_double

pytestmark = pytest.mark.skipif(bool(why_no_ports()), reason=str(why_no_ports()))
WRITE = ["-b", "64K", "-t", "mesh_write"]
WRITE_CE = ["-b", "64K", "-t", "mesh_write_ce"]
# Three hosts, so that a fault has a side, and no NVLink between them.
THREE_GPUS = "two-racks --hosts 3 --domains 3 --gpus 1"
THREE_PORTS = "rails4 --hosts 3 --ports 1"
SIX_PORTS = "rails4 --hosts 3 --ports 2"
# A silent pair then costs little.
HASTILY = ["--timeout", "1"]


def write_on(machine, folder, *options, status=0):
    return measure([*on_double(machine), *WRITE, *options], folder, status)


def planted(fault, *ports):
    return " ".join(f"--fault {fault}:{port}" for port in ports)


def facts(run, key):
    return [entry.get(key) for entry in run.json["endpoints"]]


def assert_port_rate(cells, mtu=4096):
    assert cells
    assert [cell.value for cell in cells] == pytest.approx([payload_rate(mtu)] * len(cells),
                                                           rel=TOLERANCE)


def only_fault(run, kind, endpoint):
    assert run.faults == [Finding(kind, "endpoint", "both", (endpoint,))]
    return run.json["verdict"]["findings"][0]


# ---- GPUs ----

@pytest.fixture(scope="module")
def racks(double, tmp_path_factory):
    return measure([*on_double("two-racks --gpus 2"), *WRITE_CE],
                   tmp_path_factory.mktemp("racks") / "run")


@pytest.mark.sanitize
def test_one_matrix_has_nvlink_inside_a_domain_and_roce_between(racks):
    assert_full_mesh(racks, ["mesh_write_ce"], 8)
    assert {(cell.src // 4 == cell.dst // 4, cell.transport) for cell in racks.cells} == {
        (True, "nvlink"), (False, "roce")}
    assert_modelled("two-racks --gpus 2", [c for c in racks.cells if c.transport == "nvlink"])
    assert_port_rate([cell for cell in racks.cells if cell.transport == "roce"])
    assert_fits_schema(racks)


def test_each_gpu_uses_its_nearest_nic_and_the_cell_names_both(racks):
    nics = ["mlx5_1:1", "mlx5_0:1"] * 4
    assert facts(racks, "nic") == nics
    assert facts(racks, "nic_distance") == ["PIX"] * 8
    assert facts(racks, "gpudirect") == ["dma-buf"] * 8
    for cell in (cell for cell in racks.cells if cell.transport == "roce"):
        assert cell.detail == f"{nics[cell.src]} to {nics[cell.dst]}"
        assert cell.path == ("roce" if nics[cell.src] == nics[cell.dst] else "roce-cross")


def test_each_port_finds_its_gid_among_the_holes(racks):
    assert facts(racks, "gid_index") == [5, 5, 7, 7, 9, 9, 5, 5]
    assert facts(racks, "gid") == [f"::ffff:10.{rail}.{host}.1"
                                   for host in range(4) for rail in (1, 0)]
    assert {key: set(facts(racks, key)) for key in ("mtu", "traffic_class", "service_level")} == {
        "mtu": {4096}, "traffic_class": {0}, "service_level": {0}}


def test_the_figures_are_labelled_as_modelled(racks):
    assert "(modelled)" in racks.outcome.stdout
    assert set(facts(racks, "nic_firmware")) == {"modelled"}


def test_transport_roce_sends_every_pair_through_the_nics_by_peer_memory(double, folder):
    run = write_on("two-racks --hosts 2 --domains 1 --gpus 2 --gpudirect peer-memory", folder,
                   "--transport", "roce")
    assert_full_mesh(run, ["mesh_write"], 4)
    assert_port_rate(run.cells)
    assert facts(run, "gpudirect") == ["peer memory"] * 4


# On Grace with ConnectX-8, only a NIC's second function shares a switch with its GPU.
GRACE = "two-racks --hosts 2 --gpus 2 " + planted("port-data-direct", 0, 1, 2, 3)


def test_a_grace_gpu_is_mapped_over_pcie_for_a_nic_on_its_switch(racks):
    assert facts(racks, "gpudirect_mapping") == ["PCIe"] * 8


@pytest.mark.sanitize
def test_data_direct_chooses_the_nic_and_carries_the_data(double, folder):
    run = measure([*on_double(GRACE), *WRITE_CE], folder)
    assert_full_mesh(run, ["mesh_write_ce"], 4)
    assert facts(run, "nic") == ["mlx5_1:1", "mlx5_0:1"] * 2
    assert facts(run, "gpudirect_mapping") == ["Data Direct"] * 4
    assert facts(run, "nic_distance") == ["PIX"] * 4
    assert not any("Data Direct" in cell.detail for cell in run.cells)


def test_data_direct_is_off_where_nccls_is(double, folder):
    run = measure(["env", "NCCL_IB_DATA_DIRECT=0", *on_double(GRACE), *WRITE_CE], folder)
    assert facts(run, "gpudirect_mapping") == [None] * 4
    assert facts(run, "nic_distance") == ["NODE"] * 4


def test_data_direct_that_does_not_work_is_named(double, folder):
    run = measure([*on_double(f"{GRACE} --gpudirect peer-memory"), *WRITE_CE], folder)
    assert facts(run, "nic_distance") == ["NODE"] * 4
    assert {(cell.transport, "without Data Direct" in cell.detail) for cell in run.cells} == {
        ("nvlink", False), ("roce", True)}
    assert "Data Direct does not work" in " ".join(run.json["notes"])


def test_roce_pairs_are_measured_for_one_engine_and_stand_in_both_tests(double, folder):
    run = measure([*on_double("two-racks --hosts 2 --gpus 2"), *WRITE], folder)
    assert_full_mesh(run, ["mesh_write_ce", "mesh_write_sm"], 4)
    first = {cell.pair: cell for cell in run.cells_of("mesh_write_ce")}
    for cell in run.cells_of("mesh_write_sm"):
        assert (cell.value == first[cell.pair].value) == (cell.transport == "roce")
        assert cell.detail.endswith("measured in mesh_write_ce") == (cell.transport == "roce")


def test_without_gpudirect_cells_say_that_they_are_from_host_memory(double, folder):
    run = write_on(f"{THREE_GPUS} --gpudirect none", folder, status=1)
    assert [fault[:2] for fault in run.faults] == [("fallback", "fabric")]
    assert_full_mesh(run, ["mesh_write"], 3)
    assert all("no GPUDirect" in cell.detail and "through host memory" in cell.detail
               for cell in run.cells)
    assert "nvidia-peermem" in " ".join(run.json["notes"])


@pytest.mark.sanitize
@pytest.mark.parametrize("fault", ["gpu-no-gpudirect:1", "port-no-gpudirect:1"])
def test_a_cell_that_works_from_host_memory_blames_gpudirect(fault, double, folder):
    run = write_on(f"{THREE_GPUS} --fault {fault}", folder, status=1)
    finding = only_fault(run, "failed", 1)
    assert "it works from host memory" in finding["message"]
    assert "ACS" in finding["next"] and "swap its cable" not in finding["next"]


def test_a_cell_that_fails_from_host_memory_too_blames_the_network(double, folder):
    run = write_on(f"{THREE_GPUS} --fault port-dead:1", folder, *HASTILY, status=1)
    finding = only_fault(run, "unreachable", 1)
    assert "it fails from host memory too" in finding["message"]
    assert "NIC" in finding["next"] and "replace the device" not in finding["next"]


def test_a_down_port_is_laid_to_its_own_gpu_alone(double, folder):
    machine = "two-racks --hosts 3 --domains 3 --gpus 2 --fault port-down:3"
    run = measure([*on_double(machine), *WRITE_CE], folder, status=1)
    assert "mlx5_1:1 is down" in only_fault(run, "unreachable", 2)["message"]


def test_rails_that_never_meet_are_not_called_a_broken_network(double, folder):
    machine = "two-racks --hosts 2 --gpus 2 --rails unrouted"
    run = measure([*on_double(machine), *WRITE_CE], folder)
    across = [cell for cell in run.cells if cell.path == "roce-cross"]
    assert [(cell.status, "broken" in cell.detail) for cell in across] == [
        ("unreachable", False)] * 4


def test_a_rank_for_a_lost_gpu_idles_and_the_host_is_blamed(double, folder):
    machine = "nvl72 --hosts 2 --gpus 2 --fault missing:3"
    run = measure([*on_double(machine), *WRITE_CE], folder, status=1)
    assert_full_mesh(run, ["mesh_write_ce"], 3)
    assert [fault.kind for fault in run.faults] == ["missing"]
    assert run.json["verdict"]["hosts"]["drain"] == ["node1"]


# ---- Settings ----

@pytest.mark.parametrize("options, recorded", [
    ([], (106, 3, 5, 4)),
    ("--traffic-class 41 --service-level 5 --gid-index 3 --queue-pairs 2".split(), (41, 5, 3, 2)),
], ids=["NCCL's", "options"])
def test_settings_come_from_nccl_unless_given(options, recorded, folder):
    run = measure(["env", "NCCL_IB_TC=106", "NCCL_IB_SL=3",
                   *on_double("rails4 --hosts 2 --ports 1"), *WRITE, *options], folder)
    assert_port_rate(run.cells)
    assert tuple(facts(run, key)[0] for key in (
        "traffic_class", "service_level", "gid_index", "queue_pairs")) == recorded
    assert "traffic class {}, service level {}, GID index {}".format(*recorded) in " ".join(
        run.outcome.stdout.split())


def test_the_partition_is_nccls(folder):
    machine = on_double("rails4 --hosts 2 --ports 1 --fault port-partitioned:0")
    run = measure(["env", "NCCL_IB_PKEY=1", *machine, *WRITE], folder)
    assert_port_rate(run.cells)
    assert facts(run, "pkey_index") == [1, 1]
    outcome = execute(["env", "NCCL_IB_PKEY=0x8001", *machine, "doctor"], status=1)
    assert "NCCL_IB_PKEY is '0x8001'" in outcome.stdout


def test_a_gid_that_is_not_routed_is_named_as_the_cause(folder):
    run = write_on("rails4 --hosts 2 --ports 1", folder, "--gid-index", "0", status=1)
    assert facts(run, "gid_type") == ["link-local RoCE v1"] * 2
    assert "GID 0 is link-local RoCE v1" in run.json["verdict"]["findings"][0]["message"]


def test_a_pair_agrees_on_the_smaller_mtu_and_a_common_family(folder):
    run = write_on("rails4 --hosts 2 --ports 1 --fault port-mtu:0:512 --fault port-no-ipv4:1",
                   folder, status=None)
    assert facts(run, "mtu") == [512, 4096]
    assert all("unequal MTU" in cell.detail for cell in run.cells)
    assert_port_rate(run.cells, mtu=512)


def test_latency_is_half_a_round_trip(folder):
    machine = "rails4 --hosts 2 --ports 1 " + planted("port-far", 0, 1)
    run = measure([*on_double(machine), "-t", "mesh_latency"], folder, None)
    assert [FAR_WORD_US <= cell.value < 2 * FAR_WORD_US for cell in run.cells] == [True, True]


# ---- Ports and rails ----

@pytest.mark.sanitize
def test_every_port_is_an_endpoint_and_rails_are_classes(folder):
    run = write_on("rails4 --hosts 2 --ports 2 --ranks-per-host 1", folder)
    assert_full_mesh(run, ["mesh_write"], 4)
    assert facts(run, "device") == ["mlx5_0:1", "mlx5_1:1"] * 2
    assert {(cell.src_device == cell.dst_device, cell.path) for cell in run.cells} == {
        (True, "roce"), (False, "roce-cross")}
    assert_port_rate(run.cells)


def test_nic_leaves_out_a_dead_port(folder):
    run = write_on("rails4 --hosts 2 --ports 3 --fault port-dead:0", folder, "--nic",
                   "mlx5_1,mlx5_2:1")
    assert facts(run, "device") == ["mlx5_1:1", "mlx5_2:1"] * 2


def test_nvswitch_management_ports_are_left_out_unless_named(folder, tmp_path):
    machine = "rails4 --hosts 2 --ports 2 --ranks-per-host 1 " + planted("port-nvswitch", 0, 2)
    assert facts(write_on(machine, folder), "nic") == ["mlx5_1:1"] * 2
    named = write_on(machine, tmp_path / "named", "--nic", "mlx5_0")
    assert facts(named, "nic") == ["mlx5_0:1"] * 2


def test_an_ethernet_port_has_its_interfaces_speed(folder):
    run = write_on("rails4 --hosts 2 --ports 1 --fault port-misrated:0", folder)
    assert facts(run, "nic_gigabits") == pytest.approx([GBIT] * 2)


@pytest.mark.parametrize("fault, words",
                         [("port-half-speed", "0.05"), ("port-half-width", "lanes")])
def test_a_nic_that_came_up_degraded_is_a_fault_between_two_hosts(fault, words, folder):
    run = write_on(f"rails4 --hosts 2 --ports 1 --fault {fault}:1", folder, status=1)
    assert words in only_fault(run, "degraded", 1)["message"]


def test_a_link_that_is_narrow_on_every_host_is_judged_by_its_port_and_slot(folder):
    run = write_on("rails4 --hosts 2 --ports 1 " + planted("port-half-width", 0, 1), folder)
    assert (facts(run, "nic_slot_width"), facts(run, "nic_slot_gt_per_s")) == ([16] * 2, [32] * 2)
    assert run.json["verdict"]["findings"] == []

    def findings_with(status, **changes):
        stored = json.loads((folder / "run.json").read_text())
        for endpoint in stored["endpoints"]:
            endpoint.update(changes)
        (folder / "run.json").write_text(json.dumps(stored))
        verdict = json.loads(execute([MESHBW, "check", str(folder), "--format", "json"],
                                     status).stdout)
        assert verdict["hosts"]["drain"] == []
        return [(finding["severity"], finding["kind"], finding["scope"], finding["message"])
                for finding in verdict["findings"]]

    # Eight lanes of 32 GT/s carry the modelled port, but not a real one.
    ((*head, message),) = findings_with(1, nic_rate="400 Gb/sec")
    assert head == ["fault", "degraded", "fabric"] and "x8 at 32 GT/s" in message
    assert [found[:3] for found in findings_with(0, nic_slot_width=8)] == [
        ("note", "degraded", "fabric")]
    ((*head, message),) = findings_with(0, nic_pcie_width=16, pcie_width=8, pcie_width_max=16)
    assert head == ["note", "degraded", "fabric"] and "x8, of x16" in message


def test_doctor_finds_a_port_that_is_slower_than_its_rail():
    outcome = execute([*on_double(f"{SIX_PORTS} --fault port-half-speed:3"), "doctor"], status=1)
    assert "node1 mlx5_1:1 (0.05 of 0.1 Gb/s)" in outcome.stdout and "1 problem " in outcome.stdout


def test_rails_that_drop_each_others_packets_are_a_note(folder):
    run = write_on("rails4 --hosts 2 --ports 2 --rails isolated", folder, *HASTILY)
    assert {(cell.path, cell.status == "ok") for cell in run.cells} == {
        ("roce", True), ("roce-cross", False)}
    assert [entry["severity"] for entry in run.findings_of("unreachable")] == ["note"]


def test_few_pairs_of_unjoined_rails_are_tried(folder):
    run = write_on("rails4 --hosts 3 --ports 6 --rails unrouted --ranks-per-host 1", folder)
    across = [cell for cell in run.cells if cell.path == "roce-cross"]
    tried = [cell for cell in across if not cell.detail.startswith("not tried")]
    assert len(across) == 18 * 15 and len(tried) <= 18 * 8
    assert [entry["severity"] for entry in run.findings_of("unreachable")] == ["note"]


def test_a_down_port_is_one_fault_at_its_switch_port(tmp_path, folder):
    cabling = tmp_path / "cabling.csv"
    cabling.write_text("host,device,rail,switch,port\n" + "".join(
        f"node{host},mlx5_{rail},{rail},leaf{rail},swp{host + 10}\n"
        for host in range(3) for rail in range(2)))
    run = write_on(f"{SIX_PORTS} --fault port-down:3", folder, "--topology", str(cabling), status=1)
    (part,) = only_fault(run, "unreachable", 3)["parts"]
    assert "leaf1" in part["switch_port"] and "swp11" in part["switch_port"]
    assert "swp11" in run.outcome.stdout
    assert run.json["verdict"]["hosts"]["drain"] == ["node1"]


DOWN_RAIL = "rails4 --hosts 2 --ports 2 --ranks-per-host 1 " + planted("port-down", 1, 3)


def assert_rail_is_down(verdict, reason):
    (finding,) = verdict["findings"]
    assert (verdict["result"], finding["kind"], finding["scope"]) == (
        "fail", "unreachable", "fabric")
    assert reason in finding["message"] and "mlx5_1:1" in finding["message"]


def test_a_rail_that_is_down_everywhere_is_a_fault_only_once_it_is_listed(tmp_path, folder):
    run = write_on(DOWN_RAIL, folder)
    assert "Not judged: mlx5_1:1: down on every host" in run.outcome.stdout
    assert_fits_schema(run)
    cabling = tmp_path / "cabling.csv"
    cabling.write_text("host,device,rail\n" + "".join(
        f"node{host},mlx5_{rail},{rail}\n" for host in range(2) for rail in range(2)))
    checked = execute([MESHBW, "check", str(folder), "--topology", str(cabling),
                       "--format", "json"], status=1)
    assert_rail_is_down(json.loads(checked.stdout), "the cabling file")
    doctor = execute([*on_double(DOWN_RAIL), "doctor", "--topology", str(cabling)], status=1)
    assert "a rail is down on every host" in doctor.stdout and "1 problem " in doctor.stdout


def test_a_rail_that_nic_names_must_be_up(folder):
    run = write_on(DOWN_RAIL, folder, "--nic", "mlx5_0,mlx5_1", status=1)
    assert_rail_is_down(run.json["verdict"], "--nic names it")


def test_the_rail_of_a_gpus_own_switch_must_be_up(double, folder):
    machine = "two-racks --hosts 2 --gpus 2 " + planted("port-down", 1, 3)
    run = measure([*on_double(machine), *WRITE_CE], folder, status=1)
    assert facts(run, "nic_passed_over") == ["mlx5_1:1", None] * 2
    assert_rail_is_down(run.json["verdict"], "a GPU has no other NIC")


def test_between_two_hosts_a_down_port_is_blamed_and_not_the_link(folder):
    run = write_on("rails4 --hosts 2 --ports 1 --fault port-down:1", folder, "--transport", "roce",
                   status=1)
    assert not only_fault(run, "unreachable", 1)["ambiguous"]


def test_a_port_that_is_dead_though_up_is_one_fault(folder):
    run = write_on(f"{SIX_PORTS} --rails unrouted --fault port-dead:3", folder, *HASTILY, status=1)
    only_fault(run, "unreachable", 3)


def test_a_miscabled_port_is_one_fault(folder):
    run = write_on(f"{SIX_PORTS} --rails unrouted --fault port-miscabled:3:0", folder, status=1)
    only_fault(run, "miscabled", 3)


def test_a_slow_ports_finding_cites_its_counters(folder):
    run = write_on(f"{THREE_PORTS} --fault port-slow:1:0.5 --fault port-errors:1 "
                   "--fault port-pauses:1", folder, status=1)
    finding = only_fault(run, "slow", 1)
    assert finding["measured"] == pytest.approx(payload_rate() / 2, rel=TOLERANCE)
    endpoint = run.json["endpoints"][1]
    for group, name in [("errors", "port_rcv_errors"), ("counters", "rx_pause")]:
        assert f"{name} rose by {endpoint[group][name]['after']}" in finding["message"]


@pytest.mark.parametrize("fault, cause", [("port-no-gid:1", "no routable RoCE v2 GID"),
                                          ("memlock:1:64", "ulimit -l")])
def test_falling_back_to_tcp_is_a_fault(fault, cause, folder):
    run = write_on(f"{THREE_PORTS} --fault {fault}", folder, *HASTILY, status=1)
    assert {(1 in cell.pair, cell.path) for cell in run.cells} == {(True, "tcp"), (False, "roce")}
    assert cause in only_fault(run, "fallback", 1)["message"]


def test_one_of_several_ports_with_no_gid_is_one_fault(folder):
    run = write_on(f"{SIX_PORTS} --fault port-no-gid:1", folder, *HASTILY, status=1)
    finding = only_fault(run, "fallback", 1)
    assert "no routable RoCE v2 GID" in finding["message"]
    assert "RDMA ports" not in finding["message"]


def test_a_host_of_ports_that_falls_back_is_one_fault_and_takes_no_shared_memory(folder):
    run = write_on(f"{SIX_PORTS} --fault memlock:1:64", folder, *HASTILY, status=1)
    assert facts(run, "rdma_ports") == [2] * 6
    assert run.faults == [Finding("fallback", "host", "both", (2, 3))]
    assert "shm" not in {cell.path for cell in run.cells}


def test_doctor_gives_a_port_with_no_gid_as_one_problem():
    outcome = execute([*on_double(f"{SIX_PORTS} --fault port-no-gid:1"), "doctor"], status=1)
    assert "no routable RoCE v2 GID" in outcome.stdout and "1 problem " in outcome.stdout
