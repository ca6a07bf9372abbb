"""Boots two guests with Soft-RoCE, and starts meshbw across them by mpirun. Needs root.

The guests are emulated: their speeds say nothing of any hardware. The first use fetches Debian's
kernel into the build folder, which MESHBW_BUILD names (default: build). Where guests cannot run,
the status is 77.
"""

import argparse
import os
import signal
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from threading import Thread

from tests.cluster.network import ClusterError
from tests.harness import ENVIRONMENT, WrongStatus
from tests.roce.guests import JUMBO, SHARE, Fabric, boot_guests
from tests.roce.image import why_no_guests


def two_numbers(text: str) -> tuple[int, int]:
    first, second = text.split(",")
    return int(first), int(second)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tests/roce/run", description=__doc__,
                                     usage="%(prog)s [OPTIONS] -- ARGS")
    add = parser.add_argument
    add("--rate", type=float, metavar="MBIT", help="shape the links; 80 or less is safe")
    add("--mtu", type=two_numbers, default=Fabric.mtus, metavar="A,B",
        help=f"of each guest's links (default: {JUMBO})")
    add("--switch-mtu", type=int, default=JUMBO, metavar="N", help="default: %(default)s")
    add("--rails", type=int, choices=(0, 1, 2), default=1,
        help="RDMA devices in each guest (default: 1)")
    add("--no-rdma", dest="rails", action="store_const", const=0, help="the same as --rails 0")
    add("--cut", action="store_true", help="cut the link once a cell is measured; needs -o")
    add("--memlock", type=int, metavar="KIB", help="run as an ordinary user with this ulimit -l")
    add("--ranks-per-host", type=int, choices=range(1, 9), default=1, metavar="N")
    add("args", nargs="*", metavar="ARGS", help="for meshbw; -o names a folder of this machine")
    return parser


def print_with_own_paths(lines: Iterable[str], share: Path) -> None:
    """The guests know the shared folder by another name."""
    for line in lines:
        print(line.replace(f"{SHARE}/", f"{share}/".replace("//", "/")), end="", flush=True)


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    finder = argparse.ArgumentParser(prog=parser.prog, add_help=False, allow_abbrev=False)
    finder.add_argument("-o", "--output", type=Path)
    found, arguments = finder.parse_known_args(options.args)
    if options.cut and not found.output:
        parser.error("--cut watches the run's folder, so give -o in ARGS")
    if reason := why_no_guests():
        print(f"{parser.prog}: skipped: {reason}", file=sys.stderr)
        return 77
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    share = Path.cwd()
    if found.output:
        folder = found.output.resolve()
        share = next(parent for parent in folder.parents if parent.is_dir())
        arguments += ["-o", f"{SHARE}/{folder.relative_to(share)}"]
    fabric = Fabric(options.rails, options.rate, options.mtu, options.switch_mtu)
    try:
        with boot_guests(share, fabric) as guests, subprocess.Popen(
                guests.meshbw(arguments, options.ranks_per_host, options.memlock), text=True,
                env={**os.environ, **ENVIRONMENT}, stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE) as launcher:
            relay = Thread(target=print_with_own_paths, args=(launcher.stdout, share))
            relay.start()
            if options.cut:
                guests.cut_when_measuring(launcher, found.output)
            relay.join()
    except (ClusterError, WrongStatus) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return launcher.returncode


if __name__ == "__main__":
    sys.exit(main())
