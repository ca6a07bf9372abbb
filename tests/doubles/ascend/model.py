"""Atlas A2 and A3 clusters. The rates are near those that Huawei publishes for its hixl library."""

from dataclasses import dataclass, field
from typing import NamedTuple, TextIO

MAX_NPUS = 64  # this and the next five lines as in world.h
NO_MEDIUM, DEDICATED, HCCS_SWITCH, ROCE_SWITCH = range(4)
DAMAGES = {"corrupt": 1, "hang": 2}
PORTS = {"port-down": 1, "no-address": 2}
QUIRKS = {"full-memory": 1, "small-mtu": 2, "busy-tool": 4, "other-tls": 8, "old-chip": 16,
          "no-uuid": 32, "no-export": 64, "ignores-id": 128}
FAULT_FORMS = ("slow-link:SRC:DST:SHARE, slow-sender:NPU:SHARE, corrupt:SRC:DST, hang:SRC:DST, "
               + ", ".join(f"{name}:NPU" for name in (*PORTS, *QUIRKS)))

CORE_SHARE = 0.9  # of the copy engine's rate, above COPY_ENGINE_BYTES
COPY_ENGINE_BYTES = 400_000
HCCL_OVERHEAD = 8000  # nanoseconds a message


class Route(NamedTuple):
    medium: int
    damage: int
    rate: float  # GB/s, which is bytes a nanosecond
    latency: float  # nanoseconds

    def gbps(self, size: int, share: float = 1, overhead: float = 0) -> float:
        return size / (self.latency + overhead + size / (self.rate * share))


LOCAL = Route(DEDICATED, 0, 600, 1200)
SIO = Route(DEDICATED, 0, 190, 1500)
A3_HCCS = Route(HCCS_SWITCH, 0, 170, 1800)
A3_BETWEEN_SERVERS = Route(HCCS_SWITCH, 0, 125, 2500)
A2_HCCS = Route(DEDICATED, 0, 26, 2000)
PCIE = Route(DEDICATED, 0, 22, 2600)
ROCE = Route(ROCE_SWITCH, 0, 23, 5000)
NO_ROUTE = Route(NO_MEDIUM, 0, 1, 0)


@dataclass
class Cluster:
    hosts: int
    per_host: int
    is_a3: bool
    roce_is_routed: bool = True
    superpods: int = 1  # physical ones
    shares: dict[tuple[int, int], float] = field(default_factory=dict)
    damages: dict[tuple[int, int], int] = field(default_factory=dict)
    ports: dict[int, int] = field(default_factory=dict)
    quirks: dict[int, int] = field(default_factory=dict)

    @property
    def npus(self) -> range:
        return range(self.hosts * self.per_host)

    def superpod(self, npu: int) -> int:
        return npu // self.per_host * self.superpods // self.hosts

    def spoiled(self, route: Route, src: int, dst: int) -> Route:
        return route._replace(rate=route.rate * self.shares.get((src, dst), 1),
                              damage=self.damages.get((src, dst), 0))

    def direct(self, src: int, dst: int) -> Route:
        a, b = src % self.per_host, dst % self.per_host
        if src // self.per_host != dst // self.per_host:
            joined = self.is_a3 and self.superpod(src) == self.superpod(dst)
            route = A3_BETWEEN_SERVERS if joined else NO_ROUTE
        elif a == b:
            route = LOCAL
        elif self.is_a3:
            route = SIO if a // 2 == b // 2 else A3_HCCS
        else:
            route = A2_HCCS if a // 8 == b // 8 else PCIE
        return self.spoiled(route, src, dst)

    def true_gbps(self, src: int, dst: int, size: int, engine: str, by_roce: bool) -> float:
        """What a pair gets alone. `engine` is ce, aic, or hccl for a loaded test."""
        route = self.spoiled(ROCE, src, dst) if by_roce else self.direct(src, dst)
        if by_roce or engine == "hccl":
            return route.gbps(size, overhead=HCCL_OVERHEAD)
        return route.gbps(size, CORE_SHARE if engine == "aic" and size > COPY_ENGINE_BYTES else 1)

    def npu(self, text: str) -> int:
        if int(text) not in self.npus:
            raise ValueError(f"NPUs are numbered 0 to {len(self.npus) - 1}")
        return int(text)

    def plant(self, spec: str) -> None:
        match spec.split(":"):
            case ["slow-link", src, dst, share]:
                self.shares[self.npu(src), self.npu(dst)] = float(share)
            case ["slow-sender", src, share]:
                self.shares.update({(self.npu(src), dst): float(share) for dst in self.npus})
            case [name, src, dst] if name in DAMAGES:
                self.damages[self.npu(src), self.npu(dst)] = DAMAGES[name]
            case [name, npu] if name in PORTS:
                self.ports[self.npu(npu)] = PORTS[name]
            case [name, npu] if name in QUIRKS:
                self.quirks[self.npu(npu)] = self.quirks.get(self.npu(npu), 0) | QUIRKS[name]
            case _:
                raise ValueError(f"the forms are {FAULT_FORMS}")

    def write(self, out: TextIO) -> None:
        """As world.c reads it."""
        print(self.hosts, self.per_host, int(self.is_a3), int(self.roce_is_routed), CORE_SHARE,
              HCCL_OVERHEAD, *PCIE, file=out)
        for src in self.npus:
            print(self.superpod(src), self.ports.get(src, 0), self.quirks.get(src, 0), file=out)
            for dst in self.npus:
                print(*self.direct(src, dst), *self.spoiled(ROCE, src, dst), file=out)


# Hosts, NPUs on each, whether they are A3, and whether RoCE is routed between hosts.
MODELS = {
    "a3-32": (2, 16, True, True),
    "a3-32-no-roce": (2, 16, True, False),
    "a2-16": (2, 8, False, True),
}
