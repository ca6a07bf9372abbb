"""What the hardware says of itself, from the double's NVML and this machine's sysfs to run.json."""

import csv

import pytest

from tests.checks import QUICK, assert_fits_schema, assert_refused
from tests.cluster.command import MESHBW
from tests.doubles.models import FLIPPED_OFFSET, MISPLACED_OFFSET, MODELS
from tests.harness import DOUBLE, Run, execute, local_ranks, measure, on_double

WRITE = ["-b", "64K", "-t", "mesh_write_ce"]
NO_PEERS = ["-b", "64K", "-t", "host_to_device_ce"]


def run_on(machine, folder, *arguments):
    """The verdict is not at issue here, so the run may pass or fail."""
    outcome = execute([*on_double(machine), *(arguments or WRITE), "-o", str(folder)], status=None)
    assert outcome.status in (0, 1), outcome.stderr
    return Run(outcome, folder)


def column(run, key):
    return [endpoint.get(key) for endpoint in run.json["endpoints"]]


def ratings(endpoint):
    return {(rating["path"], rating["engine"]): rating for rating in endpoint["ratings"]}


def risen(endpoint, group):
    return {name for name, count in endpoint[group].items() if count["after"] > count["before"]}


def test_a_healthy_gpu_is_described(double, folder):
    run = measure([*on_double("hgx8 --gpus 2"), *WRITE], folder)
    assert_fits_schema(run)
    gpu = run.json["endpoints"][1]
    wanted = {"serial": "1650000000001", "firmware": "96.00.00.00.01", "ecc": "on", "links": 18,
              "links_active": 18, "link_gb_per_s": 26.562, "pcie_generation": 5,
              "pcie_generation_now": 1, "pcie_width": 16, "pcie_width_max": 16, "sm_mhz": 345,
              "sm_mhz_max": 1980, "memory_mhz_max": 2619, "power_limit_watts": 700}
    assert {key: repr(gpu[key]) for key in wanted} == {
        key: repr(value) for key, value in wanted.items()}
    assert not {"throttling", "busy", "domain", "fabric"} & set(gpu)
    assert gpu["afterwards"] == {"sm_mhz": 1980}
    assert gpu["errors"]["nvlink_replays"] == {"before": 0, "after": 0}
    assert gpu["counters"]["pcie_replays"] == {"before": 0, "after": 0}
    assert ratings(gpu)["nvlink", "ce"]["basis"] == "18 NVLinks of 26.562 GB/s"


@pytest.mark.parametrize("name", MODELS)
def test_each_model_lies_within_its_ratings_and_not_at_half_rate(name, double, folder):
    model = MODELS[name]
    given = ratings(run_on(f"{name} --hosts 1 --gpus 2", folder).json["endpoints"][0])
    paths = {"host": [model.host_to_device, model.device_to_host], "local": [model.local],
             "nvlink" if model.nvlinks else "pcie": [model.read, model.write]}
    for path, routes in paths.items():
        for engine, rates in zip(("ce", "sm"), zip(*routes)):
            rating = given.get((path, engine)) or given[path, ""]
            assert rating["floor"] < min(rates) <= max(rates) < rating["limit"]
            assert rating["floor"] == 0 if path == "pcie" else rating["floor"] > max(rates) / 2
    assert given["local", ""]["limit"] > max(model.cached)


def test_faults_show_on_their_own_gpu(double, folder):
    run = run_on("hgx8 --gpus 4 --fault lost-links:0:2 --fault pcie-width:1:8 --fault throttle:2",
                 folder)
    assert column(run, "links_active") == [16, 18, 18, 18]
    assert column(run, "pcie_width") == [16, 8, 16, 16]
    assert column(run, "throttling") == [None, None, "thermal, hardware slowdown", None]
    assert ratings(run.json["endpoints"][0])["nvlink", "sm"]["limit"] == pytest.approx(16 * 26.562)
    rates = {cell.pair: cell.value for cell in run.cells}
    assert [rates[0, 1], rates[1, 0]] == pytest.approx([rates[2, 3] * 16 / 18] * 2, rel=0.015)


@pytest.mark.parametrize("model, name", [("direct4", "nvlink_replays"), ("hgx8", "nvlink_replays"),
                                         ("nvl72", "nvlink_receive_errors")])
def test_link_errors_are_counted_on_each_generation(model, name, double, folder):
    run = run_on(f"{model} --hosts 1 --gpus 2 --fault link-errors:1", folder)
    assert [risen(gpu, "errors") for gpu in run.json["endpoints"]] == [set(), {name}]


def test_domains_and_a_host_link_that_is_not_pcie(double, folder):
    run = run_on("nvl72 --hosts 4 --gpus 1 --domains 2 --fault unregistered:3", folder, *NO_PEERS)
    first, second, third, fourth = column(run, "domain")
    assert first == second != third and third and not fourth
    assert column(run, "fabric") == [None, None, None, "not registered"]
    assert column(run, "links_active") == [18] * 4  # some of them asleep
    assert column(run, "pcie_width") == [None] * 4
    assert "C2C" in ratings(run.json["endpoints"][0])["host", "ce"]["basis"]


def test_busy_gpus_are_refused_and_not_loaded(double, tmp_path):
    times = tmp_path / "times.csv"
    (tmp_path / "runs").mkdir()
    machine = f"hgx8 --gpus 3 --link-time {times} --fault busy:0 --fault busy:2"
    assert_refused([*on_double(f"{machine} --fault hidden-users:2"), *WRITE], tmp_path / "runs/run",
                   "node0 gpu0 (process 4194305), node0 gpu2 (100% load", "--force")
    with times.open() as table:
        assert {float(row["other_seconds"]) for row in csv.DictReader(table)} == {0}


def test_a_dry_run_on_many_busy_gpus_is_refused_in_one_line(double, folder):
    faults = " ".join(f"--fault busy:{gpu}" for gpu in range(8))
    assert_refused([*on_double(f"hgx8 --ranks-per-host 0 {faults}"), "--dry-run"], folder,
                   "node0 gpu4 (process 4194305) and 3 more; ", "--force")


def test_a_job_that_is_ending_is_waited_for(double, folder):
    run = measure([*on_double("hgx8 --gpus 2 --fault busy:1:0.5"), *WRITE], folder)
    assert column(run, "busy") == [None, None]
    assert all(column(run, "serial"))


def test_force_measures_a_busy_gpu_and_says_so(double, folder):
    run = run_on("hgx8 --gpus 2 --fault busy:1", folder, *WRITE, "--force")
    assert column(run, "busy") == [None, "process 4194305"]
    assert [note for note in run.json["notes"] if "another job was using node0 gpu1" in note]
    assert all(column(run, "serial"))


def test_force_cannot_take_an_exclusive_gpu(double, folder):
    assert_refused([*on_double("hgx8 --gpus 2 --fault busy:1 --fault exclusive:1"), *WRITE,
                    "--force"], folder, "gpu1", "exclusive")


def test_another_meshbw_is_another_job(double, tmp_path):
    script = """
        "$0" -b 64K -t mesh_write_ce --duration 60s -o "$1/first" >/dev/null 2>&1 &
        trap 'kill $!; wait' EXIT
        until [ -e "$1/first/run.json" ]; do kill -0 $! || exit; sleep 0.05; done
        "$0" -o "$1/second"
    """
    outcome = execute([DOUBLE, "hgx8", "--gpus", "2", "--exec", "sh", "-c", script, str(MESHBW),
                       str(tmp_path)], status=2)
    assert "another job is using node0 gpu0 (process " in outcome.stderr


@pytest.mark.parametrize("fault, before, after", [("lost:1", "lost", None),
                                                  ("lost:1:5", None, "lost")])
def test_a_lost_gpu_stays_an_endpoint_and_hides_no_other(fault, before, after, double, folder):
    run = run_on(f"hgx8 --gpus 3 --fault {fault}", folder)
    assert run.outcome.status == 1
    assert column(run, "device") == ["gpu0", "gpu1", "gpu2"]
    assert [cell.status for cell in run.cells if 1 not in cell.pair] == ["ok", "ok"]
    lost = run.json["endpoints"][1]
    assert (lost.get("state"), lost.get("afterwards", {}).get("state")) == (before, after)
    assert run.json["endpoints"][2]["errors"]["nvlink_replays"] == {"before": 0, "after": 0}


@pytest.mark.parametrize("visible, fault, devices", [
    ("0,1", "lost:3", ["gpu0", "gpu1"]),
    ("0,1,2,3", "lost:3", ["gpu0", "gpu1", "gpu2", "gpu3"]),
    ("0,1,2,3", "missing:3", ["gpu0", "gpu1", "gpu2"]),
])
def test_a_lost_gpu_counts_only_if_the_job_lacks_one(visible, fault, devices, double, folder,
                                                     monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert column(run_on(f"hgx8 --gpus 4 --ranks-per-host 0 --fault {fault}", folder),
                  "device") == devices


def test_a_host_whose_only_gpu_is_lost_says_so(double, folder):
    run = run_on("nvl72 --hosts 2 --gpus 1 --fault lost:1", folder, *QUICK)
    assert "gpu0 has fallen off the bus" in run.json["endpoints"][1]["device_error"]


def test_planted_damage_lands_where_the_double_says(double, folder):
    run = run_on("hgx8 --gpus 3 --fault corrupt:0:1 --fault misplace:1:2 --fault wrong-peer:2:0",
                 folder, "-b", "64K", "-t", "mesh_write")
    assert sorted((cell.pair, int(cell.detail.split("offset ")[1].split(";")[0]))
                  for cell in run.cells if cell.status != "ok") == sorted(
        2 * [((0, 1), FLIPPED_OFFSET), ((1, 2), MISPLACED_OFFSET), ((2, 0), 0)])


def test_loopback_is_named_and_has_no_rating(folder):
    run = measure([*local_ranks(2), "--transport", "ucx", "--nic", "lo", *QUICK], folder)
    assert column(run, "nic") == ["lo", "lo"]
    assert column(run, "rdma_ports") == [0, 0]
    assert column(run, "ratings") == [None, None]
    assert run.json["endpoints"][0]["errors"]["nic_crc_errors"] == {"before": 0, "after": 0}
