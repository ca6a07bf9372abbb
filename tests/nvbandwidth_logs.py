"""Made-up logs in nvbandwidth's layout. As a program, writes one of each kind into a folder."""

import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Rows = Sequence[Sequence[float | None]]
READ = "device_to_device_memcpy_read_ce"
CLOSING = "NOTE: The reported results may not reflect the full capabilities of the platform.\n"
MODEL = "NVIDIA H100 80GB HBM3"


def square(count: int, figure: Callable[[int, int], float] = lambda row, column: 390) -> Rows:
    return [[None if row == column else figure(row, column) for column in range(count)]
            for row in range(count)]


def banner(version: str = "v0.8") -> str:
    return (f"nvbandwidth Version: {version}\nBuilt from Git version: {version}\n\n"
            "CUDA Runtime Version: 12080\nDriver Version: 570.124.06\n\n")


def devices(count: int, host: str = "") -> str:
    return f"{host}\n" + "".join(f"Device {i}: {MODEL} (00000000:{0x1b + i:02x}:00)\n"
                                 for i in range(count)) + "\n"


def processes(hosts: int, each: int) -> str:
    width = len(str(hosts * each - 1))
    return "".join(f"Process {i:{width}} (n{i // each}): device {i % each}: {MODEL} "
                   f"(00000000:{0x1b + i % each:02x}:00)\n" for i in range(hosts * each)) + "\n"


def matrix(key: str, rows: Rows, kind: str = "", labels: Sequence[str] = ()) -> str:
    lines = [f"memcpy CE GPU(row) -> GPU(column) {kind}bandwidth (GB/s)",
             "  " + "".join(f"{column:10}" for column in range(len(rows[0])))]
    lines += [(labels[number] if labels else f"{number:2}")
              + "".join("       N/A" if cell is None else f"{cell:10.2f}" for cell in row)
              for number, row in enumerate(rows)]
    return "\n".join(lines) + f"\n\nSUM {key} {sum(sum(filter(None, r)) for r in rows):.2f}\n\n"


def result(name: str, rows: Rows, labels: Sequence[str] = ()) -> str:
    return f"Running {name}.\n" + matrix(name, rows, labels=labels)


def three(name: str, first: Rows) -> str:
    """A two-way test, as from v0.6."""
    word = "read" if "_read_" in name else "write"
    return (f"Running {name}.\n" + matrix(f"{name}_{word}1", first, f"{word.title()}1 ")
            + matrix(f"{name}_{word}2", square(len(first), lambda *_: 1), f"{word.title()}2 ")
            + matrix(f"{name}_total", square(len(first), lambda *_: 2), "Total "))


def as_json(tests: dict[str, Rows], version: str = "v0.8", **more: object) -> str:
    cases = [{"bandwidth_matrix": [["N/A" if cell is None else str(cell) for cell in row]
                                   for row in rows], "name": name, "status": "Passed"}
             for name, rows in tests.items()]
    return json.dumps({"nvbandwidth": {**more, "testcases": cases, "version": version}},
                      indent="\t", separators=(",", " : ")) + "\n"


def tagged(text: str, tag: str) -> str:
    return "".join(tag + line for line in text.splitlines(keepends=True))


def main(folder: Path) -> None:
    one_host = (banner() + devices(3, "n0") + result(READ, square(3)) + "Waived: \n"
                + three("device_to_device_bidirectional_memcpy_write_sm", square(3))
                + result("all_to_host_memcpy_ce", [[50, 51, 20]]) + CLOSING)
    ranks = (banner("v0.10.0") + processes(2, 2) + result(f"multinode_{READ}", square(4))
             + result("device_to_device_latency_sm", square(2))
             + result("multinode_bisect_write_ce", [[9]] * 4, ["0->2", "1->3", "2->0", "3->1"])
             + f"Running multinode_{READ}.\n[CUDA_ERROR_X] in expression y on n1, rank = 2 in z\n")
    gpus: Any = {"GPU Device list": [f"{i}: {MODEL} (0:1b:{i}): (n0)" for i in (0, 1)]}
    document = as_json({READ: square(2), f"multinode_{READ}": square(3)}, warning="w", **gpus)
    folder.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate([one_host, tagged(one_host, "n1: 2026-01-05T19:08:31Z "),
                                   tagged(ranks, "[1,0]<stdout>:"), document]):
        (folder / str(number)).write_text(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
