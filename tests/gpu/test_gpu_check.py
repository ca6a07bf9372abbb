"""scripts/gpu-check, packed and then run on the double, where each planted fault must fail it."""

import re

import pytest

from tests.cluster.command import BUILD, ROOT
from tests.harness import DOUBLE, NO_GPUS, execute

SCRIPT = str(ROOT / "scripts/gpu-check")
QUICK = ["-b", "1", "--no-sanitizer"]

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
    assert "0 failed, 0 skipped" in output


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
