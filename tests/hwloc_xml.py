"""Writes hwloc XML for a made-up machine of two threads a core, numbered as x86 Linux does."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count

# hwloc wants each object's own number only for the objects of a matrix.
_serials = count(1000)


def _mask(bits: Iterable[int]) -> str:
    value = sum(1 << bit for bit in bits)
    words = range(max(value.bit_length() - 1, 0) // 32, -1, -1)
    return ",".join(f"0x{value >> 32 * word & 0xffffffff:08x}" for word in words)


def _object(kind: str, inside: str = "", **attributes: object) -> str:
    attributes.setdefault("gp_index", next(_serials))
    listed = "".join(f' {name}="{value}"' for name, value in attributes.items())
    return f'<object type="{kind}"{listed}>\n{inside}</object>\n'


def _info(name: str, value: object) -> str:
    return f'<info name="{name}" value="{value}"/>\n'


def _device(address: str, kind: str, inside: str) -> str:
    return _object("PCIDev", inside, pci_busid=address, pci_type=f"{kind} [0000:0000] 00")


def gpu(bus: int, device_id: str = "2330", model: str = "NVIDIA H100") -> str:
    driver = _object("OSDev", _info("GPUModel", model), name=f"nvml{bus}", osdev_type=1,
                     gp_index=bus)
    return _device(f"0000:{bus:02x}:00.0", f"0302 [10de:{device_id}]", driver)


def nic(bus: int, name: str, function: int = 0, states: tuple[int, ...] = (4,)) -> str:
    """A state is 4 for an active port, and 1 for one that is down."""
    ports = "".join(_info(f"Port{port}State", state) for port, state in enumerate(states, 1))
    return _device(f"0000:{bus:02x}:00.{function}", "0207 [15b3:1021]",
                   _object("OSDev", ports, name=name, osdev_type=3))


def bridge(*below: str) -> str:
    serial = next(_serials)
    return _object("Bridge", "".join(below), bridge_type="1-1", bridge_pci="0000:[00-ff]",
                   pci_busid=f"0000:{0xf0 | serial >> 8 & 15:02x}:{serial >> 3 & 31:02x}."
                             f"{serial & 7}", pci_type="0604 [1000:c030] [0000:0000] 00")


def switch(*below: str) -> str:
    return bridge(*map(bridge, below))


def host_bridge(bus: int, *below: str) -> str:
    """Each of `below` gets a root port."""
    return _object("Bridge", "".join(map(bridge, below)), bridge_type="0-1",
                   bridge_pci=f"0000:[{bus:02x}-ff]")


@dataclass
class Machine:
    """`nodes` has each NUMA node's host bridges. GPUs in `nvlinks` go by bus; values are MB/s."""

    nodes: list[str]
    cores_per_node: int = 4
    nodes_per_socket: int = 1
    unplaced: str = ""
    nvlinks: Mapping[tuple[int, int], int] = field(default_factory=dict)
    writer: str = "2.12.0"

    def _near(self, kind: str, cores: range, inside: str, **attributes: object) -> str:
        total = len(self.nodes) * self.cores_per_node
        threads = attributes.pop("thread", None)
        cpus = _mask(core + total * thread for core in cores for thread in (0, 1)
                     if threads in (None, thread))
        nodes = _mask({core // self.cores_per_node for core in cores})
        return _object(kind, inside, cpuset=cpus, complete_cpuset=cpus, nodeset=nodes,
                       complete_nodeset=nodes, **attributes)

    def _core(self, core: int) -> str:
        total, own = len(self.nodes) * self.cores_per_node, range(core, core + 1)
        threads = "".join(self._near("PU", own, "", thread=thread, os_index=core + total * thread)
                          for thread in (0, 1))
        return self._near("Core", own, threads, os_index=core)

    def _node(self, node: int) -> str:
        cores = range(node * self.cores_per_node, (node + 1) * self.cores_per_node)
        inside = (self._near("NUMANode", cores, "", os_index=node, local_memory=1 << 36)
                  + "".join(map(self._core, cores)) + self.nodes[node])
        return self._near("Group", cores, inside) if self.nodes_per_socket > 1 else inside

    def _socket(self, first_node: int) -> str:
        nodes = range(first_node, first_node + self.nodes_per_socket)
        cores = range(nodes.start * self.cores_per_node, nodes.stop * self.cores_per_node)
        return self._near("Package", cores, "".join(map(self._node, nodes)), os_index=first_node)

    def _matrix(self) -> str:
        buses = sorted({bus for pair in self.nvlinks for bus in pair})
        indexes = "".join(f"OSDev:{bus} " for bus in buses)
        values = "".join(f"{self.nvlinks.get((min(a, b), max(a, b)), 0)} "
                         for a in buses for b in buses)
        return (f'<distances2hetero nbobjs="{len(buses)}" kind="9" name="NVLinkBandwidth">\n'
                f'<indexes length="{len(indexes)}">{indexes}</indexes>\n'
                f'<u64values length="{len(values)}">{values}</u64values>\n'
                '</distances2hetero>\n') * bool(buses)

    def xml(self) -> str:
        sockets = map(self._socket, range(0, len(self.nodes), self.nodes_per_socket))
        inside = (_info("HostName", "n07.example.org") + _info("hwlocVersion", self.writer)
                  + "".join(sockets) + self.unplaced)
        root = self._near("Machine", range(len(self.nodes) * self.cores_per_node), inside,
                          os_index=0)
        return ('<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
                f'<topology version="2.0">\n{root}{self._matrix()}</topology>\n')
