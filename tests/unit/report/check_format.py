#!/usr/bin/python3
"""Read a stored run with other people's parsers: check_format.py SAMPLE_RUN SCHEMA."""

import csv
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import jsonschema  # type: ignore


def check_schema(run: Any, schema: Any) -> None:
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    validator.validate(run)
    assert not validator.is_valid({**run, "tests": [{**run["tests"][0], "status": [["fine"]]}]})


def check_line_layout(text: str) -> None:
    """A line opens a container, closes one, or is JSON by itself."""
    for line in text.splitlines():
        value = re.sub(r'^"\w+": ', "", line.strip()).removesuffix(",")
        if value not in ("{", "[", "]", "}"):
            json.loads(value)


def check_files_agree(run: Any, rows: list[dict[str, str]]) -> None:
    assert len(rows) == len({(row["test"], row["src"], row["dst"]) for row in rows}) == 3 * 12 + 4
    tests = {test["name"]: test for test in run["tests"]}
    for row in rows:
        test = tests[row["test"]]
        src, dst = int(row["src"]) if test["shape"] == "pairs" else 0, int(row["dst"])
        assert row["status"] == test["status"][src][dst]
        for key in ("value", "uncertainty"):
            assert (float(row[key]) if row[key] else None) == test[key][src][dst]
        label = run["labels"][test["label"][src][dst]]
        assert int(row["bytes"]) == label["bytes"] == 64 * 2**20
        assert row["detail"] == label["detail"].replace("\n", r"\x0a")


def main() -> None:
    sample_run, schema = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sample_run, "4", "2", folder], check=True)
        text = Path(folder, "run.json").read_text(encoding="utf-8")
        with Path(folder, "cells.csv").open(encoding="utf-8", newline="") as cells:
            rows = list(csv.DictReader(cells, strict=True))
    run = json.loads(text)
    check_schema(run, json.loads(Path(schema).read_text(encoding="utf-8")))
    check_line_layout(text)
    check_files_agree(run, rows)
    assert run["paths"]["class"][1] == [0, None, 0, 0]
    assert run["paths"]["uses"][1] == [[1, 0], [], [1, 2], [1, 3]]


if __name__ == "__main__":
    main()
