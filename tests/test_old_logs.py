"""nvbandwidth's text and JSON as a run: real samples, and made-up logs with planted faults."""

import json
import re

import pytest

from tests.cluster.command import MESHBW, ROOT
from tests.harness import execute, measure, on_double
from tests.nvbandwidth_logs import (CLOSING, MODEL, READ, as_json, banner, devices, processes,
                                    result, square, tagged, three)
from tests.schema import assert_json_fits_schema
from tests.stored import cells_of, refusal, report, verdict_of

SAMPLES = ROOT.parent / "shared/samples/nvbandwidth"
WRITE = "device_to_device_memcpy_write_ce"
HEALTHY = banner() + devices(4, "n0") + result(READ, square(4)) + CLOSING


@pytest.fixture
def save(tmp_path):
    def write(text, name="log"):
        (tmp_path / name).write_text(text, newline="")
        return tmp_path / name
    return write


def sample(start):
    if not SAMPLES.is_dir():
        pytest.skip("the public samples are not beside the checkout")
    (path,) = SAMPLES.glob(start + "*")
    return path


def figures(path):
    return {(cell.test, *cell.pair): cell.value for cell in cells_of(path) if cell.status == "ok"}


def as_run(path):
    return json.loads(report(path, "--format", "json"))


def faults(verdict):
    return [(one["kind"], one["scope"], one["direction"], one["endpoints"])
            for one in verdict["findings"] if one["severity"] == "fault"]


@pytest.mark.parametrize("name, status, ok, kinds", [
    ("v0.2", 0, 8 * 56 + 22 * 8, []),
    ("v0.4", 0, 56, []),
    ("v0.5", 0, 15, []),
    ("v0.6", 3, 13, []),  # two of its matrices are too large for its one GPU
    ("v0.7", 0, 56, []),
    ("v0.8", 0, 18, []),
    ("v0.10", 0, 3 * 56 + 2 * 8, []),
    ("suspect", 1, 12, ["impossible"]),
    ("fault-v0.7", 1, 0, ["corrupt"]),
    ("fault-multinode", 1, 0, ["failed"]),
])
def test_each_sample_has_its_verdict(name, status, ok, kinds):
    verdict = verdict_of(sample(name), status)
    assert (verdict["cells"]["ok"], [fault[0] for fault in faults(verdict)]) == (ok, kinds)
    assert_json_fits_schema(as_run(sample(name)))


@pytest.mark.parametrize("name", ["v0.2", "v0.4", "v0.7", "v0.8", "v0.10"])
def test_a_sample_s_cells_add_up_to_its_own_sums(name):
    printed = dict(re.findall(r"^SUM (\S+) (\S+)", sample(name).read_text(), re.MULTILINE))
    added = {test["parameters"]["imported_as"]: sum(sum(filter(None, row)) for row in test["value"])
             * (1000 if test["unit"] == "us" else 1) for test in as_run(sample(name))["tests"]}
    assert added == pytest.approx({key: float(total) for key, total in printed.items()}, rel=2e-4)


@pytest.mark.parametrize("name, key, value", [
    ("v0.4", ("mesh_read_ce", 4, 2), 372.96),  # row 2 reads from column 4
    ("v0.2", ("mesh_write_sm", 3, 0), 165.95),
    ("v0.2", ("duplex_write_ce", 0, 2), 174.25),
    ("v0.2", ("host_to_device_sm", 1, 1), 51.49),
    ("v0.2", ("one_to_all_write_sm_total", 1, 1), 137.24),
    ("v0.10", ("mesh_latency", 6, 0), 0.82295),
    ("v0.5", ("host_latency", 0, 0), 0.649879),
    ("suspect", ("mesh_read_ce", 0, 3), 3234.16),
])
def test_a_sample_s_figure_is_in_its_cell(name, key, value):
    assert figures(sample(name))[key] == value


def test_samples_name_their_parts():
    sixth = as_run(sample("v0.7"))["endpoints"][6]
    assert [sixth[key] for key in ("host", "device", "model", "pci", "driver")] == [
        "nvbandwidth-test-worker-1", "gpu2", "HGX GB200", "0018:01:00.0", "570.124.06"]
    assert as_run(sample("v0.8"))["endpoints"][0]["host"] == "laptop01"
    (finding,) = verdict_of(sample("fault-multinode"), 1)["findings"]
    assert (finding["parts"][0]["host"], "cuMemSetAccess" in finding["message"]) == ("node02", True)
    fast = [one["endpoints"] for one in verdict_of(sample("v0.2"), 0)["findings"]
            if one["kind"] == "fast"]
    assert fast == [[1]]
    assert "only totals" in refusal("check", sample("gb200-tray"))


def slow_row(row, column):
    return 300 if row == 2 else 390


@pytest.mark.parametrize("name, direction", [(READ, "rx"), (WRITE, "tx")])
@pytest.mark.parametrize("form", ["text", "json"])
def test_the_row_drives_whatever_the_arrow_says(save, name, direction, form):
    rows = square(8, slow_row)
    path = save(as_json({name: rows}) if form == "json" else banner() + result(name, rows))
    assert faults(verdict_of(path, 1)) == [("slow", "endpoint", direction, [2])]


@pytest.mark.parametrize("version, name, pair", [
    ("v0.8", "device_to_device_bidirectional_memcpy_read_sm", (1, 0)),
    ("v0.8", "device_to_device_bidirectional_memcpy_write_ce", (1, 0)),
    ("v0.8", "device_to_device_bidirectional_memcpy_write_sm", (0, 1)),
    ("v0.8", "multinode_device_to_device_bidirectional_memcpy_write_ce", (0, 1)),
    ("v0.10.0", "multinode_device_to_device_bidirectional_memcpy_write_ce", (1, 0)),
    ("v0.10.0", "device_to_device_bidirectional_memcpy_write_sm", (1, 0)),
    ("v0.11.0", "device_to_device_bidirectional_memcpy_write_sm", (0, 1)),
    ("v0.11.0", "device_to_device_bidirectional_memcpy_write_tma", (0, 1)),
    ("v1.0.0", "device_to_device_bidirectional_memcpy_write_ce", (0, 1)),
    ("v0.11.0", "device_to_device_bidirectional_memcpy_read_ce", (1, 0)),
    ("v0.11.0", "multinode_device_to_device_bidirectional_memcpy_write_ce", (1, 0)),
])
def test_the_first_of_three_squares_goes_by_the_release(save, version, name, pair):
    first = [[None, 100], [200, None]]
    ours = "duplex_" + name.split("memcpy_")[1]
    expected = {(ours, *pair): 100, (ours, *reversed(pair)): 200}
    assert figures(save(banner(version) + three(name, first))) == expected
    assert figures(save(as_json({name: [*first, *square(2), *square(2)]}, version))) == expected


@pytest.mark.parametrize("version, printed", [("v0.10.0", 1400), ("v0.11.0", 2800),
                                              ("v1.0.0", 2800)])
@pytest.mark.parametrize("suffix, engine", [("", "ce"), ("_tma", "tma")])
def test_a_local_copy_counts_its_bytes_once(save, version, printed, suffix, engine):
    path = save(banner(version) + result(f"device_local_copy{suffix}", [[printed]]))
    assert figures(path) == {(f"local_copy_{engine}", 0, 0): 1400}


@pytest.mark.parametrize("version, is_known", [("v1.0.0", True), ("v1.1.0", False),
                                               ("v2.0.0", False)])
def test_v1_s_tests_are_read_and_a_later_release_gets_a_note(save, version, is_known):
    path = save(banner(version) + result("host_to_device_memcpy_tma", [[50]])
                + result("device_local_read_tma", [[3000]]) + "SUITE_EXECUTION_TIME 12.34 s\n")
    assert figures(path) == {("host_to_device_tma", 0, 0): 50, ("local_read_tma", 0, 0): 3000}
    text = execute([str(MESHBW), "check", str(path)]).stdout
    assert ("the newest that meshbw knows" not in " ".join(text.split())) == is_known


def test_a_bisection_s_labels_point_against_the_data(save):
    labels = [f"{i:2}->{(i + 6) % 12:2}" for i in range(12)]
    path = save(banner() + processes(3, 4)
                + result("multinode_bisect_write_ce", [[400 + i] for i in range(12)], labels))
    assert figures(path) == {("bisect_write_ce", (i + 6) % 12, i): 400 + i for i in range(12)}


@pytest.mark.parametrize("tag", [
    "", "[1,0]<stdout>:", "[1,0]<stdout>: ", " 0: ", "[pod/launcher-x7/mpi] ", "n0: ",
    "2026-01-05T19:08:31.123456789Z ", "[pod/a/b] 2026-01-05T19:08:31Z ", "[2026-01-05 19:08:31] ",
    "19:08:31  ", "2026-01-05T19:08:31.1Z stdout F ", "\x1b[0m", "\x1b[36mn0:\x1b[0m ",
    "Tue Jan  5 19:08:31 2026<stdout>:", "Tue Jan  5 19:08:31 2026[1,0]<stdout>:"])
@pytest.mark.parametrize("form", ["text", "json"])
def test_a_launcher_s_tags_and_lines_change_nothing(save, tag, form):
    rows = square(4, lambda row, column: 390 + row + column / 10)
    clean = as_json({READ: rows}) if form == "json" else banner() + result(READ, rows) + CLOSING
    noise = ("[n0:4711] MCW rank 0 bound to socket 0[core 0[hwt 0]]: [B/././.]\n"
             "Warning: Permanently added 'n1' (ED25519) to the list of known hosts.\n"
             "3 more processes have sent help message\n")
    mixed = "$ kubectl logs launcher\nERROR: no tty\n" + noise + noise.join(
        tagged(clean, tag).splitlines(keepends=True))
    path = save(mixed.replace("\n", "\r\n"))
    assert figures(path) == figures(save(clean, "clean"))
    assert verdict_of(path, 0)["cells"]["ok"] == 12


def test_a_time_of_day_is_no_tag(save):
    timed = "".join(f"[19:08:{number // 3:02}] {line}"
                    for number, line in enumerate(HEALTHY.splitlines(keepends=True)))
    assert verdict_of(save(timed), 0)["cells"]["ok"] == 12


@pytest.mark.parametrize("line", [
    "slurmstepd: error: *** STEP 7.0 ON n0 CANCELLED AT 2026-01-05T19:08:31 DUE TO TIME LIMIT ***",
    "mpirun noticed that process rank 1 with PID 0 on node n0 exited on signal 9 (Killed).",
    "Killed"])
def test_a_job_that_was_stopped_between_tests_is_incomplete(save, line):
    assert verdict_of(save(HEALTHY.replace(CLOSING, line + "\n")), 3)["cells"]["ok"] == 12
    assert verdict_of(save(HEALTHY + line + "\n"), 0)["cells"]["ok"] == 12


def test_hosts_that_wrote_at_once_are_told_apart(save):
    logs = [tagged(banner("v0.4") + result(READ, square(4, lambda *_: rate)), f"n{host}: ")
            for host, rate in enumerate([390, 390, 200, 390])]
    path = save("".join(map("".join, zip(*(log.splitlines(keepends=True) for log in logs)))))
    verdict = verdict_of(path, 1)
    assert (verdict["cells"]["ok"], verdict["hosts"]["drain"]) == (48, ["n2"])


def test_a_repeated_test_hides_no_fault(save):
    slow = banner() + devices(4, "n0") + result(READ, square(4, slow_row)) + CLOSING
    (finding,) = verdict_of(save(HEALTHY + slow + HEALTHY), 1)["findings"]
    assert (finding["tests"], finding["endpoints"]) == (["mesh_read_ce#2"], [2])


def test_runs_of_different_gpus_under_one_name_are_refused(save):
    assert "not the same GPU" in refusal("check", save(HEALTHY + HEALTHY.replace(":1b:", ":2b:")))


def test_the_test_of_all_ranks_takes_the_plain_name(save):
    path = save(banner() + processes(2, 2) + result(READ, square(4, lambda *_: 380))
                + result(f"multinode_{READ}", square(4)))
    found = figures(path)
    assert {key: value for key, value in found.items() if "#" in key[0]} == {
        ("mesh_read_ce#2", 0, 1): 380, ("mesh_read_ce#2", 1, 0): 380}
    assert found["mesh_read_ce", 3, 0] == 390


@pytest.mark.parametrize("text, start, end", [
    (banner() + devices(2) + result(READ, square(2)) + result(WRITE, square(2)), "Running", "SUM"),
    (as_json({WRITE: square(2), READ: square(2)}), "bandwidth_matrix", "version"),
], ids=["text", "json"])
def test_a_log_cut_within_a_test_never_passes_or_misreads(save, text, start, end):
    for length in range(text.rindex(start) + len(start), text.rindex(end), 5):
        path = save(text[:length])
        assert not verdict_of(path, 3)["coverage"]["complete"], length
        assert set(figures(path).values()) == {390}


@pytest.mark.parametrize("error, kind", [
    ("[CUDA_ERROR_LAUNCH_FAILED] unspecified launch failure", "failed"),
    ("NVML_ERROR: [GPU is lost] in expression nvmlInit() in main()", "failed"),
    ("ERROR: Testcase device_to_device not found!", "failed"),
    ("MPI_ABORT was invoked on rank 3 in communicator MPI_COMM_WORLD", "failed"),
    (" Invalid value when checking the pattern at 0x70\nASSERT in expression x", "corrupt"),
])
def test_an_error_is_one_fault(save, error, kind):
    (finding,) = verdict_of(save(HEALTHY.replace(CLOSING, error + "\n")), 1)["findings"]
    assert (finding["kind"], error.strip().split("\n")[0] in finding["message"]) == (kind, True)
    path = save(as_json({READ: square(4)}, error=error.strip()))
    assert [fault[0] for fault in faults(verdict_of(path, 1))] == [kind]


def test_another_rank_s_error_names_its_gpu_and_drains_nobody(save):
    path = save(tagged(banner() + processes(2, 2) + f"Running multinode_{READ}.\n", "0: ")
                + "3: [CUDA_ERROR_X] x in expression y on n1, rank = 3 in z\n")
    verdict = verdict_of(path, 1)
    assert faults(verdict) == [("failed", "endpoint", "both", [3])]
    assert verdict["hosts"]["drain"] == []


def test_a_zero_beside_an_error_is_a_failed_cell(save):
    rows = square(4, lambda row, column: 0 if (row, column) == (1, 3) else 390)
    text = re.sub("SUM.*", "Error: 1 cell failed", banner() + result(WRITE, rows))
    assert faults(verdict_of(save(text), 1)) == [("failed", "link", "tx", [1, 3])]


def test_pairs_with_no_figure_pass_only_in_a_sample(save):
    rows = square(4, lambda row, column: 390 if row + column != 3 else None)
    assert verdict_of(save(banner() + result(READ, rows)), 3)["cells"]["missing"] == 4
    path = save(banner("v0.9") + processes(2, 2) + result(f"multinode_{READ}", rows))
    assert verdict_of(path, 0)["coverage"]["pairs_measured"] == 8


def test_levels_of_pcie_are_no_fault(save):
    rows = square(8, lambda row, column: 26 if row // 4 == column // 4 else 11)
    assert faults(verdict_of(save(banner() + result(READ, rows)), 0)) == []


@pytest.mark.parametrize("text, cause", [
    *[(HEALTHY.replace("390.00", bad, 1), "line 16: a cell is")
      for bad in ("nan", "-390.0", "inf", "1e99", "390,00")],
    (HEALTHY.replace(" 2    390", " 1    390"), "line 18: row 1"),
    (as_json({READ: [[None, -1], [1, None]]}), "a cell is '-1'"),
    (as_json({READ: [[None, 1], [1]]}), "differ in length"),
    (as_json({READ: square(2)})[:60], "cut short"),
    (banner() + devices(1) + "Waived: \n" + CLOSING, "every test was waived"),
    (banner() + f"Running {READ}.\n" + " ".join(map(str, range(5000))) + "\n", "over 4096 GPUs"),
    (banner() + processes(512, 8) + f"Running multinode_{READ}.\n" * 3, "cells; split it"),
], ids=lambda value: value if "\n" not in value else "")
def test_what_cannot_be_read_is_refused(save, text, cause):
    assert cause in refusal("check", save(text))


def test_an_id_of_two_billion_never_passes(save):
    def with_row(label):
        return save(HEALTHY.replace(" 3    390", f"{label} 390"))

    assert "would be 4 by 4" in refusal("check", with_row(999999999))
    assert verdict_of(with_row(2000000000), 3)["cells"]["missing"] == 3


def test_what_report_makes_of_a_log_is_judged_the_same(save):
    log = save(HEALTHY.replace(CLOSING, f"Running {WRITE}.\nASSERT in expression x\n"))
    assert verdict_of(save(report(log, "--format", "json"), "a.json"), 1) == verdict_of(log, 1)
    assert as_run(log)["endpoints"][3]["model"] == MODEL


def test_a_log_is_a_baseline_for_a_run_of_meshbw(save):
    def log(share):
        rows = [[value and value * share for value in row] for row in run["tests"][0]["value"]]
        return save(banner() + processes(2, 2).replace("(n", "(node")
                    + result(f"multinode_{WRITE}", rows))

    stored = ROOT / "tests/format1/complete"
    run = json.loads((stored / "run.json").read_text())
    execute([str(MESHBW), "compare", str(log(1)), str(stored)], status=0)
    execute([str(MESHBW), "compare", str(log(1.2)), str(stored)], status=1)


def test_cells_that_quote_a_log_are_not_one(save):
    path = save("Rack 7\n\ntest,src,dst,value,unit,status,detail\nmesh_write,1,0,390,GB/s,ok,\n"
                "mesh_write,0,1,,GB/s,failed,[CUDA_ERROR_X] nvbandwidth Version: v0.8\n")
    assert verdict_of(path, 1)["cells"] == {"ok": 1, "failed": 1, "missing": 0}


def test_zeros_never_pass(save):
    for text in (banner() + result(READ, square(2, lambda *_: 0)),
                 "test,src,dst,value,unit\nmesh_write,0,1,0,GB/s\nmesh_write,1,0,0,GB/s\n"):
        assert verdict_of(save(text), 1)["cells"] == {"ok": 0, "failed": 2, "missing": 0}


@pytest.mark.parametrize("name", [READ, f"multinode_{READ}", "mesh_read", "mesh_read_ce"])
def test_limits_take_either_name_and_cover_a_repeat(save, name):
    log = save(HEALTHY + HEALTHY.replace("390.00", "380.00"))
    for floor, status in (375, 0), (385, 1):
        verdict_of(log, status, "--limits", str(save(f"test,min\n{name},{floor}\n", "limits")))


def test_a_limit_on_nvbandwidth_s_latency_needs_its_unit(save):
    log = save(banner() + result("device_to_device_latency_sm", square(2, lambda *_: 830)))
    row = "test,max,unit\ndevice_to_device_latency_sm,800,"
    assert "a unit" in refusal("check", log, "--limits", str(save(row + "\n", "limits")))
    verdict_of(log, 1, "--limits", str(save(row + "ns\n", "limits")))


@pytest.mark.parametrize("form", [[], ["-j"]], ids=["text", "json"])
def test_the_front_end_s_output_reads_as_the_run_that_it_kept(double, save, folder, form):
    names = [f"multinode_device_to_device_{way}memcpy_{operation}_ce"
             for way in ("", "bidirectional_") for operation in ("read", "write")]
    run = measure([*on_double("nvl72 --hosts 2 --gpus 2 --distinct"), "nvbandwidth", "-b", "1",
                   *form, "-t", *names, "multinode_bisect_write_ce"], folder)
    assert figures(save(run.outcome.stdout)) == pytest.approx(
        {(cell.test, *cell.pair): cell.value for cell in run.cells}, abs=0.006)
