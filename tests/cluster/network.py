"""Hosts n0, n1, ... with an unshaped control link, ctl0, and a shaped fabric link, fab0.

Everything lives in private mount, network and PID namespaces. One process holds them until its
standard input closes, so clusters never collide and not even a killed test leaves anything behind.
"""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CONTROL = "ctl0"
FABRIC = "fab0"
FABRIC_NETWORK = "10.2.0.0/24"
STATE = "/run/cluster"
MAX_HOSTS = 250
# TCP with timestamps at MTU 1500: payload bytes in each Ethernet frame that the shaper counts.
PAYLOAD_SHARE = 1448 / 1514
UNSHARE = ["unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"]


class ClusterError(Exception):
    """The cluster could not be made."""


def payload_gbps(mbit: float) -> float:
    """The GB/s of TCP payload that a link shaped to this many Mbit/s carries."""
    return mbit / 8000 * PAYLOAD_SHARE


def fabric_address(host: int) -> str:
    return f"10.2.0.{host + 1}"


def control_address(host: int) -> str:
    return f"10.1.0.{host + 1}"


@dataclass(frozen=True)
class Layout:
    """Rates are in Mbit/s. With an uplink, the first half of the hosts has a leaf of its own."""

    hosts: int = 4
    rate: float = 200
    send_rates: Sequence[float] = ()
    receive_rates: Sequence[float] = ()
    ranks_per_host: int = 1
    same_hostname: bool = False
    cuts: Sequence[tuple[int, int]] = ()
    uplink: float | None = None
    blocks: Sequence[tuple[int, int]] = ()  # one way, from the first host to the second
    dead_ports: Sequence[int] = ()
    slow_pairs: Sequence[tuple[int, int, float]] = ()  # from, to, rate

    def __post_init__(self) -> None:
        if not 1 <= self.hosts <= MAX_HOSTS or self.ranks_per_host < 1:
            raise ValueError(f"a cluster has 1 to {MAX_HOSTS} hosts, each with at least one rank")
        if any(len(rates) not in (0, self.hosts) for rates in (self.send_rates,
                                                               self.receive_rates)):
            raise ValueError(f"give one rate for each of the {self.hosts} hosts")
        uplinks = [] if self.uplink is None else [self.uplink]
        if min(self.rate, *self.send_rates, *self.receive_rates, *uplinks, 1) <= 0:
            raise ValueError("rates must be above zero")
        pairs = [*self.cuts, *self.blocks, *(pair[:2] for pair in self.slow_pairs)]
        if any(a == b for a, b in pairs):
            raise ValueError("a pair joins two different hosts")
        if not {*self.dead_ports, *(host for pair in pairs for host in pair)} <= set(
                range(self.hosts)):
            raise ValueError(f"hosts are numbered from 0 to {self.hosts - 1}")

    def send_rate(self, host: int) -> float:
        return self.send_rates[host] if self.send_rates else self.rate

    def receive_rate(self, host: int) -> float:
        return self.receive_rates[host] if self.receive_rates else self.rate

    def leaf(self, host: int) -> int:
        return int(self.uplink is not None and host >= self.hosts // 2)

    def host_of(self, rank: int) -> int:
        return rank // self.ranks_per_host

    def true_gbps(self, src_host: int, dst_host: int) -> float:
        """What one TCP flow between two hosts gets alone."""
        rates = [self.send_rate(src_host), self.receive_rate(dst_host)]
        rates += [rate for src, dst, rate in self.slow_pairs if (src, dst) == (src_host, dst_host)]
        if self.uplink is not None and self.leaf(src_host) != self.leaf(dst_host):
            rates.append(self.uplink)
        return payload_gbps(min(rates))


def _input_to(command: str, lines: Sequence[str]) -> str:
    return "\n".join([f"{command} <<'END'", *lines, "END"])


def _nft(host: int, table: str, hook: str, rule: str) -> str:
    return _input_to(f"ip netns exec n{host} nft -f -", [
        f"add table ip {table}",
        f"add chain ip {table} {hook} {{ type filter hook {hook} priority 0; }}",
        f"add rule ip {table} {hook} {rule}",
    ])


def _shape(device: str, mbit: float, place: str = "root") -> str:
    return f"qdisc replace dev {device} {place} tbf rate {mbit}mbit burst 32kb latency 50ms"


def _shape_sender(layout: Layout, host: int) -> list[str]:
    """With a slow pair, a class for each peer that is slow and one for the rest."""
    slow = [(dst, rate) for src, dst, rate in layout.slow_pairs if src == host]
    if not slow:
        return [_shape(FABRIC, layout.send_rate(host))]
    lines = [f"qdisc add dev {FABRIC} root handle 1: htb default 1"]
    for number, rate in enumerate([layout.send_rate(host), *(rate for _, rate in slow)], 1):
        lines.append(f"class add dev {FABRIC} parent 1: classid 1:{number} htb rate 100gbit "
                     "burst 1mb cburst 1mb quantum 60000")
        lines.append(_shape(FABRIC, rate, f"parent 1:{number}"))
    return lines


def _sort_by_peer(layout: Layout, host: int) -> list[str]:
    slow = [dst for src, dst, _ in layout.slow_pairs if src == host]
    return [_nft(host, "sort", "output", f"ip daddr {fabric_address(dst)} "
                 f"meta priority set 1:{number}") for number, dst in enumerate(slow, 2)]


def _switches(layout: Layout) -> list[str]:
    links = ["link set lo up"]
    links += [f"link add {bridge} up type bridge" for bridge in (CONTROL, "leaf0", "leaf1")]
    links.append(f"address add {control_address(MAX_HOSTS)}/24 dev {CONTROL}")
    shapers = []
    for host in range(layout.hosts):
        links += [
            f"netns add n{host}",
            f"link add c{host} up master {CONTROL} type veth peer name {CONTROL} netns n{host}",
            f"link add f{host} up master leaf{layout.leaf(host)} type veth "
            f"peer name {FABRIC} netns n{host}",
        ]
        shapers.append(_shape(f"f{host}", layout.receive_rate(host)))
    if layout.uplink is not None:
        links.append("link add uplink0 type veth peer name uplink1")
        for leaf in (0, 1):
            links.append(f"link set uplink{leaf} master leaf{leaf} up")
            shapers.append(_shape(f"uplink{leaf}", layout.uplink))
    return [_input_to("ip -batch -", links), _input_to("tc -batch -", shapers)]


def _host(layout: Layout, host: int) -> list[str]:
    name = f"n{host}"
    links = ["link set lo up"]
    for device, address in ((CONTROL, control_address(host)), (FABRIC, fabric_address(host))):
        links += [f"link set {device} addrgenmode none", f"address add {address}/24 dev {device}",
                  f"link set {device} up"]
    return [
        _input_to(f"ip -n {name} -batch -", links),
        _input_to(f"tc -n {name} -batch -", _shape_sender(layout, host)),
        *_sort_by_peer(layout, host),
        f"echo {'node' if layout.same_hostname else name} >{STATE}/{name}.hostname",
        f"echo {control_address(host)} {name} >>{STATE}/hosts",
        f"echo {name} slots={layout.ranks_per_host} >>{STATE}/hostfile",
    ]


def _deafen(host: int, peer: int) -> str:
    """Drops on arrival: a drop on the way out would hand the sender an error, as no cable does."""
    return _nft(host, "cut", "input", f"ip saddr {fabric_address(peer)} drop")


def _build_script(layout: Layout) -> str:
    agent = shlex.quote(str(Path(__file__).resolve().with_name("enter-host")))
    steps = ["mount -t tmpfs tmpfs /run", f"mkdir -p {STATE}/tmp", f"cp {agent} {STATE}/",
             f"echo 127.0.0.1 localhost >{STATE}/hosts", *_switches(layout)]
    for host in range(layout.hosts):
        steps += _host(layout, host)
    for a, b in layout.cuts:
        steps += [_deafen(a, b), _deafen(b, a)]
    steps += [_deafen(dst, src) for src, dst in layout.blocks]
    steps += [f"ip link set f{host} nomaster" for host in layout.dead_ports]
    return "\n".join([*steps, f"mount --bind {STATE}/hosts /etc/hosts", "echo ready", "read -r _"])


def why_unavailable() -> str | None:
    """Why this user cannot make a cluster on this machine, or None."""
    if os.geteuid() != 0:
        return "making a cluster of namespaces needs root"
    for tool in ("unshare", "nsenter", "ip", "tc", "nft", "mpirun"):
        if shutil.which(tool) is None:
            return f"{tool} is not installed; scripts/setup --tests installs it"
    probe = subprocess.run([*UNSHARE, "true"], capture_output=True, text=True, check=False)
    return f"namespaces are not allowed here: {probe.stderr.strip()}" if probe.returncode else None


@dataclass(frozen=True)
class Cluster:
    """Builds command lines that run inside a live cluster."""

    layout: Layout
    holder_pid: int

    def on_switch(self, command: Sequence[str]) -> list[str]:
        spaces = f"/proc/{self.holder_pid}/ns"
        return ["nsenter", f"--mount={spaces}/mnt", f"--net={spaces}/net",
                f"--pid={spaces}/pid_for_children",
                "env", f"--chdir={os.getcwd()}", f"TMPDIR={STATE}/tmp", *command]

    def on_host(self, host: int, command: Sequence[str]) -> list[str]:
        return self.on_switch([f"{STATE}/enter-host", f"n{host}", shlex.join(command)])

    def change(self, script: str) -> None:
        subprocess.run(self.on_switch(["sh", "-ec", script]), check=True)

    def plug(self, host: int, plugged: bool) -> None:
        """The host's own link stays up, as behind a port that has stopped forwarding."""
        master = f"master leaf{self.layout.leaf(host)}" if plugged else "nomaster"
        self.change(f"ip link set f{host} {master}")

    def set_send_rate(self, host: int, mbit: float) -> None:
        self.change(f"tc -n n{host} {_shape(FABRIC, mbit)}")

    def use_cubic(self) -> None:
        """Linux's default, in place of this machine's. BBR idles a link for 0.2 s in every 10."""
        self.change("\n".join(f"ip -n n{host} route replace {FABRIC_NETWORK} dev {FABRIC} "
                              "congctl cubic" for host in range(self.layout.hosts)))

    def spoil_one_packet(self, src: int, dst: int) -> None:
        """Overwrites two bytes of data, past the reach of TCP's checksum."""
        self.change(_nft(dst, "spoil", "input",
                         f"ip saddr {fabric_address(src)} meta length gt 1400 "
                         "limit rate 1/day burst 1 packets @th,8000,16 set 0x5a5a"))

    def mpirun(self, command: Sequence[str]) -> list[str]:
        """Ranks are numbered host by host."""
        settings = {
            "plm_rsh_agent": f"{STATE}/enter-host",
            "plm_rsh_no_tree_spawn": "1",
            "routed": "direct",
            "oob_tcp_if_include": CONTROL,
            "btl_tcp_if_include": CONTROL,
            "pml": "ob1",
            "mpi_yield_when_idle": "1",
        }
        options = [word for name, value in settings.items() for word in ("--mca", name, value)]
        return self.on_switch(["mpirun", "--allow-run-as-root", "--hostfile", f"{STATE}/hostfile",
                               "--map-by", "slot", "--bind-to", "none", *options, *command])


@contextmanager
def make_cluster(layout: Layout) -> Iterator[Cluster]:
    """Leaving the block ends every process in the cluster and removes it."""
    reason = why_unavailable()
    if reason:
        raise ClusterError(reason)
    with subprocess.Popen([*UNSHARE, "sh", "-ec", _build_script(layout)], text=True,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          start_new_session=True) as holder:
        assert holder.stdout is not None
        said = []
        for line in holder.stdout:
            if line == "ready\n":
                break
            said.append(line.strip())
        else:
            raise ClusterError(f"could not make the cluster: {'; '.join(said)}")
        yield Cluster(layout, holder.pid)
