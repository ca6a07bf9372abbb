"""Two test hosts with modelled GPUs, whose /etc and /usr have more in them than the machine's."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.cluster.command import BUILD
from tests.cluster.network import STATE, Cluster, Layout, make_cluster
from tests.harness import execute, on_double
from tests.launchers.software import daemons

HOSTS, GPUS = 2, 4
MODEL = f"nvl72 --hosts {HOSTS} --gpus {GPUS} --distinct"
LAYER = f"{STATE}/layer"
# Each host also needs MESHBW_DOUBLE_HOST.
GPU_SETTINGS = [f"MESHBW_DOUBLE_WORLD={STATE}/world", f"LD_LIBRARY_PATH={STATE}/doubles"]


@dataclass(frozen=True)
class Site:
    cluster: Cluster

    def path(self, inside: str) -> Path:
        """How the test reaches one of the site's files."""
        return Path(f"/proc/{self.cluster.holder_pid}/root{inside}")


def _add_gpus(site: Site) -> None:
    execute([*on_double(MODEL)[:-1], "--exec", "sh", "-ec",
             'cp -r "$MESHBW_DOUBLE_WORLD" "$0"; chmod -R a+rwX "$0"',
             str(site.path(f"{STATE}/world"))])
    site.path(f"{STATE}/doubles").mkdir()
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        shutil.copy(BUILD / "tests/doubles" / name, site.path(f"{STATE}/doubles"))


@contextmanager
def make_site(settings: Mapping[str, str]) -> Iterator[Site]:
    """`settings` are files below /etc. meshbw is in /usr/local, also as nvbandwidth."""
    programs = daemons()
    with make_cluster(Layout(hosts=HOSTS)) as cluster:
        site = Site(cluster)
        _add_gpus(site)
        shutil.copytree(BUILD / "stage", site.path(f"{LAYER}/usr/local"))
        site.path(f"{LAYER}/usr/local/bin/nvbandwidth").symlink_to("meshbw")
        # The layer hides the cluster's own mount of that file.
        for name, text in {"hosts": site.path(f"{STATE}/hosts").read_text(), **settings}.items():
            path = site.path(f"{LAYER}/etc/{name}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            path.chmod(0o755 if text.startswith("#!") else 0o644)
        # munged and sshd refuse a folder below one that all may write to.
        cluster.change("chmod 755 /run\n"
                       f"mount -t overlay -o lowerdir={LAYER}/etc:/etc overlay /etc\n"
                       f"mount -t overlay -o 'lowerdir={LAYER}/usr:{programs}:/usr' overlay /usr")
        yield site
