"""Accelerators that meshbw cannot use must not leave a quiet pass on host memory."""

import shutil

import pytest

from tests.checks import QUICK, assert_full_mesh, assert_refused
from tests.cluster.command import BUILD, MESHBW
from tests.harness import DOUBLE, NO_GPUS, execute, local_ranks, measure

ON_GPUS = [DOUBLE, "hgx8", "--gpus", "2", "--exec"]
CAUSE = "built without the CUDA toolkit"


@pytest.fixture(scope="module")
def without_toolkit(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("without-toolkit")
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / "stage" / part, prefix / part)
    shutil.copy(BUILD / "transports/nvlink/left_out/nvlink.so", prefix / "lib/meshbw")
    return prefix / "bin/meshbw"


def with_gpus_visible(command):
    assert command[:len(NO_GPUS)] == NO_GPUS
    return ["env", "--unset=CUDA_VISIBLE_DEVICES", *command[len(NO_GPUS):]]


def test_a_build_without_the_toolkit_refuses_a_host_with_gpus(double, without_toolkit, folder):
    launch = with_gpus_visible(local_ranks(2, without_toolkit))
    assert_refused([*ON_GPUS, *launch, *QUICK], folder, CAUSE, "CUDA_VISIBLE_DEVICES=")
    assert CAUSE in execute([*ON_GPUS, str(without_toolkit), "doctor"], 1).stdout
    assert CAUSE in execute([*ON_GPUS, str(without_toolkit), "list"]).stdout


def test_it_measures_host_memory_when_asked(double, without_toolkit, folder):
    run = measure([*ON_GPUS, *local_ranks(2, without_toolkit), *QUICK], folder)
    assert_full_mesh(run, ["mesh_write"], 2)
    assert "CUDA" not in run.outcome.stdout


# As sysfs gives an H100, an Ascend 910B, a BMC's display and a NIC.
@pytest.mark.parametrize("classes, hidden, noted", [
    (["0x030200", "0x120000", "0x030000"], False, ["has 2 GPUs or processing accelerators"]),
    (["0x030200"], True, []),
    (["0x030000", "0x020700"], False, []),
])
def test_accelerators_with_no_driver_are_noted(namespaces, classes, hidden, noted, tmp_path):
    if "devices: 0" not in execute([str(MESHBW), "list"]).stdout:
        pytest.skip("needs a host whose own accelerators have no driver")
    for slot, number in enumerate(classes):
        function = tmp_path / f"bus/0000:{slot:02}:00.0"
        function.mkdir(parents=True)
        (function / "class").write_text(f"{number}\n")
    launch = local_ranks(2) if hidden else with_gpus_visible(local_ranks(2))
    run = measure(["unshare", "--mount", "sh", "-ec",
                   'mount --bind "$0" /sys/bus/pci/devices; exec "$@"', str(tmp_path / "bus"),
                   *launch, *QUICK], tmp_path / "run")
    notes = [note for note in run.json["notes"] if "PCI bus" in note]
    assert len(notes) == len(noted) and all(words in notes[0] for words in noted)
