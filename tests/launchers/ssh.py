"""The test site as a rack with no scheduler: a user, an sshd on each tray, and IMEX's list.

Like a GB200 tray, each has two sockets of 72 cores, with two GPUs near each. Those are synthetic.
"""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from tests.cluster.command import BUILD
from tests.cluster.network import STATE, control_address
from tests.harness import execute
from tests.launchers.site import GPU_SETTINGS, GPUS, HOSTS, Site, make_site
from tests.launchers.software import need

USER, USER_ID = "tester", 64001
HOME = f"{STATE}/home"
NODES_CONFIG = "/etc/nvidia-imex/nodes_config.cfg"
PORT = 2222
FIRST_BUS = 0x18  # of the double's GPUs
SOCKET_CORES = 72


def _environment(host: int) -> list[str]:
    return [*GPU_SETTINGS, f"MESHBW_DOUBLE_HOST={host}", f"TMPDIR={STATE}/tmp",
            f"HWLOC_SYNTHETIC=pack:2 core:{SOCKET_CORES} pu:1", "HWLOC_THISSYSTEM=1",
            f"LD_PRELOAD={STATE}/libmany_cores.so"]


def _settings() -> dict[str, str]:
    settings = {
        "passwd": f"root:*:0:0::/:/bin/sh\n{USER}:*:{USER_ID}:{USER_ID}::{HOME}:/bin/sh\n",
        "group": f"root:*:0:\n{USER}:*:{USER_ID}:\n",
        "ssh/ssh_config": f"Port {PORT}\nBatchMode yes\n",
        NODES_CONFIG.removeprefix("/etc/"): "".join(
            f"{control_address(host)}\n" for host in range(HOSTS)),
    }
    for host in range(HOSTS):
        environment = " ".join(f'"{word}"' for word in _environment(host))
        settings[f"ssh/n{host}.conf"] = (
            f"ListenAddress {control_address(host)}:{PORT}\nHostKey {HOME}/host_key\nPidFile none\n"
            f"AuthenticationMethods publickey\nSetEnv {environment}\n")
    return settings


def _add_sockets(site: Site) -> None:
    shutil.copy(BUILD / "tests/launchers/libmany_cores.so", site.path(STATE))
    for gpu in range(GPUS):
        near = ((1 << SOCKET_CORES) - 1) << (SOCKET_CORES * (2 * gpu // GPUS))
        device = site.path(f"{STATE}/pci/0000:{FIRST_BUS + gpu:02x}:00.0")
        device.mkdir(parents=True)
        (device / "local_cpus").write_text(near.to_bytes(20, "big").hex(",", 4) + "\n")


@dataclass(frozen=True)
class Rack:
    site: Site

    def command(self, words: Sequence[str], host: int = 0) -> list[str]:
        """As typed by the user, at home."""
        return self.site.cluster.on_host(host, [
            "sh", "-ec", f'mount --bind {STATE}/pci /sys/bus/pci/devices; exec "$@"', "sh",
            "setpriv", f"--reuid={USER_ID}", f"--regid={USER_ID}", "--clear-groups", "--reset-env",
            "env", f"--chdir={HOME}", *_environment(host), *words])


@contextmanager
def make_rack() -> Iterator[Rack]:
    need("ssh")
    with make_site(_settings()) as site:
        rack = Rack(site)
        _add_sockets(site)
        site.cluster.change(f"install -d -o {USER_ID} -g {USER_ID} {HOME}")
        execute(rack.command(["sh", "-ec", """
            mkdir -m 700 .ssh
            for key in host_key .ssh/id_ed25519; do ssh-keygen -q -t ed25519 -N '' -f $key; done
            cp .ssh/id_ed25519.pub .ssh/authorized_keys
            echo "* $(cat host_key.pub)" >.ssh/known_hosts"""]))
        for host in range(HOSTS):
            execute(rack.command(["/usr/sbin/sshd", "-f", f"/etc/ssh/n{host}.conf",
                                  "-E", f"{HOME}/n{host}.log"], host))
        yield rack
