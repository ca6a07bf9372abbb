"""scripts/gpu-check, packed and then run on the double, where each planted fault must fail it."""

import json
import os
import re
import runpy

import pytest

from tests.cluster.command import BUILD, ROOT
from tests.harness import DOUBLE, NO_GPUS, execute

SCRIPT = str(ROOT / "scripts/gpu-check")
BESIDE = str(ROOT / "tests/gpu/beside-nvbandwidth")
QUICK = ["-b", "1", "--tries", "1", "--no-sanitizer"]

pytestmark = pytest.mark.skipif(not (BUILD / "tests/doubles/libcuda.so.1").exists(),
                                reason="built without CUDA")


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpu-check") / "a folder"
    execute([SCRIPT, "--pack", str(folder)])
    return folder


def on_double(script, *options, status=0):
    return execute([DOUBLE, "hgx8", *options, "--exec", str(script), *QUICK], status).stdout


def test_the_pack_is_small_and_needs_only_the_c_library(packed):
    assert sum(file.stat().st_size for file in packed.rglob("*")) < 40 << 20
    headers = execute(["readelf", "-d", str(packed / "check"), str(packed / "nvlink.so")]).stdout
    needed = set(re.findall(r"NEEDED.*\[(.*)\.so", headers))
    assert "libc" in needed
    assert {name for name in needed if not name.startswith("ld-")} <= {"libc", "libdl",
                                                                       "libpthread"}


def test_a_good_machine_passes(packed):
    output = on_double(packed / "gpu-check", "--gpus", "2")
    assert "the path is nvlink" in output
    assert "0 failed, 0 skipped, 0 missed" in output
    for check in ("write tma", "multicast store", "multicast add", "multicast sum"):
        assert f"ok    gpu0 to gpu1 {check} " in output


def test_from_the_source_tree_one_gpu_passes_and_names_what_it_skipped():
    output = on_double(SCRIPT, "--gpus", "1")
    assert "the path is local" in output
    assert re.search(r"^skip +between GPUs", output, re.MULTILINE)
    assert re.search(r"^skip +compute-sanitizer", output, re.MULTILINE)


@pytest.mark.parametrize("fault", ["corrupt:0:1", "drop:0:1", "stale:0:1", "error:0:1", "drop:1:0"])
def test_a_faulty_link_fails_its_own_checks(fault, packed):
    output = on_double(packed / "gpu-check", "--gpus", "2", "--fault", fault, status=1)
    failures = re.findall(r"^FAIL.*", output, re.MULTILINE)
    assert failures
    assert all(re.match(r"FAIL +gpu0 (to|and) gpu1", line) for line in failures)


def test_it_prints_the_inspection_and_holds_rates_to_the_ratings(packed):
    def run(fault, mib, status):
        return execute([DOUBLE, "direct4", "--gpus", "2", "--fault", fault, "--exec",
                        str(packed / "gpu-check"), "-b", mib, "--no-sanitizer"], status).stdout

    slow = run("slow-fabric:0.5", "8", 1)
    assert "links_active 12" in slow
    failures = re.findall(r"^FAIL.*", slow, re.MULTILINE)
    assert len(failures) == 4  # read and write, on both engines
    assert all("4 NVLinks of 25 GB/s" in line for line in failures)
    assert "over the limit" in run("slow-fabric:2", "1", 1)
    run("slow-fabric:0.5", "1", 0)  # too small to be held to a floor


def test_no_gpu_is_not_a_pass(packed):
    assert "nothing was checked" in execute([*NO_GPUS, str(packed / "gpu-check")], 77).stderr


def test_bad_usage_is_refused(packed):
    assert "exists" in execute([SCRIPT, "--pack", str(packed)], 2).stderr
    assert "MiB" in execute([str(packed / "gpu-check"), "-b", "1G"], 2).stderr
    assert "--help" in execute([SCRIPT, "--fast"], 2).stderr


@pytest.mark.parametrize("model, speed, status, expected", [
    ("hgx8", 1, 3, {("miss", "sm"): 2 * 1300 / 3352, ("miss", "tma"): 2 * 1350 / 3352}),
    ("pcie4", 1.1, 0, {("ok", "sm"): 2 * 640 * 1.1 / 1555})])
def test_local_copies_are_held_to_nine_tenths_of_the_rating(model, speed, status, expected, packed):
    output = execute([DOUBLE, model, "--gpus", "1", "--fault", f"own-speed:0:{speed}",
                      "--fault", "exclusive:0", "--exec", str(packed / "gpu-check"),
                      "-b", "200", "--no-sanitizer"], status).stdout
    lines = re.findall(r"^(\w+) +gpu0 local (\w+) +([\d.]+)% of the memory", output, re.MULTILINE)
    assert {(word, engine): float(share) / 100 for word, engine, share in lines} == pytest.approx(
        expected, rel=0.003)


def beside(tmp_path, script, printed, status):
    """Runs gpu-check with a stand-in for nvbandwidth in PATH, behind a link to meshbw."""
    for name in ("link", "stand-in"):
        (tmp_path / name).mkdir()
    (tmp_path / "link/nvbandwidth").symlink_to(BUILD / "stage/bin/meshbw")
    (tmp_path / "printed").write_text(printed)
    stand_in = tmp_path / "stand-in/nvbandwidth"
    stand_in.write_text(f"#!/bin/sh\nexec cat '{tmp_path}/printed'\n")
    stand_in.chmod(0o755)
    path = f"{tmp_path}/link:{tmp_path}/stand-in:{BUILD}/stage/bin:{os.environ['PATH']}"
    return execute(["env", f"PATH={path}", DOUBLE, "hgx8", "--gpus", "2", "--fault",
                    "slow-link:0:1:0.9", "--exec", str(script), *QUICK], status).stdout


def test_each_cell_is_compared_with_an_nvbandwidth_in_path(packed, tmp_path):
    """The model writes 350 GB/s and reads 343, with 10% less from GPU 0 to GPU 1."""
    def passed(name, first, second):
        return {"name": f"device_to_device_{name}_sm", "status": "Passed",
                "bandwidth_matrix": [["N/A", str(first)], [str(second), "N/A"]]}

    testcases = [passed("memcpy_write", 350, 350), passed("memcpy_read", 341, 307),
                 passed("latency", 827, 919), {"name": "all_to_one_write_ce", "status": "Waived"}]
    output = beside(tmp_path, packed / "gpu-check",
                    json.dumps({"nvbandwidth": {"testcases": testcases}}), 3)
    assert re.findall(r"^(\w+) +device_to_device_(\w+)_sm", output, re.MULTILINE) == [
        ("miss", "memcpy_write"), ("ok", "memcpy_read"), ("ok", "latency")]
    assert re.search(r"row 0, column 1: 31\d\.\d\d beside its 350.00", output)
    assert "all_to_one" not in output and "the default run" in output


def test_an_nvbandwidth_that_gives_no_results_is_not_a_pass(packed, tmp_path):
    output = beside(tmp_path, packed / "gpu-check", "CUDA error: no device\n", 1)
    assert re.search(r"^FAIL .*gave no results.*no device", output, re.MULTILINE)


def compare_tries(theirs, ours):
    """A try is its seconds, and the status and rate of its one test."""
    script = runpy.run_path(BESIDE)
    tries = {"theirs": iter(theirs), "ours": iter(ours)}

    def run(command, tests):
        seconds, status, rate = next(tries[command[0]])
        return script["Run"](seconds, {"copy": status}, {"copy": {(0, 0): rate}})

    script["compare"].__globals__["run"] = run
    return script["compare"](len(ours), ["theirs"], ["ours"])


@pytest.mark.parametrize("seconds, our_status, expected", [
    (49, "passed", 0), (51, "passed", 3), (1, "waived", 3), (1, "error", 1)])
def test_the_default_run_must_do_the_same_tests_in_half_the_time(seconds, our_status, expected):
    assert compare_tries([(100, "passed", 50)], [(seconds, our_status, 50)]) == expected


@pytest.mark.parametrize("rates, expected", [((10, 47.9, 48), 0), ((47, 47.5, 90), 3)])
def test_our_median_must_reach_the_range_of_its_tries(rates, expected):
    assert compare_tries([(100, "passed", rate) for rate in (52, 48, 50)],
                         [(1, "passed", rate) for rate in rates]) == expected


@pytest.mark.parametrize("version, once", [("v0.8", 2800), ("v0.10.0", 2800), ("v0.11.0", 1400)])
def test_a_local_copy_that_is_counted_twice_is_halved(version, once):
    printed = json.dumps({"nvbandwidth": {"version": version, "testcases": [
        {"name": "device_local_copy", "status": "Passed", "bandwidth_matrix": [["2800"]]}]}})
    run = runpy.run_path(BESIDE)["run"](["echo", printed], [])
    assert run.cells == {"device_local_copy": {(0, 0): once}}
