"""A real Slurm on the test site, with its own key, configuration and state."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from tests.cluster.network import STATE, ClusterError, control_address
from tests.harness import execute
from tests.jobs import wait_until
from tests.launchers.site import GPU_SETTINGS, GPUS, HOSTS, Site, make_site

FOLDER = f"{STATE}/slurm"
NODES = f"n[0-{HOSTS - 1}]"
SETTINGS = {
    "slurm/slurm.conf": f"""
ClusterName=test
SlurmctldHost=n0({control_address(0)})
SlurmUser=root
AuthType=auth/munge
StateSaveLocation={FOLDER}/state
SlurmctldPidFile={FOLDER}/slurmctld.pid
SlurmctldLogFile={FOLDER}/slurmctld.log
SlurmdSpoolDir={FOLDER}/%n
SlurmdPidFile={FOLDER}/%n.pid
SlurmdLogFile={FOLDER}/%n.log
SlurmdParameters=config_overrides
TmpFS={STATE}/tmp
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
TaskProlog=/etc/slurm/name-host
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
GresTypes=gpu
NodeName={NODES} CPUs={os.cpu_count()} Gres=gpu:{GPUS}
PartitionName=all Nodes=ALL Default=YES
""",
    # No plugin here uses cgroups, but slurmd would look for them, and the hosts have none.
    "slurm/cgroup.conf": "CgroupPlugin=cgroup/v1\n",
    "slurm/gres.conf": f"Name=gpu File={FOLDER}/nvidia[0-{GPUS - 1}]\n",
    "slurm/name-host": '#!/bin/sh\necho "export MESHBW_DOUBLE_HOST=${SLURMD_NODENAME#n}"\n',
}


@dataclass(frozen=True)
class Slurm:
    site: Site

    def command(self, words: Sequence[str], host: int = 0) -> list[str]:
        """The machine's own Slurm, if it has one, stays out of it."""
        inherited = [f"--unset={name}" for name in os.environ if name.startswith("SLURM_")]
        return self.site.cluster.on_host(host, ["env", *inherited, *GPU_SETTINGS,
                                                "SLURM_CONF=/etc/slurm/slurm.conf", *words])

    def is_idle(self) -> bool:
        states = execute(self.command(["sinfo", "--Node", "--noheader", "--format=%t"]), None)
        return states.stdout.split() == ["idle"] * HOSTS


@contextmanager
def make_slurm() -> Iterator[Slurm]:
    with make_site(SETTINGS) as site:
        site.cluster.change(f"""
            mkdir -p {FOLDER}/state /run/munge
            for gpu in $(seq 0 {GPUS - 1}); do mknod {FOLDER}/nvidia$gpu c 1 3; done
            /usr/sbin/mungekey --keyfile {FOLDER}/munge.key
            /usr/sbin/munged --key-file {FOLDER}/munge.key --log-file {FOLDER}/munge.log \
                --seed-file {FOLDER}/munge.seed --origin 127.0.0.1""")
        slurm = Slurm(site)
        daemons = [(0, "slurmctld"), *((host, "slurmd") for host in range(HOSTS))]
        failed = any(execute(slurm.command([f"/usr/sbin/{daemon}"], host), None).status
                     for host, daemon in daemons)
        if failed or not wait_until(slurm.is_idle, 60):
            logs = [log.read_text() for log in site.path(FOLDER).glob("*.log")]
            raise ClusterError("Slurm did not start:\n" + "\n".join(logs))
        yield slurm
