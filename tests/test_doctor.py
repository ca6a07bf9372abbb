"""meshbw doctor, and the warnings of a run, on the doubles, the shaped cluster and Soft-RoCE."""

import json
import shutil

import pytest

from tests.checks import BRIEFLY, QUICK
from tests.cluster.command import BUILD, MESHBW
from tests.cluster.network import CONTROL, FABRIC, Layout, make_cluster
from tests.harness import ALONE, DOUBLE, execute, local_ranks, measure, on_double
from tests.roce.guests import JUMBO, Fabric, boot_guests
from tests.roce.image import why_no_guests

DOCTOR = ["doctor", "--format", "json"]
RACK = "nvl72 --hosts 3 --gpus 2"
WRITE = ["-b", "64K", "-t", "mesh_write_ce"]


def doctor(command, *options):
    return result_of([*command, *DOCTOR, *options])


def result_of(command):
    outcome = execute(command, status=None)
    assert outcome.messages == []
    result = json.loads(outcome.stdout)
    assert outcome.status == {"pass": 0, "fail": 1}[result["result"]]
    assert not set(result["passed"]) & {problem["check"] for problem in result["problems"]}
    return result


def problems(result):
    return [(problem["check"], problem["severity"],
             "; ".join(place["text"] for place in problem["places"]))
            for problem in result["problems"]]


def hosts_of(result):
    return [(problem["check"], problem["hosts"]) for problem in result["problems"]]


def warnings(outcome):
    """With their continuation lines joined."""
    return [line for line in outcome.stderr.replace("\n      ", " ").splitlines()
            if line.startswith("Warning: ")]


@pytest.mark.parametrize("machine, checks", [
    (RACK, {"imex", "domains", "links"}),
    ("nvl72 --hosts 4 --gpus 1 --domains 2", {"imex", "domains", "ports", "mtu", "mpi"}),
    ("hgx8 --gpus 2 --ranks-per-host 0", {"pcie", "links"}),
    ("direct4 --ranks-per-host 1", {"pcie", "links"}),
    ("pcie4 --gpus 2", {"pcie"}),
])
def test_healthy_machines_pass(machine, checks, double):
    result = doctor(on_double(machine))
    assert problems(result) == []
    assert checks | {"devices", "busy", "throttling", "versions", "paths"} <= set(result["passed"])


@pytest.mark.parametrize("machine, problem, word", [
    (f"{RACK} --no-imex", ("imex", "spoils", "node[0-2] gpu[0-1]"), "imex-channels"),
    (f"{RACK} --fault no-channel:2", ("imex", "spoils", "node1 gpu[0-1]"), "imex-channels"),
    (f"{RACK} --fault no-daemon:4", ("imex", "spoils", "node2 gpu[0-1]"), "nvidia-imex"),
    (f"{RACK} --fault other-clique:5",
     ("domains", "spoils", "node2 gpu1 (clique 1, where 5 GPUs have 32766)"), "partition"),
    (f"{RACK} --fault unregistered:0", ("domains", "spoils", "node0 gpu0 (not registered)"),
     "fabric manager"),
    (f"{RACK} --fault lost-links:1:1 --fault lost-links:3:1",
     ("links", "spoils", "node[0-1] gpu1 (17 of 18 active)"), "reset"),
    (f"{RACK} --fault old-driver:0",
     ("versions", "spoils", "node0 (570.0-modelled, where 2 others have 580.0-modelled)"), "one"),
    (f"{RACK} --fault old-firmware:3",
     ("versions", "spoils", "node1 gpu1 (96.00.00.00.00, where 5 others have 96.00.00.00.01)"),
     "one"),
    (f"{RACK} --ranks-per-host 1 --fault missing:3", ("counts", "spoils", "node1 (1 of 2)"),
     "lspci"),
    (f"{RACK} --fault no-context:3", ("devices", "spoils", "node1 gpu1"), ""),
    ("hgx8 --gpus 2 --fault throttle:1",
     ("throttling", "spoils", "node0 gpu1 (thermal, hardware slowdown)"), "cooling"),
    ("hgx8 --gpus 2 --fault pcie-width:0:8", ("pcie", "spoils", "node0 gpu0 (x8 of x16)"),
     "reseat"),
    ("hgx8 --gpus 2 --fault slow-slot:0",
     ("pcie", "spoils", "node0 gpu0 (generation 4, where its like have 5)"), "BIOS"),
    ("hgx8 --gpus 2 --bind-gpus", ("paths", "stops", "node0"), "--gpus-per-node"),
    ("hgx8 --gpus 2 --ranks-per-host 3", ("launch", "stops", ""), "--share-devices"),
])
def test_a_planted_cause_is_the_one_problem(machine, problem, word, double):
    result = doctor(on_double(machine))
    assert problems(result) == [problem]
    assert word in result["problems"][0]["fix"]


def test_a_busy_gpu_is_not_opened_and_the_rest_is_checked(double, tmp_path):
    """An exclusive GPU that is busy would refuse to open, which would be a second problem."""
    times = tmp_path / "times.csv"
    faults = "--fault busy:1 --fault exclusive:1 --fault lost-links:1:2 --fault no-channel:4"
    result = doctor([DOUBLE, *f"{RACK} {faults}".split(), "--link-time", str(times), "--"])
    assert problems(result) == [("busy", "stops", "node0 gpu1 (process 4194305)"),
                                ("links", "spoils", "node0 gpu1 (16 of 18 active)"),
                                ("imex", "spoils", "node2 gpu[0-1]")]
    assert "busy" in result["not_checked"]["devices"]
    assert {row.split(",")[1] for row in times.read_text().split()[1:]} == {"0.000000000"}


def test_gpudirect(double):
    healthy = doctor(on_double("two-racks --gpus 1"))
    assert problems(healthy) == []
    assert {"gpudirect", "gid", "mtu", "imex"} <= set(healthy["passed"])
    result = doctor(on_double("two-racks --gpus 1 --gpudirect none"))
    assert problems(result) == [("gpudirect", "spoils", "node[0-3] gpu0")]
    assert "nvidia-peermem" in result["problems"][0]["fix"]


def test_expected_counts(double):
    machine = on_double("nvl72 --hosts 2 --gpus 1")
    assert problems(doctor(machine, "--expect", "hosts=2,devices=2,domains=1")) == []
    (problem,) = doctor(machine, "--expect", "hosts=2,domains=2")["problems"]
    assert "1 of the 2 domains" in problem["cause"]


@pytest.mark.sanitize
def test_the_text_has_what_passed_and_what_was_not_checked_and_no_folder_is_made(tmp_path):
    outcome = execute([*local_ranks(2), "doctor"], cwd=tmp_path)
    passed, rest = outcome.stdout.split("Not checked:\n")
    assert "  paths: " in passed and "  links: no device reports NVLinks" in rest
    assert outcome.stdout.splitlines()[-1].startswith("Result: pass")
    assert (outcome.stderr, list(tmp_path.iterdir())) == ("", [])


@pytest.mark.sanitize
@pytest.mark.parametrize("options, word", [
    ("--format html", "text or json"), ("-t mesh_write", "not an option of doctor"),
    ("--transport none", "no transport 'none'"), ("--nic none0", "none0"),
    ("--expect racks=2", "racks"), ("extra", "extra"),
])
def test_bad_usage(options, word):
    outcome = execute([*ALONE, "doctor", *options.split()], status=2)
    (message,) = outcome.messages
    assert word in message and outcome.stdout == ""


def test_a_transport_that_cannot_work_stops_a_run(double):
    result = doctor(local_ranks(2), "--transport", "nvlink")
    assert [problem[:2] for problem in problems(result)] == [("paths", "stops")]


# ---- The shaped cluster ----

@pytest.fixture
def cluster(namespaces):
    with make_cluster(Layout(hosts=3)) as made:
        yield made


def test_a_healthy_cluster_passes_and_its_run_says_nothing(cluster, folder):
    result = doctor(cluster.mpirun(ALONE), "--nic", FABRIC)
    assert problems(result) == []
    assert {"ports", "mtu", "mpi"} <= set(result["passed"])
    run = measure(cluster.mpirun([*ALONE, "--nic", FABRIC, *QUICK]), folder)
    assert warnings(run.outcome) == []
    assert [note for note in run.json["notes"] if "Fix: " in note] == []


def test_a_port_that_is_down_and_an_unequal_mtu(cluster):
    cluster.change(f"ip link set f0 down; ip -n n1 link set {FABRIC} mtu 1400")
    assert problems(doctor(cluster.mpirun(ALONE), "--nic", FABRIC)) == [
        ("ports", "spoils", f"n0 {FABRIC}"),
        ("mtu", "spoils", f"n1 {FABRIC} (1400, where 2 others have 1500)")]


def test_a_host_that_lacks_the_named_nic(cluster):
    cluster.change(f"ip -n n2 link delete {FABRIC}")
    result = doctor(cluster.mpirun(ALONE), "--nic", FABRIC)
    assert problems(result) == [("ports", "stops", f"n2 (it has lo,{CONTROL})")]
    assert result["passed"] == {}


def test_mpi_on_the_fabric_under_test(cluster):
    assert problems(doctor(cluster.mpirun(ALONE), "--nic", CONTROL)) == [
        ("mpi", "spoils", f"n[0-2] {CONTROL}")]
    assert problems(doctor(cluster.mpirun(ALONE))) == [("mpi", "note", f"n[0-2] {CONTROL}")]


def test_hosts_with_another_meshbw_are_named(cluster, tmp_path, folder):
    version = execute([*ALONE, "--version"]).stdout.split()[1]
    program = shutil.copytree(MESHBW.parents[1], tmp_path / "other") / "bin/meshbw"
    shutil.copy(BUILD / "tests/unit/bench/meshbw-other", program)
    mixed = cluster.mpirun(
        ["sh", "-c", f'[ "$(hostname)" = n0 ] && exec {program} "$@"; exec {MESHBW} "$@"', "sh"])
    place = f"n0 (0.0-other, where 2 others have {version})"
    assert problems(doctor(mixed)) == [("versions", "stops", place)]
    (message,) = measure(mixed, folder, status=2).outcome.messages
    assert place in message


# ---- Soft-RoCE ----

@pytest.fixture(scope="module")
def guests(tmp_path_factory):
    if reason := why_no_guests():
        pytest.skip(reason)
    with boot_guests(tmp_path_factory.mktemp("guests")) as booted:
        yield booted


def test_healthy_roce_passes_for_root_under_any_memory_limit(guests):
    guests.wire(Fabric(rails=2))
    result = result_of(guests.meshbw(DOCTOR, environment=["prlimit", "--memlock=65536"]))
    assert problems(result) == []
    assert {"ports", "mtu", "gid", "memlock", "mpi", "paths"} <= set(result["passed"])


def test_a_down_port_and_an_unequal_mtu_on_roce(guests):
    guests.wire(Fabric(rails=2, mtus=(JUMBO, 1500)))
    guests.shell(0, "ip link set fab1 down")
    result = result_of(guests.meshbw(DOCTOR))
    assert hosts_of(result) == [("ports", "g0"), ("mtu", "g1")]
    assert problems(result)[1][2] == "g1 rxe0:1 (1024, where 1 other has 4096)"


def test_ports_with_no_routable_gid(guests):
    guests.wire(Fabric(rails=2))
    guests.shell(1, "for link in fab0 fab1; do ip address flush dev $link scope global; done")
    assert hosts_of(result_of(guests.meshbw([*DOCTOR, "--transport", "roce"]))) == [("gid", "g1")]


@pytest.mark.parametrize("kib, place", [(64, "g[0-1]"), (8192, "g[0-1] (8192 KiB)")])
def test_a_low_limit_on_locked_memory(guests, kib, place):
    guests.wire(Fabric())
    result = result_of(guests.meshbw([*DOCTOR, "--transport", "roce"], locked_kib=kib))
    assert problems(result) == [("memlock", "stops", place)]
    assert "ulimit -l" in result["problems"][0]["fix"]


def test_mpi_on_the_roce_fabric(guests):
    guests.wire(Fabric())
    over_tcp = ["OMPI_MCA_btl_tcp_if_include=fab0"]
    result = result_of(guests.meshbw([*DOCTOR, "--nic", "rxe0"], environment=over_tcp))
    assert problems(result) == [("mpi", "spoils", "g[0-1] fab0")]


# ---- A run ----

def test_a_run_warns_once_and_notes_what_nothing_else_says(double, folder):
    faults = "--fault old-driver:0 --fault no-channel:1 --fault lost-links:2:1"
    run = measure([*on_double(f"nvl72 --hosts 3 --gpus 1 {faults}"), *WRITE, *BRIEFLY], folder, 1)
    for word, note_count in (("different drivers: node0", 1), ("IMEX", 1), ("NVLinks are", 0)):
        assert sum(word in line for line in warnings(run.outcome)) == 1
        assert sum(word in note for note in run.json["notes"]) == note_count
    assert len(warnings(run.outcome)) == 3


def test_a_healthy_run_on_gpus_says_nothing(double, folder):
    run = measure([*on_double(RACK), *WRITE], folder)
    assert (warnings(run.outcome), run.json["notes"]) == ([], [])
