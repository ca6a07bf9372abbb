"""Modelled Pods. Rates are GB/s, or bytes a nanosecond, and times are nanoseconds.

Only the IPU-Link rate is a measured one: 423 Gb/s both ways, in Graphcore's manual of
gc-iputraffictest. The GW-Link rate is nine tenths of a machine's two ports. The rest is made up.
"""

from dataclasses import dataclass, field
from typing import TextIO

# IPUs in a rack, racks, and whether the IPU-Links are a torus.
MODELS = {"pod16": (16, 1, False), "pod64": (64, 1, True), "pod128": (64, 2, True)}
CALLS = ("list", "attach", "compile", "load", "load-once", "run")
# Ways in which the real Poplar could differ from what the plugin assumes.
QUIRKS = ("drops-repeats", "copies-in-turn", "early-clock", "flat-latency", "own-clock",
          "link-error", "few-programs", "other-version", "killed-compiling")
FAULT_FORMS = ("slow-cable:A:B:FACTOR, cut:A:B (both ways); slow-link:A:B:FACTOR, corrupt:A:B, "
               "hang:A:B (one way); open-loop:RACK, busy:RACK, reach:RUNGS, "
               f"exception:{'|'.join(CALLS)}, quirk:{'|'.join(QUIRKS)}")
DAMAGES = {"corrupt": 1, "cut": 2, "hang": 3}
MACHINE = 4
IPU_LINK, GW_LINK, HOST_LINK, LOCAL = 423 / 16, 22.5, 6.0, 5000.0
SYNC, HOP, GW_HOP = 1000, 100, 1500
GIGAHERTZ = 1.33


@dataclass
class Link:
    rate: float
    latency: float
    damage: int = 0


@dataclass
class Pod:
    size: int
    racks: int
    torus: bool
    switched: bool = False
    program_bytes: int = 128
    reach: int = 64  # rungs along a rail, beyond which Poplar refuses a copy
    busy_rack: int = -1
    throwing: str = "nothing"
    quirk: str = "nothing"
    links: dict[tuple[int, int], Link] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for ipu in range(self.size * self.racks):
            rack, place = divmod(ipu, self.size)
            rail = (place + 2) % self.size if self.torus and self.size > MACHINE else place + 2
            for other in (place ^ 1, rail):
                if other < self.size:
                    self.join(ipu, rack * self.size + other, IPU_LINK, HOP)
            for other in range(self.racks) if self.switched else [(rack + 1) % self.racks]:
                if other != rack and place % MACHINE == 0:
                    self.join(ipu, other * self.size + place, GW_LINK, GW_HOP)

    def join(self, a: int, b: int, rate: float, latency: float) -> None:
        self.links[a, b], self.links[b, a] = Link(rate, latency), Link(rate, latency)

    def link(self, a: int, b: int) -> Link:
        if a // self.size != b // self.size:
            a, b = (ipu - ipu % self.size % MACHINE for ipu in (a, b))
        if (a, b) not in self.links:
            raise ValueError("no link joins those IPUs")
        return self.links[a, b]

    def plant(self, spec: str) -> None:
        match spec.split(":"):
            case ["slow-cable" | "slow-link" as kind, a, b, factor]:
                self.link(int(a), int(b)).rate *= float(factor)
                self.link(int(b), int(a)).rate *= float(factor) if kind == "slow-cable" else 1
            case [kind, a, b] if kind in DAMAGES:
                self.link(int(a), int(b)).damage = DAMAGES[kind]
                if kind == "cut":
                    self.link(int(b), int(a)).damage = DAMAGES[kind]
            case ["open-loop", rack]:
                first = int(rack) * self.size
                for rail in (0, 1):
                    self.plant(f"cut:{first + rail}:{first + self.size - 2 + rail}")
            case ["busy", rack]:
                self.busy_rack = int(rack)
            case ["reach", rungs]:
                self.reach = int(rungs)
            case ["quirk", quirk] if quirk in QUIRKS:
                self.quirk = quirk
            case ["exception", call] if call in CALLS:
                self.throwing = call
            case _:
                raise ValueError(f"the forms are {FAULT_FORMS}")

    def write(self, out: TextIO) -> None:
        print(self.size, self.racks, int(self.torus), int(self.switched), GIGAHERTZ, SYNC,
              HOST_LINK, LOCAL, self.program_bytes, self.reach, self.busy_rack, self.throwing,
              self.quirk, len(self.links), file=out)
        for (a, b), link in self.links.items():
            print(a, b, link.rate, link.latency, link.damage, file=out)

    def distances_from(self, src: int) -> dict[int, int]:
        """Hops to the IPUs of its own rack, by a search of the links."""
        hops, queue = {src: 0}, [src]
        for at in queue:
            for a, b in self.links:
                if a == at and b not in hops and b // self.size == src // self.size:
                    hops[b] = hops[at] + 1
                    queue.append(b)
        return hops

    def alone(self, src: int, dst: int, size: int, hops: int) -> float:
        """Nanoseconds for a copy over one link, or over healthy IPU-Links."""
        if hops > 1:
            return SYNC + hops * HOP + size / IPU_LINK
        link = self.link(src, dst)
        sharers = 1 if src // self.size == dst // self.size else min(MACHINE, self.size)
        return SYNC + link.latency + size * sharers / link.rate
