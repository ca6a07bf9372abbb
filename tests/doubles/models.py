"""The modelled clusters, the faults that can be planted in them, and what they should measure."""

import csv
import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TextIO

MIB = 1 << 20
COPY_OVERHEAD_NS = 2000
LINK_SPREAD = 0.005


@dataclass(frozen=True)
class Model:
    """One kind of machine. Rates are in GB/s, as (copy engine, SM)."""

    gpu_name: str
    hosts: int
    gpus_per_host: int
    capability: tuple[int, int]
    memory_mib: int
    l2_mib: int
    nvlinks: int
    multinode: bool
    read: tuple[float, float]
    write: tuple[float, float]
    host_to_device: tuple[float, float]
    device_to_host: tuple[float, float]
    local: tuple[float, float]
    cached: tuple[float, float]
    peer_load_ns: float
    host_load_ns: float
    local_load_ns: float
    cached_load_ns: float


MODELS = {
    "hgx8": Model(
        gpu_name="H100 (modelled)", hosts=1, gpus_per_host=8, capability=(9, 0),
        memory_mib=81559, l2_mib=50, nvlinks=18, multinode=False,
        read=(395, 343), write=(397, 350), host_to_device=(55, 38), device_to_host=(57, 50),
        local=(1400, 1300), cached=(3500, 3300),
        peer_load_ns=827, host_load_ns=1200, local_load_ns=400, cached_load_ns=150),
    "nvl72": Model(
        gpu_name="GB200 (modelled)", hosts=18, gpus_per_host=4, capability=(10, 0),
        memory_mib=189471, l2_mib=126, nvlinks=18, multinode=True,
        read=(798, 740), write=(775, 717), host_to_device=(201, 185), device_to_host=(193, 177),
        local=(3200, 3000), cached=(8000, 7500),
        peer_load_ns=1727, host_load_ns=586, local_load_ns=420, cached_load_ns=160),
    "pcie4": Model(
        gpu_name="A100 PCIe (modelled)", hosts=1, gpus_per_host=4, capability=(8, 0),
        memory_mib=40960, l2_mib=40, nvlinks=0, multinode=False,
        read=(22, 19), write=(24, 21), host_to_device=(25, 23), device_to_host=(26, 24),
        local=(680, 640), cached=(1900, 1800),
        peer_load_ns=1900, host_load_ns=1300, local_load_ns=450, cached_load_ns=170),
}

# In the order of enum link_fault in world.h, after LINK_HEALTHY.
LINK_FAULTS = ("corrupt", "drop", "stale", "hang", "error")
FAULT_FORMS = ("slow-link:SRC:DST:FACTOR, slow-sender:GPU:FACTOR, slow-receiver:GPU:FACTOR, "
               + "".join(f"{name}:SRC:DST, " for name in LINK_FAULTS)
               + "uplink:FIRST:LAST:GBPS, free-memory:GPU:MIB")

Link = tuple[int, int]


@dataclass
class Cluster:
    """A model at a chosen size, with its faults. GPUs are numbered from 0, host after host."""

    model: Model
    hosts: int
    gpus_per_host: int
    domains: int = 1
    imex: bool = True
    slowdowns: dict[Link, float] = field(default_factory=dict)
    link_faults: dict[Link, str] = field(default_factory=dict)
    free_mib: dict[int, int] = field(default_factory=dict)
    uplink: tuple[int, int, float] = (0, -1, 0)

    @property
    def gpus(self) -> range:
        return range(self.hosts * self.gpus_per_host)

    def host(self, gpu: int) -> int:
        return gpu // self.gpus_per_host

    def domain(self, gpu: int) -> int:
        return self.host(gpu) * self.domains // self.hosts

    def links(self) -> Iterator[Link]:
        return ((src, dst) for src in self.gpus for dst in self.gpus if src != dst)

    def joined(self, src: int, dst: int) -> bool:
        fabric = self.model.multinode and self.imex and self.domain(src) == self.domain(dst)
        return fabric or self.host(src) == self.host(dst)

    def speed(self, src: int, dst: int) -> float:
        """Of one directed link, relative to the model's figure."""
        spread = random.Random(f"{src}>{dst}").uniform(-LINK_SPREAD, LINK_SPREAD)
        return (1 + spread) * self.slowdowns.get((src, dst), 1)

    def plant(self, spec: str) -> None:
        """Raises ValueError, with the cause, for a fault that is not valid here."""
        match spec.split(":"):
            case ["slow-link", src, dst, factor]:
                self._slow([self._link(src, dst)], factor)
            case ["slow-sender", gpu, factor]:
                self._slow([link for link in self.links() if link[0] == self._gpu(gpu)], factor)
            case ["slow-receiver", gpu, factor]:
                self._slow([link for link in self.links() if link[1] == self._gpu(gpu)], factor)
            case [name, src, dst] if name in LINK_FAULTS:
                self.link_faults[self._link(src, dst)] = name
            case ["uplink", first, last, rate]:
                self.uplink = (self._gpu(first), self._gpu(last), positive(rate))
            case ["free-memory", gpu, mib]:
                self.free_mib[self._gpu(gpu)] = int(positive(mib))
            case _:
                raise ValueError(f"use one of {FAULT_FORMS}")

    def _gpu(self, text: str) -> int:
        if int(text) not in self.gpus:
            raise ValueError(f"GPUs are numbered 0 to {self.gpus[-1]}")
        return int(text)

    def _link(self, src: str, dst: str) -> Link:
        if self._gpu(src) == self._gpu(dst):
            raise ValueError("a link joins two different GPUs")
        return int(src), int(dst)

    def _slow(self, links: list[Link], factor: str) -> None:
        for link in links:
            self.slowdowns[link] = self.slowdowns.get(link, 1) * positive(factor)


def positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise ValueError(f"{text} is not a positive number")
    return float(text)


def cells_alone(cluster: Cluster, size: int) -> Iterator[tuple[int, int, str, str, float, str]]:
    """What each flow gets alone, with messages of `size` bytes and a working set beyond L2."""
    model = cluster.model

    def rates(src: int, dst: int, operation: str, plateaus: tuple[float, float], speed: float,
              cap: float) -> Iterator[tuple[int, int, str, str, float, str]]:
        for engine, plateau, overhead_ns in zip(("ce", "sm"), plateaus, (COPY_OVERHEAD_NS, 0)):
            rate = speed / (1 / plateau + overhead_ns / size)
            yield src, dst, operation, engine, min(rate, cap), "GB/s"

    unlimited = float("inf")
    first, last, uplink_rate = cluster.uplink
    for src, dst in cluster.links():
        if cluster.joined(src, dst):
            speed = cluster.speed(src, dst)
            cap = uplink_rate if first <= src <= last and not first <= dst <= last else unlimited
            yield from rates(src, dst, "write", model.write, speed, cap)
            yield from rates(src, dst, "read", model.read, speed, cap)
            yield src, dst, "latency", "sm", model.peer_load_ns / speed / 1000, "us"
    for gpu in cluster.gpus:
        yield from rates(gpu, gpu, "host_to_device", model.host_to_device, 1, unlimited)
        yield from rates(gpu, gpu, "device_to_host", model.device_to_host, 1, unlimited)
        yield from rates(gpu, gpu, "local", model.local, 1, unlimited)
        yield gpu, gpu, "host_latency", "sm", model.host_load_ns / 1000, "us"
        yield gpu, gpu, "local_latency", "sm", model.local_load_ns / 1000, "us"


def write_expected(cluster: Cluster, sizes: list[int], out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(["src", "dst", "operation", "engine", "bytes", "value", "unit"])
    for size in sizes:
        for src, dst, operation, engine, value, unit in cells_alone(cluster, size):
            writer.writerow([src, dst, operation, engine, size, f"{value:.6g}", unit])


def write_world(cluster: Cluster, out: TextIO) -> None:
    """The description that world.c reads, in its order."""
    model = cluster.model
    print(model.gpu_name, file=out)
    print(len(cluster.gpus), cluster.gpus_per_host, *model.capability, model.memory_mib * MIB,
          model.l2_mib * MIB, model.nvlinks, int(model.multinode), int(cluster.imex),
          COPY_OVERHEAD_NS, *cluster.uplink, file=out)
    print(*model.read, model.peer_load_ns, file=out)
    print(*model.write, model.peer_load_ns, file=out)
    print(*model.host_to_device, model.host_load_ns, file=out)
    print(*model.device_to_host, model.host_load_ns, file=out)
    print(*model.local, model.local_load_ns, file=out)
    print(*model.cached, model.cached_load_ns, file=out)
    for src in cluster.gpus:
        print(cluster.domain(src), cluster.free_mib.get(src, model.memory_mib) * MIB, file=out)
        for dst in cluster.gpus:
            fault = cluster.link_faults.get((src, dst))
            print(cluster.speed(src, dst), LINK_FAULTS.index(fault) + 1 if fault else 0, file=out)
