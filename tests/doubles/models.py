"""The modelled clusters, the faults that can be planted in them, and what they should measure."""

import csv
import random
import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field, replace
from typing import TextIO

MIB = 1 << 20
LINK_RECORD = struct.Struct("@ddidd")  # struct link, in world.h
COPY_OVERHEAD_NS = 2000
TMA_LOAD_NS = 200  # more than an SM's own load; as in kernels.c
LINK_SPREAD = 0.005
DISTINCT_SPREAD = 0.05
SCRAMBLING_PRIME = 7919
NOISE = 0.001  # of each batch's time
ENGINES = ("ce", "sm", "tma")
# Blocks that reach an engine's rate; fewer get their share of it. A copy engine uses none.
SATURATING_BLOCKS = (0, 76, 15)
HOPPER = (9, 0)
# The links to host memory that each EGM test crosses.
EGM_WAYS = {"egm": ("host_to_device", "device_to_host"), "egm_to_device": ("host_to_device",)}
PCIE_LANES = 16
NEVER = float("inf")
# Where planted damage begins, in bytes from the start of a message; as in copy.c.
FLIPPED_OFFSET = 1000
MISPLACED_OFFSET = 4096

Rates = tuple[float, float, float]


@dataclass(frozen=True)
class Model:
    """One kind of machine. Rates are in GB/s, for each of ENGINES."""

    gpu_name: str
    hosts: int
    gpus_per_host: int
    capability: tuple[int, int]
    memory_mib: int
    l2_mib: int
    nvlinks: int
    multinode: bool
    pcie_generation: int
    c2c_links: int  # to the host, in place of PCIe
    link_mbps: int  # of one NVLink, as NVML states it
    sms: int
    cores: int
    sm_mhz: int
    memory_mhz: int
    memory_bus_bits: int
    read: Rates
    write: Rates
    host_to_device: Rates
    device_to_host: Rates
    local: Rates
    cached: Rates
    peer_load_ns: float
    host_load_ns: float
    local_load_ns: float
    cached_load_ns: float
    direct: bool = False  # NVLinks join the GPUs with no switch


MODELS = {
    "hgx8": Model(
        gpu_name="H100 (modelled)", hosts=1, gpus_per_host=8, capability=(9, 0),
        memory_mib=81559, l2_mib=50, nvlinks=18, multinode=False, pcie_generation=5, c2c_links=0,
        link_mbps=26562, sms=132, cores=16896, sm_mhz=1980,
        memory_mhz=2619, memory_bus_bits=5120,
        read=(395, 343, 356), write=(397, 350, 364), host_to_device=(55, 38, 41),
        device_to_host=(57, 50, 52), local=(1400, 1300, 1350), cached=(3500, 3300, 3400),
        peer_load_ns=827, host_load_ns=1200, local_load_ns=400, cached_load_ns=150),
    "nvl72": Model(
        gpu_name="GB200 (modelled)", hosts=18, gpus_per_host=4, capability=(10, 0),
        memory_mib=189471, l2_mib=126, nvlinks=18, multinode=True, pcie_generation=4, c2c_links=5,
        link_mbps=53125, sms=152, cores=19456, sm_mhz=2062,
        memory_mhz=3996, memory_bus_bits=7936,
        read=(798, 740, 763), write=(775, 717, 748), host_to_device=(201, 185, 191),
        device_to_host=(193, 177, 183), local=(3200, 3000, 3100), cached=(8000, 7500, 7700),
        peer_load_ns=1727, host_load_ns=586, local_load_ns=420, cached_load_ns=160),
    "pcie4": Model(
        gpu_name="A100 PCIe (modelled)", hosts=1, gpus_per_host=4, capability=(8, 0),
        memory_mib=40960, l2_mib=40, nvlinks=0, multinode=False, pcie_generation=4, c2c_links=0,
        link_mbps=0, sms=108, cores=6912, sm_mhz=1410,
        memory_mhz=1215, memory_bus_bits=5120,
        read=(22, 19, 0), write=(24, 21, 0), host_to_device=(25, 23, 0),
        device_to_host=(26, 24, 0), local=(680, 640, 0), cached=(1900, 1800, 0),
        peer_load_ns=1900, host_load_ns=1300, local_load_ns=450, cached_load_ns=170),
}
MODELS["direct4"] = replace(MODELS["pcie4"], gpu_name="A100 SXM (modelled)", nvlinks=12,
                            link_mbps=25000, direct=True, read=(92, 76, 0), write=(93, 78, 0))

LINK_FAULTS = ("corrupt", "drop", "stale", "hang", "error", "misplace", "wrong-peer")
# In the order of enum link_fault in world.h.
LINK_STATES = ("healthy", *LINK_FAULTS, "corrupt-once")
GPU_FLAGS = ("no-context", "exclusive", "missing", "throttle", "link-errors", "unregistered",
             "hidden-users", "other-clique", "no-channel", "no-daemon", "old-driver",
             "old-firmware", "slow-slot", "no-multicast", "no-egm")
FAULT_FORMS = ", ".join([
    "slow-link:SRC:DST:FACTOR", "slow-sender:GPU:FACTOR", "slow-receiver:GPU:FACTOR",
    "slow-fabric:FACTOR", "own-speed:GPU:FACTOR",
    "fade:GPU:FACTOR:SECONDS", "uplink:FIRST:LAST:GBPS",
    *(f"{name}:SRC:DST" for name in LINK_FAULTS), "corrupt-once:SRC:DST:SECONDS",
    "flap:SRC:DST:FROM:UNTIL", "dead-port:GPU", "lost:GPU[:TRANSFERS]", "lost-links:GPU:COUNT",
    "pcie-width:GPU:LANES", "busy:GPU[:SECONDS]", "free-memory:GPU:MIB",
    *(f"{name}:GPU" for name in GPU_FLAGS)])

Link = tuple[int, int]


@dataclass(frozen=True)
class LinkFault:
    """It holds between two times, in seconds from the cluster's first transfer between GPUs."""

    name: str = "healthy"
    start: float = 0
    end: float = NEVER


@dataclass
class Health:
    """One GPU's faults, in the order that world.c reads them."""

    free_mib: float = NEVER
    lost_after: float = NEVER  # transfers
    lost_links: int = 0
    pcie_width: int = PCIE_LANES
    fade_factor: float = 1
    fade_start: float = NEVER
    busy_seconds: float = 0
    flags: int = 0  # a bit for each of GPU_FLAGS, as enum gpu_flag in world.h


@dataclass
class Cluster:
    """A model at a chosen size, with its faults. GPUs are numbered from 0, host after host."""

    model: Model
    hosts: int
    gpus_per_host: int
    domains: int = 1
    imex: bool = True
    distinct: bool = False  # no two links are alike, and there is no noise
    slowdowns: dict[Link, float] = field(default_factory=dict)
    link_faults: dict[Link, LinkFault] = field(default_factory=dict)
    health: dict[int, Health] = field(default_factory=lambda: defaultdict(Health))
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
        """Of one directed link, or of a GPU's local and host paths, relative to the model."""
        if self.distinct:
            count = len(self.gpus) ** 2
            place = (src * len(self.gpus) + dst) * SCRAMBLING_PRIME % count
            spread = DISTINCT_SPREAD * (2 * place / count - 1)
        elif src == dst:
            spread = 0
        else:
            spread = random.Random(f"{src}>{dst}").uniform(-LINK_SPREAD, LINK_SPREAD)
        return (1 + spread) * self.slowdowns.get((src, dst), 1)

    def host_share(self, gpu: int) -> float:
        """What is left of the GPU's link to its host."""
        return 1 if self.model.c2c_links else self.health[gpu].pcie_width / PCIE_LANES

    def share(self, src: int, dst: int) -> float:
        """What is left of the lanes between two GPUs. It changes rates, and not latency."""
        if not self.model.nvlinks:
            return min(self.host_share(src), self.host_share(dst))
        lost = max(self.health[src].lost_links, self.health[dst].lost_links)
        return 1 - lost / self.model.nvlinks

    def plant(self, spec: str) -> None:
        """Raises ValueError, with the cause, for a fault that is not valid here."""
        match spec.split(":"):
            case ["slow-link", src, dst, factor]:
                self._slow([self._link(src, dst)], factor)
            case ["slow-sender", gpu, factor]:
                self._slow([link for link in self.links() if link[0] == self._gpu(gpu)], factor)
            case ["slow-receiver", gpu, factor]:
                self._slow([link for link in self.links() if link[1] == self._gpu(gpu)], factor)
            case ["own-speed", gpu, factor]:
                self._slow([(self._gpu(gpu), self._gpu(gpu))], factor)
            case ["slow-fabric", factor]:
                self._slow(list(self.links()), factor)
            case [name, src, dst] if name in LINK_FAULTS:
                self.link_faults[self._link(src, dst)] = LinkFault(name)
            case ["corrupt-once", src, dst, start]:
                self.link_faults[self._link(src, dst)] = LinkFault("corrupt-once", amount(start))
            case ["flap", src, dst, start, end]:
                if amount(end) <= amount(start):
                    raise ValueError("UNTIL must be after FROM")
                self.link_faults[self._link(src, dst)] = LinkFault("hang", float(start), float(end))
            case ["dead-port", gpu]:
                self.link_faults |= {link: LinkFault("hang") for link in self.links()
                                     if self._gpu(gpu) in link}
            case ["uplink", first, last, rate]:
                self.uplink = (self._gpu(first), self._gpu(last), positive(rate))
            case [name, gpu, *values]:
                self._plant_in_gpu(self.health[self._gpu(gpu)], [name, *values])
            case _:
                raise ValueError(f"use one of {FAULT_FORMS}")

    def _plant_in_gpu(self, health: Health, words: list[str]) -> None:
        match words:
            case ["free-memory", mib]:
                health.free_mib = int(positive(mib))
            case ["lost"]:
                health.lost_after = 0
            case ["lost", transfers]:
                health.lost_after = amount(transfers)
            case ["lost-links", count]:
                if self.model.direct:
                    raise ValueError("it needs a model with switches")
                health.lost_links = fewer_than(self.model.nvlinks, count)
            case ["pcie-width", lanes]:
                health.pcie_width = fewer_than(PCIE_LANES, lanes)
            case ["fade", factor, start]:
                health.fade_factor, health.fade_start = positive(factor), amount(start)
            case ["busy"]:
                health.busy_seconds = NEVER
            case ["busy", seconds]:
                health.busy_seconds = positive(seconds)
            case [name] if name in GPU_FLAGS:
                health.flags |= 1 << GPU_FLAGS.index(name)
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


def amount(text: str) -> float:
    return 0 if float(text) == 0 else positive(text)


def fewer_than(whole: int, text: str) -> int:
    if not 0 < int(text) < whole:
        raise ValueError(f"{text} must be above 0 and below the model's {whole}")
    return int(text)


def cells_alone(cluster: Cluster, size: int) -> Iterator[tuple[int, int, str, str, float, str]]:
    """What each flow gets alone, with messages of `size` bytes and a working set beyond L2."""
    model = cluster.model

    def rates(src: int, dst: int, operation: str, plateaus: Rates, speed: float,
              cap: float) -> Iterator[tuple[int, int, str, str, float, str]]:
        for engine, plateau, overhead_ns in zip(ENGINES, plateaus, (COPY_OVERHEAD_NS, 0, 0)):
            if plateau:
                rate = speed / (1 / plateau + overhead_ns / size)
                yield src, dst, operation, engine, min(rate, cap), "GB/s"

    def egm(link: Rates, *host_links: Rates) -> Rates:
        ce, sm, tma = (min(way[engine] for way in (link, *host_links)) for engine in range(3))
        return ce, sm, tma

    unlimited = float("inf")
    first, last, uplink_rate = cluster.uplink
    for src, dst in cluster.links():
        if cluster.joined(src, dst):
            speed, share = cluster.speed(src, dst), cluster.share(src, dst)
            cap = uplink_rate if first <= src <= last and not first <= dst <= last else unlimited
            yield from rates(src, dst, "write", model.write, speed * share, cap)
            yield from rates(src, dst, "read", model.read, speed * share, cap)
            yield src, dst, "latency", "sm", model.peer_load_ns / speed / 1000, "us"
            if model.capability >= HOPPER:
                load_ns = model.peer_load_ns / speed + TMA_LOAD_NS
                yield src, dst, "latency", "tma", load_ns / 1000, "us"
            for operation, link in ("write", model.write), ("read", model.read):
                for name, ways in EGM_WAYS.items() if model.c2c_links else ():
                    plateaus = egm(link, *(getattr(model, way) for way in ways))
                    yield from rates(src, dst, f"{name}_{operation}", plateaus, speed * share, cap)
    for gpu in cluster.gpus:
        own = cluster.speed(gpu, gpu)
        share = cluster.host_share(gpu) * own
        yield from rates(gpu, gpu, "host_to_device", model.host_to_device, share, unlimited)
        yield from rates(gpu, gpu, "device_to_host", model.device_to_host, share, unlimited)
        yield from rates(gpu, gpu, "local", model.local, own, unlimited)
        yield gpu, gpu, "host_latency", "sm", model.host_load_ns / own / 1000, "us"
        yield gpu, gpu, "local_latency", "sm", model.local_load_ns / own / 1000, "us"
        for operation in "local_read", "local_write":
            yield gpu, gpu, operation, "sm", 2 * model.local[1] * own, "GB/s"
        team = [peer for peer in cluster.gpus if peer != gpu and cluster.joined(gpu, peer)]
        if team and model.capability >= HOPPER:
            out = min(cluster.speed(gpu, peer) * cluster.share(gpu, peer) for peer in team)
            back = min(cluster.speed(peer, gpu) * cluster.share(peer, gpu) for peer in team)
            yield gpu, gpu, "multicast_write", "sm", model.write[1] * out, "GB/s"
            yield gpu, gpu, "multicast_reduce", "sm", model.write[1] * out, "GB/s"
            yield gpu, gpu, "multicast_read", "sm", model.read[1] * back, "GB/s"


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
          model.pcie_generation, model.c2c_links, int(model.direct), model.link_mbps, model.cores,
          model.sm_mhz, model.memory_mhz, model.memory_bus_bits, COPY_OVERHEAD_NS, *cluster.uplink,
          model.sms, 0 if cluster.distinct else NOISE, *SATURATING_BLOCKS, file=out)
    print(*model.read, model.peer_load_ns, file=out)
    print(*model.write, model.peer_load_ns, file=out)
    print(*model.host_to_device, model.host_load_ns, file=out)
    print(*model.device_to_host, model.host_load_ns, file=out)
    print(*model.local, model.local_load_ns, file=out)
    print(*model.cached, model.cached_load_ns, file=out)
    for src in cluster.gpus:
        print(cluster.domain(src), cluster.host_share(src), *astuple(cluster.health[src]), file=out)


def packed_links(cluster: Cluster) -> Iterator[bytes]:
    """Every process maps these. Parsing them in each would be most of a large run's set-up."""
    for src in cluster.gpus:
        for dst in cluster.gpus:
            fault = cluster.link_faults.get((src, dst), LinkFault())
            yield LINK_RECORD.pack(cluster.speed(src, dst), cluster.share(src, dst),
                                   LINK_STATES.index(fault.name), fault.start, fault.end)
