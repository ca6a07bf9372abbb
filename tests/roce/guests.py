"""Two emulated guests, g0 and g1, with Soft-RoCE, inside a test cluster's private namespaces.

A guest sees this machine's files read-only, and one folder that it may write, at SHARE. It has the
control link ctl0, and a link for each rail, fab0 and fab1. The rails do not reach each other.
"""

import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.cluster.command import MESHBW
from tests.cluster.network import (CONTROL, STATE, Cluster, ClusterError, Layout, control_address,
                                   make_cluster)
from tests.harness import HANG_SECONDS, Run, WrongStatus, execute, started
from tests.roce.image import HERE, KERNEL, why_no_guests, write_initramfs

GUESTS = (0, 1)
RAILS = (0, 1)
SHARE = "/run/share"
JUMBO = 4200
# On a busy machine a guest can be without a core for seconds.
PATIENTLY = ["--timeout", "30"]
# At RoCE's MTU of 4096: payload bytes in each Ethernet frame that the shaper counts.
PAYLOAD_SHARE = 4096 / (4096 + 14 + 20 + 8 + 12 + 4)


def payload_gbps(mbit: float) -> float:
    return mbit / 8000 * PAYLOAD_SHARE


def address(guest: int, rail: int = 0) -> str:
    return f"10.{3 + rail}.0.{guest + 1}"


def tap(guest: int, rail: int = 0) -> str:
    """The switch's port for a guest's link."""
    return f"g{guest}r{rail}"


@dataclass(frozen=True)
class Fabric:
    """What the guests' RDMA network is like. Each guest has one Soft-RoCE device a rail."""

    rails: int = 1
    rate: float | None = None  # Mbit/s
    mtus: Sequence[int] = (JUMBO, JUMBO)  # of each guest's links
    switch_mtu: int = JUMBO


@dataclass(frozen=True)
class Guests:
    cluster: Cluster
    share: Path

    def on_guest(self, guest: int, script: str) -> list[str]:
        return self.cluster.on_switch([f"{STATE}/enter-host", f"g{guest}", script])

    def shell(self, guest: int, script: str) -> str:
        return execute(self.on_guest(guest, f"set -e; {script}")).stdout

    def switch(self, script: str) -> None:
        execute(self.cluster.on_switch(["sh", "-ec", script]))

    def wire(self, fabric: Fabric) -> None:
        """Starts from nothing, whatever a test has done to the links."""
        ports = [(tap(guest, rail), rail) for guest in GUESTS for rail in RAILS]
        shaper = f"tbf rate {fabric.rate}mbit burst 16kb limit 16mb" if fabric.rate else "pfifo"
        self.switch("; ".join(
            f"ip link set {port} up mtu {fabric.switch_mtu} master rail{rail}; "
            f"tc qdisc replace dev {port} root {shaper}" for port, rail in ports))
        for guest in GUESTS:
            links = []
            for rail in RAILS:
                link = f"fab{rail}"
                links += [f"address flush dev {link}", f"link set {link} down",
                          f"link set {link} up mtu {fabric.mtus[guest]}",
                          f"address add {address(guest, rail)}/24 dev {link}"]
            self.shell(guest, "; ".join([
                "for device in /sys/class/infiniband/*; do "
                "[ ! -e $device ] || rdma link delete ${device##*/}; done",
                f"printf '%s\\n' {shlex.join(links)} | ip -batch -",
                *(f"rdma link add rxe{rail} type rxe netdev fab{rail}"
                  for rail in range(fabric.rails)),
                "[ ! -e /dev/infiniband ] || chmod -R a+rw /dev/infiniband"]))

    def cut(self, guest: int = 1, rail: int = 0) -> None:
        """The switch stops forwarding, and the guest's link stays up."""
        self.switch(f"ip link set {tap(guest, rail)} nomaster")

    def cut_when_measuring(self, launcher: subprocess.Popen[str], folder: Path) -> None:
        """Waits for the run's first cell."""
        cells = folder / "cells.csv"
        while launcher.poll() is None and not (cells.exists() and ",ok," in cells.read_text()):
            time.sleep(0.05)
        self.cut()

    def meshbw(self, arguments: Sequence[str], ranks_per_guest: int = 1,
               locked_kib: int | None = None, environment: Sequence[str] = ()) -> list[str]:
        """Runs in the shared folder. With `locked_kib`, as an ordinary user under that limit."""
        # The user keeps root's way to the files, wherever the build lies, but not to memory.
        prefix = "" if locked_kib is None else (
            f"prlimit --memlock={locked_kib << 10} setpriv --reuid=65534 --regid=65534 "
            "--clear-groups --inh-caps=+dac_override --ambient-caps=+dac_override "
            "--securebits=+no_setuid_fixup")
        return ["env", f"GUEST_PREFIX={prefix}", *self.cluster.mpirun([
            "--host", ",".join(f"g{guest}:{ranks_per_guest}" for guest in GUESTS),
            "-n", str(len(GUESTS) * ranks_per_guest), "--wdir", SHARE, "--leave-session-attached",
            "env", *environment, str(MESHBW), *arguments])]

    def measure(self, arguments: Sequence[str], ranks_per_guest: int = 1,
                environment: Sequence[str] = ()) -> Run:
        """A run that ends with a verdict, whichever it is."""
        folder = Path(tempfile.mkdtemp(dir=self.share))
        command = self.meshbw([*arguments, *PATIENTLY, "-o", folder.name], ranks_per_guest, None,
                              environment)
        outcome = execute(command, status=None, limit=2 * HANG_SECONDS)
        if outcome.status not in (0, 1):
            raise WrongStatus(f"exit status {outcome.status}\n{outcome.stderr}{outcome.stdout}")
        return Run(outcome, folder)


def _network_script() -> str:
    steps = [f"cp {shlex.quote(str(HERE / 'enter-guest'))} {STATE}/enter-host",
             f": >{STATE}/hostfile"]
    steps += [f"ip link add rail{rail} up type bridge" for rail in RAILS]
    for guest in GUESTS:
        steps += [f"echo {control_address(guest + 1)} g{guest} >>{STATE}/hosts",
                  f"echo g{guest} slots=8 >>{STATE}/hostfile",
                  *(f"ip tuntap add {name} mode tap" for name in _taps(guest)),
                  f"ip link set g{guest}c up master {CONTROL}"]
    return "; ".join(steps)


def _taps(guest: int) -> list[str]:
    return [f"g{guest}c", *(tap(guest, rail) for rail in RAILS)]


def _emulator(guest: int, initramfs: Path, share: Path, console: Path) -> list[str]:
    command = ["nice", "-n", "15", "qemu-system-x86_64", "-accel", "tcg", "-m", "1024",
               "-nodefaults", "-display", "none", "-no-reboot", "-serial", f"file:{console}",
               "-kernel", str(KERNEL), "-initrd", str(initramfs), "-append",
               "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable "
               f"name=g{guest} address={control_address(guest + 1)}"]
    for tag, folder, access in (("root", "/", ",readonly=on"), ("share", str(share), "")):
        command += ["-virtfs", f"local,path={folder.replace(',', ',,')},mount_tag={tag},"
                               f"security_model=none,multidevs=remap{access}"]
    for index, name in enumerate(_taps(guest)):
        command += ["-netdev", f"tap,id={name},ifname={name},script=no,downscript=no", "-device",
                    f"virtio-net-pci,netdev={name},romfile=,mac=52:54:00:00:0{index}:0{guest}"]
    return command


def _await_boot(emulator: subprocess.Popen[str], console: Path) -> None:
    deadline = time.monotonic() + HANG_SECONDS
    console.touch()
    while "guest is ready" not in (said := console.read_text(errors="replace")):
        if emulator.poll() is not None or time.monotonic() > deadline:
            emulator.kill()
            complaint = "" if emulator.returncode is None else emulator.communicate()[1]
            raise ClusterError(f"a guest did not boot: {complaint}{said[:2000]}")
        time.sleep(0.1)


@contextmanager
def boot_guests(share: Path, fabric: Fabric = Fabric()) -> Iterator[Guests]:
    """Leaving the block ends the guests."""
    if reason := why_no_guests():
        raise ClusterError(reason)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="meshbw-guests-")))
        guests = Guests(stack.enter_context(make_cluster(Layout(hosts=1))), share.resolve())
        guests.switch(_network_script())
        initramfs = write_initramfs(scratch)
        consoles = [scratch / f"console{guest}" for guest in GUESTS]
        emulators = [stack.enter_context(started(guests.cluster.on_switch(
            _emulator(guest, initramfs, guests.share, consoles[guest])))) for guest in GUESTS]
        for emulator, console in zip(emulators, consoles):
            _await_boot(emulator, console)
        guests.wire(fabric)
        yield guests
