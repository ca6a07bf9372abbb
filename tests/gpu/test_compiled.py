"""Reads what the build made of kernels/gpu.cu, for each architecture."""

import re
import shutil
from pathlib import Path

import pytest

from tests.cluster.command import BUILD, ROOT
from tests.harness import execute

FATBIN = BUILD / "transports/nvlink/gpu_fatbin.c.fatbin"
PARTS = BUILD / "transports/nvlink/gpu_fatbin.c.parts"
HOPPER = 90
IN_FLIGHT = 8  # 16-byte loads of a thread: 64 KiB for a block
MOST_REGISTERS = 64  # two blocks of 512 threads share an SM's 65,536

pytestmark = pytest.mark.skipif(not FATBIN.exists(), reason="built without CUDA")

# For each kernel, its first architecture, and its accesses to payload in PTX and in machine code.
WIDE = {
    "gpu_copy": (0, "ld.global.cg.v2.u64", "st.global.v2.u64", "LDG.E.128", "STG.E.128"),
    "gpu_multicast_store": (HOPPER, "ld.global.cg.v2.u64", "multimem.st.weak.global.v4.f32",
                            "LDG.E.128", "STG.E.128"),
    "gpu_multicast_add": (HOPPER, "ld.global.cg.v2.u64",
                          "multimem.red.relaxed.sys.global.add.v4.f32", "LDG.E.128",
                          "REDG.E.ADD.F32x4"),
    "gpu_multicast_sum": (HOPPER, "multimem.ld_reduce.relaxed.sys.global.add.v4.f32",
                          "st.global.v2.u64", "LDGMC.E.ADD.F32x4", "STG.E.128"),
}
PTX_ACCESS = r"\b(?:(?:ld|st)\.(?:global|local|relaxed)|multimem|cp\.async\.bulk\.[gs])[\w.:]*"
MACHINE_ACCESS = r"\b(?:LDG|STG|REDG|LDL|STL|UBLKCP)[\w.]*"
BULK_LOAD = "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
BULK_STORE = "cp.async.bulk.global.shared::cta.bulk_group"


def split(text, heading):
    parts = re.split(heading, text)
    return dict(zip(parts[1::2], parts[2::2]))


@pytest.fixture(scope="module")
def toolkit():
    return Path(execute([str(ROOT / "transports/nvlink/cuda-toolkit"), "find"]).stdout
                .splitlines()[0]).resolve().parent


@pytest.fixture(scope="module")
def ptx_files():
    return {int(re.search(r"\.target sm_(\d+)", path.read_text())[1]): path
            for path in PARTS.glob("*.ptx")}


def test_every_data_centre_gpu_that_the_toolkit_knows_is_compiled_for(toolkit, ptx_files):
    known = execute([str(toolkit / "nvcc"), "--list-gpu-arch"]).stdout.split()
    wanted = {number for number in (70, 75, 80, 90, 100, 103) if f"compute_{number}" in known}
    assert wanted and wanted <= set(ptx_files)


def test_the_ptx_has_the_wide_and_bulk_instructions_and_no_others(ptx_files):
    assert ptx_files
    for architecture, path in ptx_files.items():
        accesses = {name: re.findall(PTX_ACCESS, body)
                    for name, body in split(path.read_text(), r"\.entry (\w+)").items()}
        for name, (since, load, store, _, _) in WIDE.items():
            if architecture >= since:
                assert accesses[name] == [load] * IN_FLIGHT + [store] * IN_FLIGHT, architecture
        assert accesses["gpu_load"][:IN_FLIGHT] == ["ld.global.cg.v2.u64"] * IN_FLIGHT
        assert accesses["gpu_store"] == ["st.global.v2.u64"] * IN_FLIGHT
        assert (BULK_LOAD in accesses["gpu_bulk_chase"]) == (architecture >= HOPPER)
        assert accesses["gpu_bulk_copy"] == [BULK_LOAD, BULK_STORE] * (architecture >= HOPPER)


def test_nothing_spills_and_two_blocks_fit_an_sm(toolkit, ptx_files, tmp_path):
    assert ptx_files
    for architecture, path in ptx_files.items():
        report = execute([str(toolkit / "ptxas"), "-v", f"-arch=sm_{architecture}", str(path),
                          "-o", str(tmp_path / "cubin")]).stderr
        kernels = split(report, r"Function properties for (\w+)")
        assert set(WIDE) < set(kernels)
        for name, lines in kernels.items():
            assert re.search(r" 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads",
                             lines), (architecture, name)
            assert int(re.search(r"Used (\d+) registers", lines)[1]) <= MOST_REGISTERS


def test_in_machine_code_every_load_is_issued_before_the_first_store(toolkit, ptx_files):
    cuobjdump = shutil.which("cuobjdump") or shutil.which("cuobjdump", path=toolkit)
    if not cuobjdump:
        pytest.skip("needs cuobjdump and nvdisasm")
    listings = split(execute([cuobjdump, "-sass", "-fun", ",".join([*WIDE, "gpu_bulk_copy"]),
                              str(FATBIN)]).stdout, r"code for sm_(\d+)")
    assert set(map(int, listings)) == set(ptx_files)
    for architecture, listing in listings.items():
        accesses = {name: re.findall(MACHINE_ACCESS, body)
                    for name, body in split(listing, r"Function : (\w+)").items()}
        for name, (since, _, _, load, store) in WIDE.items():
            if int(architecture) >= since:
                wanted = [load] * IN_FLIGHT + [store] * IN_FLIGHT
                assert len(accesses[name]) == len(wanted), (architecture, name)
                assert all(map(str.startswith, accesses[name], wanted)), (architecture, name)
        if int(architecture) >= HOPPER:
            assert accesses["gpu_bulk_copy"] == ["UBLKCP.S.G", "UBLKCP.G.S"]
