"""The models that have Graphcore IPUs. Each rack has one host, and stands in for poprun there."""

import argparse
from pathlib import Path

from tests.doubles.machine import LIBRARIES, Family, Machine, libraries
from tests.doubles.poplar.model import FAULT_FORMS, MODELS, Pod

BUILT = LIBRARIES / "poplar"
CALLS = "libmeshbw_poplar.so"
INSTALLED = {None: "libpoplar.so", "missing": "", "old": "libold_poplar.so"}


class World(Machine):
    def __init__(self, pod: Pod, library: str) -> None:
        self.hosts, self.devices_per_host = pod.racks, pod.size
        self.pod, self.library = pod, library
        self.installed = Path()

    def describe(self, folder: Path) -> None:
        if not (BUILT / CALLS).exists():
            raise ValueError(f"no double in {BUILT}: build with -Dtests=true")
        with (folder / "poplar").open("w") as out:
            self.pod.write(out)
        self.installed = folder / "sdk"
        self.installed.mkdir()
        (self.installed / CALLS).symlink_to(BUILT / CALLS)
        if self.library:
            (self.installed / "libpoplar.so").symlink_to(BUILT / self.library)

    def on_host(self, host: int) -> list[str]:
        size = self.pod.size
        poprun = [f"POPDIST_NUM_TOTAL_REPLICAS={size * self.hosts}",
                  f"POPDIST_NUM_LOCAL_REPLICAS={size}", "POPDIST_NUM_IPUS_PER_REPLICA=1",
                  f"POPDIST_REPLICA_INDEX_OFFSET={size * host}"]
        return [*libraries([self.installed]), "CUDA_VISIBLE_DEVICES=",
                "IPUOF_VIPU_API_PARTITION_ID=modelled", *(poprun if self.hosts > 1 else [])]


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--ipu-links", choices=["mesh", "torus"], help="the partition's shape, as Poplar knows it")
    add("--gw-links", choices=["looped", "switched"], default="looped")
    add("--poplar", choices=["missing", "old"], help="libpoplar.so is not the one built with")
    add("--program-bytes", type=int, default=Pod.program_bytes, metavar="N",
        help="of code that a Poplar program puts on each tile")


def make_world(options: argparse.Namespace) -> World:
    size, racks, torus = MODELS[options.model]
    size = size if options.gpus is None else options.gpus
    racks = racks if options.hosts is None else options.hosts
    if size not in (1, 2, 4, 8, 16, 32, 64) or not 1 <= racks <= 16:
        raise ValueError("--devices must be a power of two to 64, and --hosts from 1 to 16")
    pod = Pod(size, racks, options.ipu_links == "torus" if options.ipu_links else torus,
              options.gw_links == "switched", options.program_bytes)
    for spec in options.fault:
        try:
            pod.plant(spec)
        except ValueError as error:
            raise ValueError(f"--fault {spec!r}: {error}") from error
    if options.ranks_per_host is None:
        options.ranks_per_host = 1 if racks > 1 else 0
    return World(pod, INSTALLED[options.poplar])


FAMILY = Family(list(MODELS), FAULT_FORMS, make_world, add_options)
