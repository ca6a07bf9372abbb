"""The rules by which other programs read nvbandwidth's output, from their sources.

docs/nvbandwidth.md names the sources. Each reader here ignores the exit status, to show that the
text alone is taken rightly.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Matrix = list[list[float | None]]


def matrices(text: str) -> dict[str, list[Matrix]]:
    """Each running test's matrices, cut at the fixed columns of ten that scripts rely on."""
    found: dict[str, list[Matrix]] = {}
    for block in re.split(r"^Running ", text, flags=re.MULTILINE)[1:]:
        name, body = block.split(".\n", 1)
        found[name] = []
        for header, rows in re.findall(r"^( +0(?: +\d+)*)\n((?:.+\n)+)", body, re.MULTILINE):
            starts = range(len(header) - 10 * len(header.split()), len(header), 10)
            found[name].append([[None if "N/A" in row[at:at + 10] else float(row[at:at + 10])
                                 for at in starts] for row in rows.splitlines()])
    return found


class Diagnosis(NamedTuple):
    result: str  # pass, skip or fail
    gpus: set[tuple[str, int]]  # (host, device) that took part
    blamed: set[tuple[str, int]]


def dcgm_multinode(text: str) -> Diagnosis:
    """DCGM's mnnvbandwidth, on text."""
    lines = [line.strip() for line in text.splitlines()]
    ranks = {int(rank): (host, int(device)) for rank, host, device in
             re.findall(r"Process\s+(\d+)\s+\(([^)]+)\):\s+device\s+(\d+):", text)}
    errors = [line for line in lines if re.match(
        r"ERROR:|Error:|NVML_ERROR:|ASSERT in expression |\[.*\] .* in expression ", line)]
    blamed = {ranks[int(found[1])] for line in errors
              if (found := re.search(r"\bon\s+[^,\s]+\s*,\s*rank\s*=\s*(\d+)", line))}
    summed: list[bool] = []
    test, malformed = "", False
    for line in lines:
        if running := re.fullmatch(r"Running\s+(\S+)\.", line):
            test = running[1]
            summed.append(False)
        elif line.startswith("SUM") and summed and re.fullmatch(
                rf"SUM\s+{test}(_\S*)?\s+\d+(\.\d+)?", line):
            summed[-1] = True
        elif line.startswith("SUM"):
            malformed = True
    if errors or malformed or not all(summed):
        result = "fail"
    elif summed:
        result = "pass" if ranks else "fail"
    else:
        result = "skip" if "Waived:" in lines else "fail"
    return Diagnosis(result, set(ranks.values()), blamed)


def dcgm_report(text: str) -> Any:
    """The object that DCGM takes from -j. Raises ValueError where DCGM could not."""
    lines = text.splitlines()
    bare = [line.strip("\t") for line in lines]
    start, end = bare.index("{"), len(bare) - bare[::-1].index("}")
    report = json.loads("\n".join(lines[start:end]))["nvbandwidth"]
    types = {"CUDA Runtime Version": int, "Driver Version": str, "git_version": str,
             "testcases": list}
    if any(not isinstance(report.get(key), kind) for key, kind in types.items()):
        raise ValueError("an entry is missing, or of another type")
    for test in report["testcases"]:
        if test["status"].lower() not in ("passed", "waived", "error", "not found"):
            raise ValueError(f"no such status: {test['status']}")
        rows = test.get("bandwidth_matrix", [["N/A"]])
        if not rows or not all(rows):
            raise ValueError("an empty matrix or row")
        test["figures"] = [[None if cell == "N/A" else float(cell) for cell in row] for row in rows]
    return report


def dcgm_passes(text: str) -> bool:
    """DCGM, on JSON."""
    report = dcgm_report(text)
    return "error" not in report and all(test["status"].lower() != "error"
                                         for test in report["testcases"])


@dataclass
class SuperBench:
    """What its parser takes from a run."""

    metrics: dict[str, float] = field(default_factory=dict)
    unknown: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    waived: set[str] = field(default_factory=set)


def superbench(text: str) -> SuperBench:
    """A test's first matrix gives the keys that baselines use. A word in a cell raises."""
    out = SuperBench()
    test = kind = row_name = column_name = ""
    header: list[str] = []
    for line in map(str.strip, text.splitlines()):
        if found := re.fullmatch(r"ERROR: Testcase (\S+) not found!", line):
            out.unknown.add(found[1])
        elif found := re.fullmatch(r"Running\s+(\w+)\.", line):
            test, kind = found[1], ""
        elif found := re.fullmatch(r"(Waived|Error)(?:\s+(\w+))?:\s*(.*)", line, re.IGNORECASE):
            if (found[2] or test) and line != "Waived:":
                (out.waived if found[1] == "Waived" else out.failed).add(found[2] or test)
                test = ""
        elif found := re.fullmatch(r"SUM (\S+) (\d+\.\d+)", line):
            out.metrics.setdefault(f"{test}_sum_{kind}", float(found[2]))
            kind = ""
        elif re.match("memcpy|memory latency|Device to Device Latency", line):
            kind, header = "bw" if "bandwidth" in line else "lat", []
            axes = {axis: name.lower() for name, axis in re.findall(r"(...)\((row|column)\)", line)}
            row_name, column_name = axes.get("row", ""), axes.get("column", "")
        elif kind and re.match(r"\d", line) and not header:
            header = line.split()
        elif kind and re.match(r"\d", line):
            row, *cells = line.split()
            for column, cell in zip(header, cells, strict=True):
                place = f"{row_name}{row}_" * bool(row_name) + column_name + column
                if cell != "N/A":
                    out.metrics.setdefault(f"{test}_{place}_{kind}", float(cell))
    return out


def superbench_list(text: str) -> list[tuple[int, str]]:
    return [(int(index), name) for index, name in re.findall(r"(\d+),\s+([\w_]+):", text)]


def azure_complaints(text: str, least: float) -> list[str]:
    """The words that Azure's health check would not accept as a figure of at least `least`."""
    complaints = []
    for block in re.split(r"^(?=Running)", text, flags=re.MULTILINE)[1:]:
        rows = [line for line in block.splitlines() if line and "memcpy" not in line][1:]
        for word in (word for row in rows for word in row.split()[1:] if "N/A" not in word):
            if not re.fullmatch(r"\d+\.\d+", word) or float(word) < least:
                complaints.append(word)
    return complaints


def kubernetes_passes(text: str) -> bool:
    """The test of the DRA driver for NVIDIA GPUs."""
    return bool(re.search(r"SUM multinode_device_to_device_memcpy_read_ce [0-9]+\.[0-9]+", text))
