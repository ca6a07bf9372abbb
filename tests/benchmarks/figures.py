"""What a benchmark case is given, and what it gives back."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal


class Skip(Exception):
    """The case, or a peer in it, cannot run on this machine."""


@dataclass(frozen=True)
class Target:
    """A limit on a figure's median. It may be a peer's figure, given by its name."""

    relation: Literal["<=", ">=", "=="]
    limit: float | str


@dataclass(frozen=True)
class Figure:
    """One try's result. Without a target it is there for comparison."""

    name: str
    value: float
    unit: str
    target: Target | None = None


@dataclass(frozen=True)
class Absent:
    """A figure that could not be had."""

    name: str
    reason: str


@dataclass(frozen=True)
class Scratch:
    root: Path

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.root))


def require(reason: str | None) -> None:
    if reason:
        raise Skip(reason)


def why_no_peer(program: str) -> str | None:
    return None if shutil.which(program) else f"{program} is not on PATH"


def why_not_built(program: Path) -> str | None:
    return None if program.exists() else "the tests are not built; run scripts/setup --tests"


def percent_above(value: float, true: float) -> float:
    return 100 * (value / true - 1)


def worst_error(values: list[float], true: list[float]) -> float:
    """In percent, either way."""
    return max(abs(percent_above(*pair)) for pair in zip(values, true, strict=True))
