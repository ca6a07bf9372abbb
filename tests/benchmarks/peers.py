"""Other tools, run on the same links. Rates are returned in GB/s."""

import csv
import json

from tests.cluster.network import FABRIC, Cluster, fabric_address
from tests.harness import execute, started

GB_PER_MIB = 2**20 / 1e9
AWAIT_SERVER = "until ss --no-header --listening --tcp | grep -q .; do sleep 0.05; done"


def mpigraph_send_matrix(cluster: Cluster) -> list[float]:
    """With the settings of its README."""
    output = execute(cluster.mpirun(["env", f"OMPI_MCA_btl_tcp_if_include={FABRIC}",
                                     "mpiGraph", "1048576", "10", "10"])).stdout
    rows = [line.split()[2:] for line in output.splitlines() if " to\t" in line]
    return [float(text) * GB_PER_MIB for src, row in enumerate(rows)
            for dst, text in enumerate(row) if src != dst]


def iperf3_both_ways(cluster: Cluster, server: int = 0, client: int = 1, omitted: int = 1,
                     seconds: int = 4) -> list[float]:
    """What each of the two hosts received, after TCP's first `omitted` seconds."""
    with started(cluster.on_host(server, ["iperf3", "--server", "--one-off"])):
        execute(cluster.on_host(server, ["sh", "-c", AWAIT_SERVER]))
        output = execute(cluster.on_host(
            client, ["iperf3", "--client", fabric_address(server), "--bidir", "--json",
                     "--omit", str(omitted), "--time", str(seconds)])).stdout
    totals = json.loads(output)["end"]
    return [totals[key]["bits_per_second"] / 8e9
            for key in ("sum_received", "sum_received_bidir_reverse")]


def ucx_perftest(cluster: Cluster, test: str, size: int, iterations: int) -> tuple[float, float]:
    """Between two processes of one host: the rate, and the median latency in microseconds."""
    # In one shell, because each command on a host gets its own IPC namespace and /dev/shm.
    script = (f"ucx_perftest -c 0 >/dev/null & {AWAIT_SERVER}; "
              f"ucx_perftest 127.0.0.1 -c 1 -t {test} -s {size} -n {iterations} "
              f"-w {iterations // 10} -f -v && wait")
    (row,) = csv.DictReader(execute(cluster.on_host(0, ["sh", "-c", script])).stdout.splitlines())
    return float(row["overall_bw"]) * GB_PER_MIB, float(row["50.0_percentile_lat"])
