"""Thousands of endpoints on one machine, from a plugin of tiny devices."""

import shutil
from pathlib import Path

from tests.cluster.command import BUILD, MESHBW
from tests.harness import local_ranks

PER_HOST = 64
SLOW_SENDER = PER_HOST + 7


def on_crowd(hosts: int, scratch: Path) -> list[str]:
    """Installs meshbw with that plugin alone, and gives each rank a host name. Needs root."""
    for source, folder in ((MESHBW, "bin"), (BUILD / "tests/crowd/crowd.so", "lib/meshbw")):
        (scratch / folder).mkdir(parents=True)
        shutil.copy(source, scratch / folder)
    *launcher, program = local_ranks(hosts, scratch / "bin/meshbw")
    return [*launcher, "unshare", "--uts", "sh", "-c",
            'hostname "node$OMPI_COMM_WORLD_RANK" && exec "$@"', "sh", program, "-t", "mesh_write"]
