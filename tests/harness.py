"""Starts the installed meshbw, in each way that tests and benchmarks need, and reads its files."""

import csv
import io
import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from tests.cluster.command import BUILD, MESHBW, ROOT
from tests.cluster.network import FABRIC, Layout, make_cluster
from tests.schema import assert_json_fits_schema

DOUBLE = str(ROOT / "tests/doubles/run")
HANG_SECONDS = 180
# By default mpirun idles for two seconds after a rank exits with a failure.
ENVIRONMENT = {"OMPI_MCA_odls_base_sigkill_timeout": "0", "MESHBW_BUILD": str(BUILD)}
# A machine's own GPUs would change what the endpoints are.
NO_GPUS = ["env", "CUDA_VISIBLE_DEVICES="]
ALONE = [*NO_GPUS, str(MESHBW)]


@dataclass(frozen=True)
class Cell:
    """A row of cells.csv."""

    test: str
    src: int
    dst: int
    src_host: str
    src_device: str
    dst_host: str
    dst_device: str
    transport: str
    path: str
    bytes: int
    value: float
    unit: str
    uncertainty: float
    status: str
    detail: str

    @staticmethod
    def parse(row: Mapping[str, str]) -> "Cell":
        """An empty figure becomes NaN, which fails every comparison."""
        fields: dict[str, Any] = {name: row[name] for name in Cell.__annotations__}
        fields.update({name: int(row[name] or 0) for name in ("src", "dst", "bytes")})
        fields.update({name: float(row[name] or "nan") for name in ("value", "uncertainty")})
        return Cell(**fields)

    @property
    def pair(self) -> tuple[int, int]:
        return self.src, self.dst


@dataclass(frozen=True)
class Outcome:
    """What a command did."""

    status: int
    stdout: str
    stderr: str
    seconds: float

    @property
    def messages(self) -> list[str]:
        """meshbw's own error lines, without the launcher's."""
        return [line for line in self.stderr.splitlines() if line.startswith("meshbw: ")]


class Finding(NamedTuple):
    """What a finding blames."""

    kind: str
    scope: str
    direction: str
    endpoints: tuple[int, ...]


@dataclass(frozen=True)
class Run:
    """A measuring command, and the folder that it wrote."""

    outcome: Outcome
    folder: Path

    def __post_init__(self) -> None:
        """Holds every run to the schema, but for one that was refused or is a benchmark's size."""
        path = self.folder / "run.json"
        was_refused = self.outcome and self.outcome.status == 2
        if not was_refused and os.path.isfile(path) and path.stat().st_size < 8 << 20:
            assert_json_fits_schema(json.loads(path.read_text()))

    @cached_property
    def cells(self) -> list[Cell]:
        with (self.folder / "cells.csv").open(newline="") as table:
            return [Cell.parse(row) for row in csv.DictReader(table)]

    @cached_property
    def json(self) -> Any:
        return json.loads((self.folder / "run.json").read_text())

    @property
    def between_hosts(self) -> list[Cell]:
        return [cell for cell in self.cells if cell.src_host != cell.dst_host]

    @property
    def faults(self) -> list[Finding]:
        """Sorted. Only a one-way link's endpoints keep their order."""
        def blame(entry: Any) -> Finding:
            ordered = (entry["scope"], entry["direction"]) == ("link", "tx")
            endpoints = entry["endpoints"] if ordered else sorted(entry["endpoints"])
            return Finding(entry["kind"], entry["scope"], entry["direction"], tuple(endpoints))

        return sorted(blame(entry) for entry in self.json["verdict"]["findings"]
                      if entry["severity"] == "fault")

    def findings_of(self, kind: str) -> list[Any]:
        return [entry for entry in self.json["verdict"]["findings"] if entry["kind"] == kind]

    def cells_of(self, test: str) -> list[Cell]:
        return [cell for cell in self.cells if cell.test == test]

    def test(self, name: str) -> Any:
        """The test's entry in run.json."""
        (entry,) = (test for test in self.json["tests"] if test["name"] == name)
        return entry


class WrongStatus(Exception):
    """A command did not exit as expected."""


def all_pairs(endpoints: int) -> list[tuple[int, int]]:
    return [(src, dst) for src in range(endpoints) for dst in range(endpoints) if src != dst]


def descendants(pid: int) -> list[int]:
    """Parents come before their children."""
    found = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                found += [child, *descendants(child)]
    return found


def kill_all(pids: Sequence[int]) -> None:
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def ranks_under(launcher: int, program: Path) -> dict[int, list[int]]:
    """Each process of `program` that a launcher started, with the workers that it started."""
    def runs_program(pid: int) -> bool:
        return os.path.realpath(f"/proc/{pid}/exe") == str(program)

    ranks: dict[int, list[int]] = {}
    for pid in descendants(launcher):
        with suppress(OSError):
            if runs_program(pid) and not any(pid in workers for workers in ranks.values()):
                ranks[pid] = descendants(pid)
    return ranks


@contextmanager
def started(command: Sequence[str], cwd: Path | None = None) -> Iterator[subprocess.Popen[str]]:
    """Leaving the block ends whatever is left of the command."""
    with subprocess.Popen(command, cwd=cwd, env={**os.environ, **ENVIRONMENT}, text=True,
                          errors="replace", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                family = [process.pid, *descendants(process.pid)]
                # A launcher that is asked first removes its shared-memory files.
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(3)
                kill_all(family)


def execute(command: Sequence[str], status: int | None = 0, cwd: Path | None = None,
            limit: float = HANG_SECONDS) -> Outcome:
    """Raises WrongStatus unless the exit status is `status`; None accepts any."""
    start = time.monotonic()
    with started(command, cwd) as process:
        stdout, stderr = process.communicate(timeout=limit)
    if status not in (None, process.returncode):
        raise WrongStatus(f"exit status {process.returncode}, not {status}\n{stderr}{stdout}")
    return Outcome(process.returncode, stdout, stderr, time.monotonic() - start)


def measure(command: Sequence[str], folder: Path, status: int | None = 0,
            limit: float = HANG_SECONDS) -> Run:
    return Run(execute([*command, "-o", str(folder)], status, limit=limit), folder)


def stored_rows(folder: Path) -> list[str]:
    """The whole rows of a run that may still be going, without the header."""
    with suppress(FileNotFoundError):
        return (folder / "cells.csv").read_text().split("\n")[1:-1]
    return []


def local_ranks(count: int, program: Path = MESHBW) -> list[str]:
    return [*NO_GPUS, "mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
            "--mca", "pml", "ob1", "-n", str(count), str(program)]


def measure_cluster(layout: Layout, arguments: Sequence[str], folder: Path,
                    status: int | None = 0) -> Run:
    """Measures the shaped fabric. The outcome's seconds are mpirun's alone."""
    with make_cluster(layout) as cluster:
        return measure(cluster.mpirun([*ALONE, "--nic", FABRIC, *arguments]), folder, status)


def why_no_double() -> str | None:
    if (BUILD / "tests/doubles/libcuda.so.1").exists():
        return None
    return "the CUDA double is not built; it needs the CUDA toolkit"


def on_double(machine: str) -> list[str]:
    """`machine` is a model and its options, as tests/doubles/run takes them."""
    return [DOUBLE, *machine.split(), "--"]


def modelled_values(machine: str, cells: Sequence[Cell]) -> list[float]:
    """What the double's model says that each cell gets alone, at the cell's message size."""
    sizes = [f"{size}B" for size in {max(cell.bytes, 1) for cell in cells}]
    table = execute([DOUBLE, *machine.split(), "--expect", *sizes]).stdout
    model = {(int(row["src"]), int(row["dst"]), row["operation"], row["engine"], int(row["bytes"])):
             float(row["value"]) for row in csv.DictReader(io.StringIO(table))}

    def value(cell: Cell) -> float:
        name, engine = (cell.test, "sm") if cell.unit == "us" else cell.test.rsplit("_", 1)
        operation = name.removeprefix("mesh_").removeprefix("duplex_").removesuffix("_copy")
        return model[cell.src, cell.dst, operation, engine, max(cell.bytes, 1)]

    return [value(cell) for cell in cells]
