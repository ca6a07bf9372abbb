"""What the model says that cells should be, by a search of its links."""

from collections.abc import Sequence

from tests.doubles.poplar.model import Pod
from tests.harness import Cell


def true_hops(pod: Pod, cells: Sequence[Cell]) -> list[int]:
    """For cells within a rack."""
    distances = {src: pod.distances_from(src) for src in {cell.src for cell in cells}}
    return [distances[cell.src][cell.dst] for cell in cells]


def true_values(pod: Pod, cells: Sequence[Cell]) -> list[float]:
    """For cells within a healthy rack, each of which has the links to itself."""
    nanoseconds = [pod.alone(cell.src, cell.dst, cell.bytes, hops)
                   for cell, hops in zip(cells, true_hops(pod, cells))]
    return [time / 1000 if cell.unit == "us" else cell.bytes / time
            for cell, time in zip(cells, nanoseconds)]
