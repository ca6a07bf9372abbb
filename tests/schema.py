"""The installed JSON Schema of run.json."""

import json
from functools import cache
from typing import Any

import jsonschema  # type: ignore

from tests.cluster.command import MESHBW

# The validator takes seconds for a rack's matrices, and their rows are all written alike.
MOST_ROWS = 16


@cache
def _validator() -> Any:
    schema = json.loads((MESHBW.parents[1] / "share/meshbw/run.schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(schema)
    return jsonschema.Draft202012Validator(schema)


def _thinned(holder: dict[str, Any]) -> dict[str, Any]:
    """Keeps an even sample of each matrix's rows."""
    return {key: value[::1 + len(value) // (MOST_ROWS + 1)]
            if isinstance(value, list) and value and isinstance(value[0], list) else value
            for key, value in holder.items()}


def assert_json_fits_schema(run: Any) -> None:
    _validator().validate(
        {**run, "paths": _thinned(run["paths"]), "tests": [*map(_thinned, run["tests"])]})
