"""The commands of docs/launchers.md, so that tests run what the page shows."""

from tests.cluster.command import ROOT
from tests.manual import commands


def from_the_manual(program: str) -> str:
    (line,) = (line for line in commands(ROOT / "docs/launchers.md") if line.split()[0] == program)
    return line
