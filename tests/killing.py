"""Kills one rank of a running job, and says what the folder held."""

import csv
import signal
import time
from collections.abc import Sequence
from pathlib import Path

from tests.cluster.network import Cluster
from tests.harness import HANG_SECONDS, Cell, stored_rows
from tests.jobs import job_of, wait_until


def last_cells(rows: Sequence[str]) -> dict[tuple[str, int, int], Cell]:
    cells = map(Cell.parse, csv.DictReader(rows, list(Cell.__annotations__)))
    return {(cell.test, cell.src, cell.dst): cell for cell in cells}


def kill_rank(command: Sequence[str], folder: Path, rank: int, rows: int, delay: float = 0,
              cluster: Cluster | None = None) -> list[str]:
    """Kills `delay` seconds after the run has `rows` rows. Returns the rows that it had by then."""
    with job_of(command, folder, cluster) as job:
        job.await_text("run.json", "complete")
        wait_until(lambda: len(stored_rows(folder)) >= rows, HANG_SECONDS)
        time.sleep(delay)
        finished = stored_rows(folder)
        job.send(signal.SIGKILL, job.ranks[rank][:1])
        job.finish()
    return finished
