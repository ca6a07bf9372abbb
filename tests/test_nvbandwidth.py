"""meshbw as nvbandwidth, on the CUDA double: its layout, its cells, and what reads them."""

import csv
import json
import re

import pytest

from tests.checks import assert_fits_schema
from tests.cluster.command import MESHBW, ROOT
from tests.harness import ALONE, DOUBLE, Run, execute, measure, on_double
from tests.nvbandwidth import readers
from tests.nvbandwidth.expected import (FROM_V1, LATER_MULTINODE, LATER_SINGLE_NODE, MULTINODE,
                                        SINGLE_NODE, Expected)

SAMPLES = ROOT.parent / "shared/samples/nvbandwidth"
SIZE = 256 << 10
ONE_PROCESS = "hgx8 --ranks-per-host 0"
THREE_GPUS = f"{ONE_PROCESS} --gpus 3"
TWO_TRAYS = "nvl72 --hosts 2 --gpus 2"
FOUR_GPUS = {("node0", 0), ("node0", 1), ("node1", 0), ("node1", 1)}
READ, RANKS_READ = "device_to_device_memcpy_read_ce", "multinode_device_to_device_memcpy_read_ce"
NO_KERNEL = {"device_to_device_latency_counted", "multinode_multicast_fabric_put_tma",
             "device_local_read_tma"}
# Percent: a third of the step between two links of 8 GPUs.
CLOSE = 0.05


def nvbandwidth(machine, arguments, status=0):
    return execute([*on_double(machine), "nvbandwidth", "-b", f"{SIZE}B", *arguments.split()],
                   status).stdout


def sample(name):
    if not SAMPLES.is_dir():
        pytest.skip("the public samples are not beside the checkout")
    return (SAMPLES / name).read_text()


def skeleton(text):
    """From the first test on, with each figure blanked in its place."""
    body = re.sub(r"^(SUM \S+) .*", r"\1", text[text.index("Running"):], flags=re.MULTILINE)
    return re.sub(r" *\d+\.\d\d\b", lambda figure: "#" * len(figure[0]), body)


@pytest.fixture(scope="module")
def hgx8(double):
    return nvbandwidth(f"{ONE_PROCESS} --distinct", "")


@pytest.fixture(scope="module")
def trays(double):
    return nvbandwidth("nvl72 --hosts 3 --gpus 2 --distinct", "-p multinode")


@pytest.fixture(scope="module")
def broken_trays(double, tmp_path_factory):
    """Whatever leaves GPU 2 arrives wrong."""
    machine = TWO_TRAYS + "".join(f" --fault corrupt:2:{dst}" for dst in (0, 1, 3))
    return measure([*on_double(machine), "nvbandwidth", "-b", "1", "-t", RANKS_READ, "43", "0"],
                   tmp_path_factory.mktemp("broken") / "run", status=1)


def test_list_has_the_indices_of_v0_8_and_needs_no_gpu():
    outcome = execute([*ALONE, "nvbandwidth", "--list"])
    assert outcome.stderr == ""
    assert "\n\nIndex, Name:\n\tDescription\n=======================\n0, host_" in outcome.stdout
    assert readers.superbench_list(outcome.stdout) == list(enumerate(
        SINGLE_NODE + MULTINODE + LATER_SINGLE_NODE + LATER_MULTINODE + FROM_V1))
    assert set(re.findall(r"(\w+):\n\tAlways waived", outcome.stdout)) == NO_KERNEL


def test_a_link_of_that_name_is_the_command(double, tmp_path):
    (tmp_path / "nvbandwidth").symlink_to(MESHBW)
    outcome = execute([DOUBLE, "hgx8", "--gpus", "1", "--exec", "./nvbandwidth", "-b1", "-t0"],
                      cwd=tmp_path)
    assert list(readers.matrices(outcome.stdout)) == ["host_to_device_memcpy_ce"]
    assert [path.name for path in tmp_path.iterdir()] == ["nvbandwidth"]


@pytest.mark.parametrize("output, names, expected", [
    ("hgx8", SINGLE_NODE + LATER_SINGLE_NODE + FROM_V1, Expected("hgx8", 1, 8, SIZE)),
    ("trays", MULTINODE + LATER_MULTINODE, Expected("nvl72", 3, 2, SIZE))], ids=["hgx8", "trays"])
def test_each_value_is_where_nvbandwidth_would_put_it(output, names, expected, request):
    text = request.getfixturevalue(output)
    printed = readers.matrices(text)
    assert list(printed) == [name for name in names if name not in NO_KERNEL]
    errors = {name: expected.worst_error(name, printed[name]) for name in printed}
    assert {name: error for name, error in errors.items() if error > CLOSE} == {}
    assert set(re.findall(r"^Waived (\w+): \w", text, re.MULTILINE)) == NO_KERNEL & set(names)
    sums = [float(line.split()[2]) for line in text.splitlines() if line.startswith("SUM")]
    assert sums == pytest.approx([sum(value or 0 for row in rows for value in row)
                                  for squares in printed.values() for rows in squares], abs=0.3)


def test_one_gpu_has_the_layout_and_the_waivers_of_a_real_log(double):
    real = sample("v0.8-1gpu-full-with-waived.txt")
    text = nvbandwidth(f"{ONE_PROCESS} --gpus 1", "-t " + " ".join(map(str, range(35))))
    assert skeleton(text) == skeleton(real[:real.index("NOTE: The reported")])
    assert re.fullmatch(
        r"nvbandwidth Version: v0\.8\nBuilt from Git version: .+\n\nNOTE: .+\n"
        r"CUDA Runtime Version: (\d{5})\nCUDA Driver Version: \1\nDriver Version: \S+\n\n"
        r"node0\nDevice 0: H100 \(modelled\) \(00000000:18:00\)\n\n", text[:text.index("Running")])


def test_a_square_has_the_layout_of_a_real_log(hgx8):
    real = skeleton(sample("v0.10-h100x8-five-runs.txt"))
    assert real[:real.index("NOTE")] in skeleton(hgx8)


def test_json_has_the_layout_of_a_real_file(double):
    def lines(text):
        kept = text[text.index('"git_version"'):].expandtabs().strip().splitlines()[1:]
        return [re.sub(r"\d+\.?\d*", "0", line.rstrip()) for line in kept if "warning" not in line]

    text = nvbandwidth(TWO_TRAYS, f"-j -t {RANKS_READ}")
    real = sample("suspect-v0.8-multinode-gb200-3232GBps-passed.json")
    assert lines(text.replace('"v0.8",', '"v0.8"')) == lines(real)
    assert readers.dcgm_report(text)["GPU Device list"][2] == (
        "0: GB200 (modelled) (00000000:18:00): (node1)")


def test_bisection_has_its_labels(trays):
    assert re.search(r"simultaneous write CE BW\n {13}0\n0->3 +\S+\n1->4 +\S+\n2->5 +\S+\n3->0 ",
                     trays)


def test_superbench_finds_its_baseline_keys(hgx8):
    read = readers.superbench(hgx8)
    assert not read.unknown | read.failed
    assert read.waived == {"device_to_device_latency_counted", "device_local_read_tma"}
    expected = Expected("hgx8", 1, 8, SIZE).rates
    assert read.metrics["host_to_device_memcpy_ce_cpu0_gpu1_bw"] == pytest.approx(
        expected["host_to_device", "ce", 1, 1], abs=0.01)
    assert read.metrics[f"{READ}_gpu2_gpu5_bw"] == pytest.approx(
        expected["read", "ce", 5, 2], abs=0.03)
    assert {"host_device_latency_sm_cpu0_gpu7_lat", "all_to_one_write_sm_gpu0_gpu3_bw",
            "device_to_device_bidirectional_memcpy_read_ce_sum_bw"} <= read.metrics.keys()


def test_dcgm_and_kubernetes_pass_a_healthy_cluster(trays):
    diagnosis = readers.dcgm_multinode(trays)
    assert (diagnosis.result, len(diagnosis.gpus)) == ("pass", 6)
    assert readers.kubernetes_passes(trays)


def test_azure_reads_nothing_but_figures_and_fails_a_broken_link(double):
    arguments = f"-t host_to_device_memcpy_ce device_to_host_memcpy_ce {READ} -i 10"
    assert readers.azure_complaints(nvbandwidth(THREE_GPUS, arguments), 30) == []
    broken = nvbandwidth(f"{THREE_GPUS} --fault error:0:2", arguments, status=1)
    assert readers.azure_complaints(broken, 30) == ["0.00"]
    assert readers.matrices(broken)[READ][0][2][0] == 0
    assert readers.superbench(broken).failed == {READ}


def test_dcgm_reads_json_and_fails_a_broken_link(double):
    arguments = "-j -v -t 0 -t device_to_device_bidirectional_memcpy_write_ce -t 35"
    text = nvbandwidth(f"{THREE_GPUS} --distinct", arguments)
    assert readers.dcgm_passes(text)
    host, both_ways, waived = readers.dcgm_report(text)["testcases"]
    stacked = [both_ways["figures"][row:row + 3] for row in (0, 3, 6)]
    assert Expected("hgx8", 1, 3, SIZE).worst_error(both_ways["name"], stacked) < CLOSE
    assert [host["min"], host["max"], host["sum"]] == pytest.approx(
        [total(host["figures"][0]) for total in (min, max, sum)], rel=1e-5)
    assert waived == {"name": RANKS_READ, "status": "Waived", "figures": [[None]]}
    broken = nvbandwidth(f"{THREE_GPUS} --fault corrupt:1:0", arguments, status=1)
    assert not readers.dcgm_passes(broken)


@pytest.mark.sanitize
def test_a_failed_cell_stops_nothing_and_dcgm_blames_its_gpu(broken_trays):
    text = broken_trays.outcome.stdout
    assert readers.dcgm_multinode(text) == ("fail", FOUR_GPUS, {("node1", 0)})
    assert not readers.kubernetes_passes(text)
    (square,), ((totals,),), (host,) = readers.matrices(text).values()
    assert [[value == 0 for value in row] for row in square] == [
        [column == 2 != row for column in range(4)] for row in range(4)]
    assert [total == 0 for total in totals] == [True, True, False, True]
    assert len(host[0]) == 2 and "SUM host_to_device_memcpy_ce" in text


def test_output_keeps_a_run_with_its_verdict(broken_trays):
    assert_fits_schema(broken_trays)
    assert [(fault.kind, fault.endpoints) for fault in broken_trays.faults] == [("corrupt", (2,))]
    single_node = Run(broken_trays.outcome, broken_trays.folder / "single-node")
    assert {(cell.test, cell.bytes) for cell in single_node.cells} == {
        ("host_to_device_ce", 1 << 20)}


def test_ranks_that_nvlink_does_not_join_fail(double):
    text = nvbandwidth(f"{TWO_TRAYS} --no-imex", f"-t {RANKS_READ}", status=1)
    assert readers.dcgm_multinode(text).result == "fail" and "IMEX" in text
    text = nvbandwidth("hgx8 --hosts 2 --gpus 1", f"-t {RANKS_READ}", status=1)
    assert readers.dcgm_multinode(text).result == "fail" and "NVLink domain" in text


def test_a_gpu_that_does_not_open_is_no_reason_to_waive(double):
    text = nvbandwidth(f"{ONE_PROCESS} --gpus 2 --fault no-context:1", f"-t {READ} 0", status=1)
    assert readers.superbench(text).failed == {READ, "host_to_device_memcpy_ce"}
    assert [bool(value) for value in readers.matrices(text)["host_to_device_memcpy_ce"][0][0]] == [
        True, False]


def test_a_gpu_in_use_is_measured_with_a_warning(double):
    outcome = execute([*on_double(f"{ONE_PROCESS} --gpus 1 --fault busy:0"), "nvbandwidth", "-b1",
                       "-t0"])
    assert "SUM" in outcome.stdout and "another job was using node0 gpu0" in outcome.messages[0]


def test_what_the_gpus_lack_is_waived_and_never_running(double):
    text = nvbandwidth("pcie4 --gpus 2", "-t multinode_device_to_device_broadcast_one_to_all_sm "
                       "multinode_device_to_device_memcpy_read_tma")
    assert readers.dcgm_multinode(text).result == "skip"
    assert re.search(r"\nWaived: \nWaived \w+_read_tma: .+\n$", text)


@pytest.mark.parametrize("split", ["--no-imex", "--domains 2"])
def test_a_broadcast_that_cannot_reach_every_rank_fails(split, double):
    text = nvbandwidth(f"{TWO_TRAYS} {split}", "-t 45 46", status=1)
    assert "SUM" not in text and text.count("multicast does not reach every rank") == 2


def test_an_odd_number_of_ranks_has_a_bisection(double):
    name = "multinode_bisect_write_ce"
    text = nvbandwidth("nvl72 --hosts 3 --gpus 1 --distinct", f"-t {name}")
    assert Expected("nvl72", 3, 1, SIZE).worst_error(name, readers.matrices(text)[name]) < CLOSE


def test_an_unknown_test_fails_and_the_others_run(double):
    text = nvbandwidth(f"{ONE_PROCESS} --gpus 1", "-t nonesuch 0 68", status=2)
    read = readers.superbench(text)
    assert read.unknown == {"nonesuch"} and "host_to_device_memcpy_ce_sum_bw" in read.metrics
    assert text.endswith("ERROR: Testcase index 68 out of bound!\n")
    assert not readers.dcgm_passes(nvbandwidth(f"{ONE_PROCESS} --gpus 1", "-j -t nonesuch", 2))


def test_a_rank_stands_for_one_gpu(double):
    text = nvbandwidth("nvl72 --hosts 2 --ranks-per-host 2 --distinct", f"-t {RANKS_READ}")
    assert readers.dcgm_multinode(text) == ("pass", FOUR_GPUS, set())
    rates = Expected("nvl72", 2, 4, SIZE).rates
    assert readers.matrices(text)[RANKS_READ][0][2] == pytest.approx(
        [rates.get(("read", "ce", src, 4)) for src in (0, 1, 4, 5)], abs=0.03)


def test_columns_follow_cuda_visible_devices(double):
    text = execute([DOUBLE, "hgx8", "--distinct", "--exec", "env", "CUDA_VISIBLE_DEVICES=5,2",
                    str(MESHBW), "nvbandwidth", "-b", "1", "-t", "0"]).stdout
    rates = Expected("hgx8", 1, 8, 1 << 20).rates
    assert readers.matrices(text)["host_to_device_memcpy_ce"][0][0] == pytest.approx(
        [rates["host_to_device", "ce", gpu, gpu] for gpu in (5, 2)], abs=0.01)


def test_a_sample_of_pairs_includes_every_gpu(double, folder):
    text = nvbandwidth("nvl72 --hosts 3 --gpus 2", f"--targetNumPairs 3 -t 35 -o {folder}")
    cells = [(row, column) for row, values in enumerate(readers.matrices(text)[RANKS_READ][0])
             for column, value in enumerate(values) if value]
    assert len(cells) == 3 and {gpu for cell in cells for gpu in cell} == set(range(6))
    assert len((folder / "cells.csv").read_text().splitlines()) == 1 + 2 * 3


def test_pair_chooses_gpus_by_uuid(double, folder):
    trays = "nvl72 --hosts 2 --gpus 3 --distinct --ranks-per-host"
    run = measure([*on_double(f"{trays} 1"), "-b", "64K", "-t", "local_copy_ce"], folder, None)
    uuids = [endpoint["uuid"] for endpoint in run.json["endpoints"]]
    rates = Expected("nvl72", 2, 3, SIZE).rates
    text = nvbandwidth(f"{trays} 1", f"--pair {uuids[2]} {uuids[4]} --testcase {RANKS_READ}")
    assert readers.dcgm_multinode(text) == ("pass", {("node0", 2), ("node1", 1)}, set())
    assert readers.matrices(text)[RANKS_READ][0][0] == pytest.approx(
        [None, rates["read", "ce", 4, 2]], abs=0.03)
    text = nvbandwidth(f"{trays} 0", f"--pair {uuids[2][4:].upper()} {uuids[0]} -t {READ}")
    assert [[bool(value) for value in row] for row in readers.matrices(text)[READ][0]] == [
        [False, False, True], [False] * 3, [True, False, False]]


def test_samples_and_loops_set_how_much_is_timed(double, tmp_path):
    times = tmp_path / "times.csv"
    text = nvbandwidth(f"{ONE_PROCESS} --gpus 1 --distinct --link-time {times}",
                       "-t 0 -i 5 --loopCount 2000 -m -s -d --perfFormatter")
    rate = Expected("hgx8", 1, 1, SIZE).rates["host_to_device", "ce", 0, 0]
    (row,) = csv.DictReader(times.read_text().splitlines())
    assert 10000 <= float(row["transfer_seconds"]) * rate * 1e9 / SIZE < 11000
    assert f"\n&&&& PERF host_to_device_memcpy_ce {rate:.2f} +GB/s\n" in text


def test_plain_meshbw_takes_those_flags_and_like_repeats_them(double, tmp_path):
    rate = Expected("hgx8", 1, 1, SIZE).rates["host_to_device", "ce", 0, 0]
    flags = f"-t host_to_device_memcpy_ce -b {SIZE}B --testSamples 5 --loopCount 2000 -m -s"
    for name, arguments in ("first", flags), ("again", f"--like {tmp_path}/first"):
        times = tmp_path / f"{name}.csv"
        machine = on_double(f"{ONE_PROCESS} --gpus 1 --distinct --link-time {times}")
        run = measure([*machine, *arguments.split()], tmp_path / name)
        (row,) = csv.DictReader(times.read_text().splitlines())
        assert 10000 <= float(row["transfer_seconds"]) * rate * 1e9 / SIZE < 11000
        assert run.json["options"]["mean"]


LONG_CELLS = "-b 256B --loops 1000 -i".split()


def test_many_samples_may_outlast_the_deadline(double, folder):
    run = measure([*on_double(f"{ONE_PROCESS} --gpus 1"), *LONG_CELLS, "15000",
                   "-t", "host_to_device_ce"], folder)
    assert [cell.status for cell in run.cells] == ["ok"]


@pytest.mark.parametrize("faults, flags", [
    ("--fault flap:0:1:0.3:9999 --fault flap:1:0:0.3:9999", ""), ("", "--timeout 1")],
    ids=["a dead link", "the user's timeout"])
def test_many_samples_do_not_outlast(faults, flags, double, folder):
    run = measure([*on_double(f"{ONE_PROCESS} --gpus 2 {faults}"), *LONG_CELLS, "1000000",
                   "-t", "mesh_write_ce", *flags.split()], folder, 1)
    assert [cell.status for cell in run.cells] == ["timeout", "timeout"]


def test_host_copies_use_no_logical_endpoint(double):
    text = nvbandwidth(f"{ONE_PROCESS} --gpus 1", "--force-le-variant -t host_to_device_memcpy_tma")
    assert list(readers.matrices(text)) == ["host_to_device_memcpy_tma"]


def test_perf_format(double):
    text = nvbandwidth(f"{ONE_PROCESS} --gpus 2 --fault corrupt:0:1", "-F perf -t 32 5", status=1)
    assert re.search(r"Devices: 2\n&&&& PERF nvbandwidth/host_device_latency_sm/GPU0/GPU0 "
                     r"1\d{3}[.\d]* -ns\n", text)
    assert re.search(r"\nCUDA Driver Version \(API\): (\d+)\.(\d) \((?:\1)0(?:\2)0\)\n", text)
    assert text.endswith("&&&& nvbandwidth test FAILED\n")


@pytest.mark.parametrize("arguments, words", [
    ("--nonesuch", "no option '--nonesuch'"), ("-b 0", "'0' must be"), ("-i 0", "from 1 to"),
    ("-t 0 -p host", "not both"), ("--pair GPU-1", "two UUIDs"), ("-F xml", "text, json or perf"),
    ("host_to_device_memcpy_ce", "needs -t"), ("-p nonesuch", "such a prefix"),
    ("-t 0", "no GPU")])
def test_what_cannot_start_says_why(arguments, words):
    outcome = execute([*ALONE, "nvbandwidth", *arguments.split()], status=2)
    assert outcome.stderr.startswith("ERROR: ") and words in outcome.stderr


def test_a_usage_error_is_json_when_json_is_asked_for():
    outcome = execute([*ALONE, "nvbandwidth", "-P", "-2", "-j"], status=2)
    assert "--targetNumPairs" in json.loads(outcome.stdout)["nvbandwidth"]["error"]


def test_its_names_work_in_plain_meshbw(double):
    names = [name for name in SINGLE_NODE + MULTINODE + LATER_SINGLE_NODE + LATER_MULTINODE
             if name not in NO_KERNEL]
    plan = execute([*on_double(THREE_GPUS), "--dry-run", "-t", *names]).stdout
    planned = re.findall(r"^(\w+): \d+ rounds?", plan, re.MULTILINE)
    assert planned[:3] == ["host_to_device_ce", "device_to_host_ce", "duplex_host_to_device_ce"]
    assert {"bisect_write_ce", "mesh_read_tma", "multicast_all_write_sm"} <= set(planned)
