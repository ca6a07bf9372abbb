"""Thousands of endpoints on one machine, from a plugin of tiny devices."""

import shutil
from itertools import pairwise
from pathlib import Path

from tests.cluster.command import BUILD, MESHBW
from tests.harness import local_ranks

PER_HOST = 64
SLOW_SENDER = PER_HOST + 7
PHANTOM = BUILD / "tests/crowd/phantom"
PHANTOM_SLOW_SENDER = 1


def _install(program: Path, prefix: Path) -> Path:
    """With that plugin alone."""
    for source, folder in ((program, "bin"), (BUILD / "tests/crowd/crowd.so", "lib/meshbw")):
        (prefix / folder).mkdir(parents=True)
        shutil.copy(source, prefix / folder)
    return prefix / "bin" / program.name


def on_phantom(endpoints: int, scratch: Path) -> list[str]:
    """Rank 0 alone, whose commands are answered at once. It logs its rounds in `scratch`."""
    return ["env", f"PHANTOM_ENDPOINTS={endpoints}", f"PHANTOM_ROUNDS={scratch / 'rounds'}",
            str(_install(PHANTOM, scratch))]


def phantom_rounds(scratch: Path) -> list[tuple[int, float]]:
    """For each round but the last: its endpoints, and the CPU seconds until the next one began."""
    lines = [line.split() for line in (scratch / "rounds").read_text().splitlines()]
    return [(int(this[0]), float(then[1]) - float(this[1])) for this, then in pairwise(lines)]


def on_crowd(hosts: int, scratch: Path) -> list[str]:
    """Real ranks and workers, and a host name for each rank. Needs root."""
    *launcher, program = local_ranks(hosts, _install(MESHBW, scratch))
    return [*launcher, "unshare", "--uts", "sh", "-c",
            'hostname "node$OMPI_COMM_WORLD_RANK" && exec "$@"', "sh", program, "-t", "mesh_write"]
