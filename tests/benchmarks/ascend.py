"""Cases on the Ascend doubles at full size. Every rate is modelled."""

from collections.abc import Iterator

from tests.benchmarks.figures import Absent, Figure, Scratch, Target, worst_error
from tests.doubles.ascend.family import make_cluster
from tests.doubles.ascend.truth import true_rates
from tests.harness import Run, measure, on_double

MESH = ["-b", "256K", "-t", "mesh_write_ce"]


def _measure(scratch: Scratch, model: str, options: list[str], status: int = 0) -> Run:
    return measure([*on_double(f"{model} --ranks-per-host 1"), *MESH, *options], scratch.folder(),
                   status, limit=600)


def _matrix(name: str, run: Run, model: str, block: int) -> Iterator[Figure]:
    cluster = make_cluster(model)
    npus = len(cluster.npus)
    good = [cell for cell in run.cells if cell.status == "ok"]
    error = worst_error([cell.value for cell in good], true_rates(cluster, good, block))
    yield Figure(f"{name}: checked cells", len(good), "", Target("==", npus * (npus - 1)))
    yield Figure(f"{name}: cells that say roce", sum(cell.path == "roce" for cell in good), "",
                 Target("==", npus * (npus - block)))
    yield Figure(f"{name}: worst cell off the model by", error, "%", Target("<=", 1))


def hccs(scratch: Scratch) -> Iterator[Figure | Absent]:
    """whole matrices on a3-32, in both layouts, and on a2-16"""
    for block in (32, 16):
        run = _measure(scratch, "a3-32", ["--sp-block", str(block)])
        yield from _matrix(f"sp-block {block}", run, "a3-32", block)
    yield from _matrix("a2-16", _measure(scratch, "a2-16", []), "a2-16", 8)


def no_roce(scratch: Scratch) -> Iterator[Figure | Absent]:
    """a3-32 with its RoCE network down: sp-block 32 passes, and 16 is explained"""
    model = "a3-32-no-roce"
    yield from _matrix("sp-block 32", _measure(scratch, model, ["--sp-block", "32"]), model, 32)
    run = _measure(scratch, model, ["--sp-block", "16"], status=1)
    findings = run.json["verdict"]["findings"]
    yield Figure("sp-block 16: the run", run.outcome.seconds, "s", Target("<=", 30))
    for status, count in (("ok", 480), ("unreachable", 512)):
        yield Figure(f"sp-block 16: {status} cells",
                     sum(cell.status == status for cell in run.cells), "", Target("==", count))
    yield Figure("sp-block 16: findings", len(findings), "", Target("==", 1))
    yield Figure("sp-block 16: that name RoCE and sp-block",
                 sum("RoCE" in one["message"] and "sp-block" in one["message"] for one in findings),
                 "", Target("==", 1))
