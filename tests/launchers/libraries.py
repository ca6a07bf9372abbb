"""meshbw as built for each other MPI library, and that library's launcher."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.cluster.command import MESHBW
from tests.cluster.network import CONTROL, STATE, Cluster
from tests.harness import NO_GPUS
from tests.launchers.software import build, from_conda_forge, need

ENTER_HOST = f"{STATE}/enter-host"


@dataclass(frozen=True)
class Library:
    version: str  # how its own description starts
    program: Path
    launcher: Sequence[str]
    remote_options: Sequence[str]  # for the test cluster; a list of hosts follows

    def local(self, ranks: int, program: Path | None = None) -> list[str]:
        return [*NO_GPUS, *self.launcher, "-n", str(ranks), str(program or self.program)]

    def on(self, cluster: Cluster) -> list[str]:
        """A rank on each host. UCX would find the memory that the test hosts share."""
        hosts = [f"n{host}" for host in range(cluster.layout.hosts)]
        return cluster.on_switch([*NO_GPUS, *self.launcher, *self.remote_options, ",".join(hosts),
                                  "-n", str(len(hosts)), *NO_GPUS, "UCX_TLS=tcp,self",
                                  f"UCX_NET_DEVICES={CONTROL}", str(self.program)])


def _settings(flag: str, **values: str) -> list[str]:
    return [word for setting in values.items() for word in (flag, *setting)]


def open_mpi_4_on_ucx() -> Library:
    """As it runs by default where there is an RDMA NIC. Other tests keep it to its own TCP."""
    return Library("Open MPI v4.", MESHBW,
                   ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
                    *_settings("--mca", pml="ucx", pml_ucx_tls="any", pml_ucx_devices="any",
                               mpi_yield_when_idle="1")],
                   [*_settings("--mca", plm_rsh_agent=ENTER_HOST, plm_rsh_no_tree_spawn="1",
                               oob_tcp_if_include=CONTROL), "--host"])


@cache
def open_mpi_5() -> Library:
    """With the UCX that comes with it."""
    prefix = from_conda_forge("openmpi=5", "ucx=1.22")
    program = build("build-openmpi5", f"-Dmpicc={prefix}/bin/mpicc",
                    f"--pkg-config-path={prefix}/lib/pkgconfig")
    return Library("Open MPI v5.", program,
                   [f"{prefix}/bin/mpirun", "--allow-run-as-root", "--map-by", ":oversubscribe",
                    "--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"],
                   [*_settings("--prtemca", plm_ssh_agent=ENTER_HOST, plm_ssh_no_tree_spawn="1",
                               prte_if_include=CONTROL),
                    "--mca", "btl_tcp_if_include", CONTROL, "--host"])


@cache
def mpich() -> Library:
    need("mpicc.mpich")
    return Library("MPICH 4.", build("build-mpich", "-Dmpicc=mpicc.mpich"), ["mpiexec.mpich"],
                   ["-launcher", "rsh", "-launcher-exec", ENTER_HOST,
                    "-iface", CONTROL, "-hosts"])
