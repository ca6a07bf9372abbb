"""--sweep on the CUDA double, where a copy engine's message takes a fixed time plus its bytes'."""

import pytest

from tests.checks import assert_fits_schema
from tests.doubles.models import COPY_OVERHEAD_NS, MODELS, Cluster
from tests.harness import ALONE, execute, measure, on_double

pytestmark = pytest.mark.usefixtures("double")
MIB = 1 << 20


def test_the_curve_its_plateau_and_its_half_size_are_the_models(folder):
    machine = "hgx8 --gpus 3 --ranks-per-host 0 --distinct --fault slow-link:0:1:0.5"
    run = measure([*on_double(machine), "--sweep", "-b", "64M", "-t", "mesh_write_ce",
                   "mesh_latency"], folder, status=1)
    assert_fits_schema(run)
    assert "sweep" not in run.test("mesh_latency")["parameters"]
    assert {cell.bytes for cell in run.cells_of("mesh_write_ce")} == {64 * MIB}
    (curve,) = run.test("mesh_write_ce")["parameters"]["sweep"]
    assert (curve["src"], curve["dst"]) != (0, 1)

    speed = Cluster(MODELS["hgx8"], 1, 3, distinct=True).speed(curve["src"], curve["dst"])
    link = MODELS["hgx8"].write[0]
    true = {1 << power: speed / (1 / link + COPY_OVERHEAD_NS / (1 << power))
            for power in range(8, 27)}
    best = true[64 * MIB]
    assert {point["bytes"]: point["value"] for point in curve["points"]} == pytest.approx(
        true, rel=0.005)
    assert curve["plateau_value"] == pytest.approx(best, rel=0.005)
    assert curve["plateau_bytes"] == 32 * MIB
    assert curve["half_bytes"] == pytest.approx(COPY_OVERHEAD_NS / (2 * speed / best - 1 / link),
                                                rel=0.01)
    for text in (run.outcome.stdout, execute([*ALONE, "report", str(folder)], None).stdout):
        assert "GB/s, from 32 MiB\n  half of that: at 75" in text


def test_each_class_has_a_curve_and_a_rising_one_has_no_plateau(folder):
    run = measure([*on_double("nvl72 --hosts 2 --gpus 2"), "--sweep", "-b", "96K", "-t",
                   "duplex_read_ce"], folder)
    curves = run.test("duplex_read_ce")["parameters"]["sweep"]
    assert sorted(curve["class"] for curve in curves) == ["mnnvl", "nvlink"]
    assert [curve["points"][-1]["bytes"] for curve in curves] == [96 << 10] * 2
    assert not any("plateau_bytes" in curve for curve in curves)
    assert run.outcome.stdout.count("no plateau") == 2
