"""Assertions that several test files share."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pytest

from tests.cluster.network import Layout
from tests.harness import Cell, Run, all_pairs, execute, modelled_values
from tests.schema import assert_json_fits_schema

NETWORK_TESTS = ["mesh_write", "mesh_read", "mesh_latency", "duplex_write", "duplex_read"]
# A cell that a busy machine keeps from settling is sampled for half of its timeout.
BRIEFLY = ["--timeout", "2"]
QUICK = ["-t", "mesh_write", "-b", "64K", *BRIEFLY]
# Wide, for a busy machine, yet far below the factor of two that each mistake here would cause.
TOLERANCE = 0.08


def assert_fits_schema(run: Run) -> None:
    assert_json_fits_schema(run.json)


def assert_full_mesh(run: Run, tests: Sequence[str], endpoints: int) -> None:
    """These tests and no others ran, with one good cell for each pair."""
    assert sorted((cell.test, cell.pair) for cell in run.cells) == sorted(
        (test, pair) for test in tests for pair in all_pairs(endpoints))
    assert [cell for cell in run.cells if not (cell.status == "ok" and cell.value > 0)] == []


def assert_refused(command: Sequence[str], folder: Path, *words: str) -> None:
    """Exit status 2, one message that holds each of `words`, no results and no change on disk."""
    def contents() -> dict[Path, bytes | None]:
        return {path: path.read_bytes() if path.is_file() else None for path in watched.rglob("*")}

    watched = next(parent for parent in folder.parents if parent.is_dir())
    before = contents()
    outcome = execute([*command, "-o", str(folder)], status=2)
    assert len(outcome.messages) == 1, outcome.stderr
    assert [word for word in words if word not in outcome.messages[0]] == [], outcome.messages[0]
    assert outcome.stdout == ""
    assert contents() == before


def _assert_values(cells: Sequence[Cell], true: Sequence[float], tolerance: float) -> None:
    keys = [(cell.test, cell.pair) for cell in cells]
    assert cells
    assert {key: cell.value for key, cell in zip(keys, cells)} == pytest.approx(
        dict(zip(keys, true)), rel=tolerance)


def assert_true_rates(cells: Sequence[Cell], layout: Layout) -> None:
    """A busy machine can slow a cell, which must then say how unsure it is."""
    true = [layout.true_gbps(layout.host_of(cell.src), layout.host_of(cell.dst)) for cell in cells]
    _assert_values([replace(cell, value=min(cell.value + cell.uncertainty, max(cell.value, rate)))
                    for cell, rate in zip(cells, true)], true, TOLERANCE)


def assert_modelled(machine: str, cells: Sequence[Cell]) -> None:
    _assert_values(cells, modelled_values(machine, cells), 0.01)
