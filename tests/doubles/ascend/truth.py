"""What the model says of a run's cells, for tests and benchmarks."""

from collections.abc import Sequence

from tests.doubles.ascend.model import Cluster
from tests.harness import Cell


def true_rates(cluster: Cluster, cells: Sequence[Cell], block: int) -> list[float]:
    """For cells of pairs alone, where RoCE lies between blocks of this many NPUs."""
    return [cluster.true_gbps(cell.src, cell.dst, cell.bytes, cell.test.rsplit("_", 1)[1],
                              cell.src // block != cell.dst // block) for cell in cells]
