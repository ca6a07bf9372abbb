"""The commands on stored runs, as tests call them."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from tests.cluster.command import MESHBW
from tests.harness import Cell, execute


def verdict_of(path: Path, status: int, *options: str) -> Any:
    return json.loads(
        execute([str(MESHBW), "check", str(path), "--format", "json", *options], status).stdout)


def report(path: Path, *options: str) -> str:
    return execute([str(MESHBW), "report", str(path), *options]).stdout


def cells_of(path: Path) -> list[Cell]:
    rows = csv.DictReader(io.StringIO(report(path, "--format", "csv")), strict=True)
    return [Cell.parse(row) for row in rows]


def refusal(command: str, path: Path, *options: str) -> str:
    """The one line of an exit with status 2."""
    outcome = execute([str(MESHBW), command, str(path), *options], status=2)
    assert outcome.stdout == ""
    (message,) = outcome.stderr.splitlines()
    return message
