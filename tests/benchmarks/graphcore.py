"""Cases on the Poplar double at full size. Every rate is modelled."""

from collections.abc import Iterator

from tests.benchmarks.figures import Absent, Figure, Scratch, Target, worst_error
from tests.doubles.poplar.model import MODELS, Pod
from tests.doubles.poplar.truth import true_values
from tests.harness import Run, measure, on_double


def _measure(scratch: Scratch, machine: str, status: int) -> Run:
    return measure([*on_double(machine), "-b", "128K"], scratch.folder(), status, limit=600)


def ipulink(scratch: Scratch) -> Iterator[Figure | Absent]:
    """whole matrices on pod16, pod64 and pod128; a slow cable and an open loop on each"""
    for model, (size, racks, torus) in MODELS.items():
        run = _measure(scratch, model, status=0)
        within = [cell for cell in run.cells if cell.path == "ipu-link"]
        error = worst_error([cell.value for cell in within],
                            true_values(Pod(size, racks, torus), within))
        yield Figure(f"{model}: checked cells", sum(cell.status == "ok" for cell in run.cells), "",
                     Target("==", 3 * size * racks * (size * racks - 1)))
        yield Figure(f"{model}: worst IPU-Link cell off the model by", error, "%", Target("<=", 1))
        for fault in ("slow-cable:2:4:0.5", f"open-loop:{racks - 1}"):
            run = _measure(scratch, f"{model} --ipu-links torus --fault {fault}", status=1)
            yield Figure(f"{model}, {fault}: findings", len(run.json["verdict"]["findings"]), "",
                         Target("==", 1))
