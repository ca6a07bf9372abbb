"""The models that have Ascend NPUs."""

import argparse
from pathlib import Path

from tests.doubles.ascend.model import FAULT_FORMS, MAX_NPUS, MODELS, Cluster
from tests.doubles.machine import LIBRARIES, Family, Machine, libraries, prefixed

BUILT = LIBRARIES / "ascend"
PARTS = ("libacl_rt.so", "libhccl.so", "libopapi.so", "hccn_tool")


class World(Machine):
    def __init__(self, cluster: Cluster, parts: list[str], logical_ids: list[str]) -> None:
        self.hosts, self.devices_per_host = cluster.hosts, cluster.per_host
        self.cluster, self.parts, self.logical_ids = cluster, parts, logical_ids
        self.installed = Path()

    def describe(self, folder: Path) -> None:
        if not (BUILT / PARTS[0]).exists():
            raise ValueError(f"no double in {BUILT}: build with -Dtests=true")
        with (folder / "ascend").open("w") as out:
            self.cluster.write(out)
        self.installed = folder / "cann"
        self.installed.mkdir()
        for part in self.parts:
            (self.installed / part).symlink_to(BUILT / part)

    def on_host(self, host: int) -> list[str]:
        return [*libraries([self.installed]), prefixed("PATH", self.installed),
                "CUDA_VISIBLE_DEVICES=",
                *(f"HCCL_LOGIC_SUPERPOD_ID={name}" for name in self.logical_ids[host:host + 1])]

    def binding(self, device: int) -> list[str]:
        return [f"ASCEND_RT_VISIBLE_DEVICES={device}"]


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--superpods", type=int, default=1, metavar="N", help="physical Ascend SuperPoDs")
    add("--logical-ids", type=lambda text: text.split(","), default=[], metavar="ID,...",
        help="HCCL_LOGIC_SUPERPOD_ID of the first hosts")
    add("--without", action="append", default=[], choices=PARTS, help="leave out a part of CANN")
    add("--old-cann", action="store_true", help="the Ascend runtime is from before CANN 8.5")


def make_cluster(model: str, hosts: int | None = None, npus: int | None = None) -> Cluster:
    usual_hosts, usual_npus, is_a3, roce_is_routed = MODELS[model]
    return Cluster(usual_hosts if hosts is None else hosts, usual_npus if npus is None else npus,
                   is_a3, roce_is_routed)


def make_world(options: argparse.Namespace) -> World:
    cluster = make_cluster(options.model, options.hosts, options.gpus)
    cluster.superpods = options.superpods
    if cluster.hosts < 1 or not 1 <= len(cluster.npus) <= MAX_NPUS or cluster.per_host > 16:
        raise ValueError(f"--hosts and --devices must give 1 to {MAX_NPUS} NPUs, 16 on a host")
    for spec in options.fault:
        try:
            cluster.plant(spec)
        except ValueError as error:
            raise ValueError(f"--fault {spec!r}: {error}") from error
    parts = [part for part in PARTS if part not in options.without]
    return World(cluster, ["libascendcl.so"] if options.old_cann else parts, options.logical_ids)


FAMILY = Family(list(MODELS), FAULT_FORMS, make_world, add_options)
