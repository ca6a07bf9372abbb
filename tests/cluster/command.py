"""Starts meshbw by mpirun on a cluster of namespaces with shaped links. Needs root.

Each host has the control link ctl0 and the shaped link fab0: pass `--nic fab0` in ARGS.
MESHBW_BUILD names the build folder (default: build).
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.cluster.network import ClusterError, Layout, make_cluster

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / os.environ.get("MESHBW_BUILD", "build")).resolve()
MESHBW = BUILD / "stage/bin/meshbw"


def rates(text: str) -> list[float]:
    return [float(rate) for rate in text.split(",")]


def pair(text: str) -> tuple[int, int]:
    a, b = text.split("-")
    return int(a), int(b)


def slow_pair(text: str) -> tuple[int, int, float]:
    hosts, rate = text.split(":")
    return *pair(hosts), float(rate)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tests/cluster/run", description=__doc__,
                                     usage="%(prog)s [OPTIONS] -- ARGS")
    add = parser.add_argument
    add("--hosts", type=int, metavar="N", help="default: one for each listed rate, or 4")
    add("--rate", type=float, default=Layout.rate, metavar="MBIT", help="default: %(default)s")
    add("--send-rates", type=rates, default=[], metavar="A,B,...", help="Mbit/s, by host")
    add("--receive-rates", type=rates, default=[], metavar="A,B,...", help="Mbit/s, by host")
    add("--ranks-per-host", type=int, default=1, metavar="N")
    add("--same-hostname", action="store_true", help="every host calls itself `node`")
    add("--cut", type=pair, action="append", default=[], metavar="A-B",
        help="drop all fabric traffic between two hosts, counted from 0")
    add("--block", type=pair, action="append", default=[], metavar="A-B",
        help="drop the traffic from A to B alone")
    add("--dead-port", type=int, action="append", default=[], metavar="HOST")
    add("--slow-pair", type=slow_pair, action="append", default=[], metavar="A-B:MBIT",
        help="the rate from A to B alone")
    add("--uplink", type=float, metavar="MBIT",
        help="put each half of the hosts on its own leaf, and join the two at this rate")
    add("--exec", default=str(MESHBW), metavar="PROGRAM", help="start this instead of meshbw")
    add("args", nargs="*", metavar="ARGS", help="passed on untouched")
    return parser


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    listed = len(options.send_rates or options.receive_rates)
    try:
        layout = Layout(hosts=(listed or Layout.hosts) if options.hosts is None else options.hosts,
                        rate=options.rate, send_rates=options.send_rates,
                        receive_rates=options.receive_rates, ranks_per_host=options.ranks_per_host,
                        same_hostname=options.same_hostname, cuts=options.cut,
                        uplink=options.uplink, blocks=options.block, dead_ports=options.dead_port,
                        slow_pairs=options.slow_pair)
        with make_cluster(layout) as cluster:
            start = time.monotonic()
            status = subprocess.call(cluster.mpirun([options.exec, *options.args]))
            print(f"mpirun took {time.monotonic() - start:.2f} s", file=sys.stderr)
    except (ValueError, ClusterError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
