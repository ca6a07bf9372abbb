"""The models that have NVIDIA GPUs, RoCE ports or both."""

import argparse
import csv
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from tests.doubles.machine import LIBRARIES, Family, Machine, libraries
from tests.doubles.models import (FAULT_FORMS, MODELS, Cluster, packed_links, write_expected,
                                  write_world)
from tests.doubles.verbs.ports import (PORT_FAULT_FORMS, RAILS, SITES, Fabric, why_no_ports,
                                       write_ports, write_sysfs)

MAX_GPUS = 144  # as in world.h
BUSY_RECORD = struct.Struct("=QQ")  # struct busy_time; an array of them starts the shared file


@dataclass
class World(Machine):
    hosts: int
    devices_per_host: int
    cluster: Cluster | None
    fabric: Fabric | None

    def __post_init__(self) -> None:
        self.has_network = self.fabric is not None

    def describe(self, folder: Path) -> None:
        # Without these checks, a machine's real libraries would be loaded in place of the doubles.
        if self.cluster:
            if not (LIBRARIES / "libcuda.so.1").exists():
                raise ValueError(f"no double in {LIBRARIES}: build with CUDA and -Dtests=true")
            with (folder / "model").open("w") as out:
                write_world(self.cluster, out)
            (folder / "links").write_bytes(b"".join(packed_links(self.cluster)))
            (folder / "shared").touch()
        if self.fabric:
            if why_no_ports():
                raise ValueError(why_no_ports())
            with (folder / "ports").open("w") as out:
                write_ports(self.fabric, out)
            write_sysfs(self.fabric, folder)

    def on_host(self, host: int) -> list[str]:
        if not self.fabric:
            return libraries()
        words = libraries([LIBRARIES / "verbs"], ["libkernel.so"])
        if not self.cluster:
            words.append("CUDA_VISIBLE_DEVICES=")
        # `--nic lo` would leave out the ports.
        words += ["UCX_NET_DEVICES=lo", f"MESHBW_DOUBLE_GPUDIRECT={self.fabric.gpudirect}"]
        if host in self.fabric.memlock_kib:
            words += ["prlimit", f"--memlock={self.fabric.memlock_kib[host] << 10}"]
        return words

    def binding(self, device: int) -> list[str]:
        return [f"CUDA_VISIBLE_DEVICES={device}"]

    def write_expected(self, sizes: list[int], out: TextIO) -> None:
        if not self.cluster:
            raise ValueError("--expect is for paths between GPUs, and this model has none")
        write_expected(self.cluster, sizes, out)

    def write_link_time(self, folder: Path, out: TextIO) -> None:
        if not self.cluster:
            raise ValueError("--link-time is for GPUs, and this model has none")
        size = len(self.cluster.gpus) * BUSY_RECORD.size
        shared = (folder / "shared").read_bytes()
        records = BUSY_RECORD.iter_unpack(shared[:size].ljust(size, b"\0"))
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(["gpu", "transfer_seconds", "other_seconds"])
        for gpu, (transfer_ns, other_ns) in enumerate(records):
            writer.writerow([gpu, f"{transfer_ns / 1e9:.9f}", f"{other_ns / 1e9:.9f}"])


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--domains", type=int, metavar="N", help="NVLink domains, of equal clique id")
    add("--no-imex", action="store_true", help="no host has an IMEX channel")
    add("--rails", choices=RAILS, default="joined", help="what becomes of packets between rails")
    add("--gpudirect", choices=["dma-buf", "peer-memory", "none"], default="dma-buf")


def make_world(options: argparse.Namespace) -> World:
    site = SITES.get(options.model)
    if site:
        model = MODELS[site.gpu_model] if site.gpu_model else None
        hosts, devices, domains = site.hosts, site.rails, site.domains
    else:
        model = MODELS[options.model]
        hosts, devices, domains = model.hosts, model.gpus_per_host, 1
    hosts = hosts if options.hosts is None else options.hosts
    devices = devices if options.gpus is None else options.gpus
    domains = min(domains, hosts) if options.domains is None else options.domains
    if hosts < 1 or devices < 1 or hosts * devices > MAX_GPUS:
        raise ValueError(f"--hosts and --gpus must give 1 to {MAX_GPUS} GPUs")
    if not 1 <= domains <= hosts:
        raise ValueError(f"--domains must be 1 to {hosts}, the number of hosts")
    cluster = (Cluster(model, hosts, devices, domains, not options.no_imex, options.distinct)
               if model else None)
    fabric = (Fabric(site._replace(hosts=hosts, rails=devices), options.rails, options.gpudirect)
              if site else None)
    for spec in options.fault:
        try:
            if not (fabric and fabric.plant(spec)) and cluster:
                cluster.plant(spec)
        except ValueError as error:
            raise ValueError(f"--fault {spec!r}: {error}") from error
    return World(hosts, devices, cluster, fabric)


FAMILY = Family([*MODELS, *SITES], f"{FAULT_FORMS}; with ports: {PORT_FAULT_FORMS}", make_world,
                add_options)
