"""The modelled RoCE ports, the faults that can be planted in them, and each host's sysfs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TextIO

from tests.cluster.command import BUILD
from tests.doubles.models import positive

# A port's rate in Gb/s: so slow that a few cores keep time for a whole cluster.
GBIT = 0.1
FAR_WORD_US = 50000  # for a message of 8 bytes from a far port, and so half a ping-pong
PACKET_OVERHEAD = 82
MTUS = (256, 512, 1024, 2048, 4096)
# In the order of their enums in fabric.h.
RAILS = ("joined", "isolated", "unrouted")
FLAGS = ("port-down", "port-dead", "port-no-gpudirect", "port-errors", "port-pauses", "memlock",
         "port-partitioned", "port-far")
# These show in sysfs or in the GID table.
TRAITS = ("port-no-gid", "port-no-ipv4", "port-half-speed", "port-half-width", "port-misrated",
          "port-nvswitch", "port-data-direct")
PORT_FAULT_FORMS = ", ".join([
    *(f"{name}:PORT" for name in (*FLAGS, *TRAITS) if name != "memlock"),
    "port-slow:PORT:FACTOR", "port-slow-sender:PORT:FACTOR", "port-mtu:PORT:BYTES",
    "port-miscabled:PORT:RAIL", "port-corrupt:SRC:DST", "gpu-no-gpudirect:GPU", "memlock:HOST:KIB"])


class Site(NamedTuple):
    """A cluster with a port for each rail on each host, and a GPU for each port if it has any."""

    hosts: int
    rails: int
    gpu_model: str | None = None
    domains: int = 1


SITES = {"two-racks": Site(hosts=4, rails=4, gpu_model="nvl72", domains=2),
         "rails4": Site(hosts=4, rails=4)}


@dataclass
class Port:
    host: int
    rail: int
    leaf: int  # the rail that its cable leads to
    send_speed: float = 1
    receive_speed: float = 1
    mtu: int = 4096
    corrupts: int = -1
    faults: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return f"mlx5_{self.rail}"

    @property
    def gbit(self) -> float:
        """As negotiated."""
        return GBIT / 2 if "port-half-speed" in self.faults else GBIT

    @property
    def gids(self) -> list[tuple[int, int, str]]:
        """Index, RoCE version and address. IPv4's version 2 is at 5, 7 or 9, by host."""
        addresses = {0: f"fe80::{self.rail + 1:x}:{self.host + 1:x}"}
        if "port-no-gid" not in self.faults:
            addresses[2] = f"fd00:{self.rail + 1:x}:{self.host + 1:x}::1"
        if not self.faults & {"port-no-gid", "port-no-ipv4"}:
            addresses[4 + 2 * (self.host % 3)] = f"::ffff:10.{self.rail}.{self.host}.1"
        return [(first + version - 1, version, address)
                for first, address in addresses.items() for version in (1, 2)]


@dataclass
class Fabric:
    """Ports are numbered from 0, host after host, and on a host by rail."""

    site: Site
    rails: str
    gpudirect: str
    cut_off_gpu: int = -1
    memlock_kib: dict[int, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.ports = [Port(host, rail, leaf=rail)
                      for host in range(self.site.hosts) for rail in range(self.site.rails)]

    def plant(self, spec: str) -> bool:
        """False if it is no fault of this kind. Raises ValueError for one that is not valid."""
        match spec.split(":"):
            case ["port-slow", port, factor]:
                self._port(port).send_speed = self._port(port).receive_speed = positive(factor)
            case ["port-slow-sender", port, factor]:
                self._port(port).send_speed = positive(factor)
            case ["port-mtu", port, mtu] if int(mtu) in MTUS:
                self._port(port).mtu = int(mtu)
            case ["port-miscabled", port, rail]:
                self._port(port).leaf = below(self.site.rails, rail)
            case ["port-corrupt", src, dst]:
                self._port(src).corrupts = below(len(self.ports), dst)
            case ["gpu-no-gpudirect", gpu]:
                self.cut_off_gpu = below(len(self.ports), gpu)
            case ["memlock", host, kib]:
                self.memlock_kib[below(self.site.hosts, host)] = int(positive(kib))
                for port_of_host in self.ports[int(host) * self.site.rails:][:self.site.rails]:
                    port_of_host.faults.add("memlock")
            case [name, port] if f"{name}:PORT" in PORT_FAULT_FORMS.split(", "):
                self._port(port).faults.add(name)
            case [name, *_] if name.startswith("port-") or not self.site.gpu_model:
                raise ValueError(f"use one of {PORT_FAULT_FORMS}")
            case _:
                return False
        return True

    def _port(self, text: str) -> Port:
        return self.ports[below(len(self.ports), text)]


def below(limit: int, text: str) -> int:
    if not 0 <= int(text) < limit:
        raise ValueError(f"{text} must be 0 to {limit - 1}")
    return int(text)


def why_no_ports() -> str | None:
    if (BUILD / "tests/doubles/verbs/libibverbs.so.1").exists():
        return None
    return "the verbs double is not built; it needs libibverbs's headers"


def payload_rate(mtu: int = 4096) -> float:
    """GB/s of whole packets through a healthy port."""
    return GBIT / 8 * mtu / (mtu + PACKET_OVERHEAD)


def write_ports(fabric: Fabric, out: TextIO) -> None:
    """The description that fabric.c reads, in its order."""
    print(RAILS.index(fabric.rails), fabric.cut_off_gpu, len(fabric.ports), file=out)
    for port in fabric.ports:
        flags = sum(1 << bit for bit, name in enumerate(FLAGS) if name in port.faults)
        print(port.name, port.host, port.leaf, port.corrupts, flags, port.gbit * port.send_speed,
              port.gbit * port.receive_speed, MTUS.index(port.mtu) + 1, len(port.gids),
              *(word for gid in port.gids for word in gid), file=out)


def write_files(folder: Path, files: dict[str, object]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{content}\n")


def link(name: Path, target: Path) -> None:
    name.parent.mkdir(parents=True, exist_ok=True)
    name.symlink_to(target)


def add_function(root: Path, switch: int, slot: int, bus: int, vendor: int, model: int) -> Path:
    """A PCI function behind one of the host's PCIe switches."""
    above = f"{switch + 1:04x}"
    folder = (root / f"devices/pci{above}:00/{above}:00:01.0/{above}:01:00.0/{above}:02:0{slot}.0"
              / f"0000:{bus:02x}:00.0")
    best = {"max_link_speed": "32.0 GT/s PCIe", "max_link_width": 16}
    write_files(folder.parent, best)
    write_files(folder, {"vendor": hex(vendor), "device": hex(model), "numa_node": 0, **best,
                         "current_link_speed": "32.0 GT/s PCIe", "current_link_width": 16})
    link(root / "bus/pci/devices" / folder.name, folder)
    return folder


def write_sysfs(fabric: Fabric, world: Path) -> None:
    """The last GPU shares a switch with the first NIC, so that order alone pairs them wrongly."""
    for port in fabric.ports:
        root = world / f"node{port.host}"
        if fabric.site.gpu_model:
            add_function(root, port.rail, 0, 0x18 + fabric.site.rails - 1 - port.rail, 0x10de, 1)
        data_direct = "port-data-direct" in port.faults
        switch = port.rail + fabric.site.rails * data_direct
        function = add_function(root, switch, 1, 0xb0 + port.rail, 0x15b3, 2)
        device, interface = function / "infiniband" / port.name, f"rail{port.rail}"
        if data_direct:
            second = add_function(root, port.rail, 1, 0xd0 + port.rail, 0x15b3, 0x2100)
            link(root / "bus/pci/drivers/mlx5_ib" / second.name, second)
            write_files(device, {"modelled_data_direct": f"/{second.relative_to(root)}"})
        down = "port-down" in port.faults
        rate = port.gbit / 4 if "port-misrated" in port.faults else port.gbit
        if "port-half-width" in port.faults:
            write_files(function, {"current_link_width": 8})
        write_files(device / "ports/1", {
            "state": "1: DOWN" if down else "4: ACTIVE",
            "phys_state": "3: Disabled" if down else "5: LinkUp",
            "rate": f"{rate} Gb/sec (modelled)", "link_layer": "Ethernet",
            "counters/port_rcv_errors": 0, "hw_counters/local_ack_timeout_err": 0,
            **{f"gid_attrs/ndevs/{index}": interface for index, _, _ in port.gids}})
        write_files(device, {"node_type": "1: CA", "board_id":
                             "MT_0000001121" if "port-nvswitch" in port.faults else "modelled"})
        write_files(root / "class/net" / interface, {"speed": round(port.gbit * 1000)})
        write_files(device / "ethtool",
                    {"rx_packets_phy": 12345, "rx_prio0_pause": 0, "rx_prio3_pause": 0})
        link(device / "device", function)
        link(root / "class/infiniband" / port.name, device)
        link(root / "ethtool" / interface, device / "ethtool")
