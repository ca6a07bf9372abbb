"""What the model says of a run's cells, for tests and benchmarks."""

from collections.abc import Sequence

from tests.doubles.ascend.model import Cluster
from tests.harness import Cell


def true_rates(cluster: Cluster, cells: Sequence[Cell], block: int) -> list[float]:
    """For flows that share no port, where RoCE lies between blocks of this many NPUs."""
    def engine(test: str) -> str:
        return test.rsplit("_", 1)[1] if test.startswith(("mesh", "duplex")) else "hccl"

    return [cluster.true_gbps(cell.src, cell.dst, cell.bytes, engine(cell.test),
                              cell.src // block != cell.dst // block) for cell in cells]
