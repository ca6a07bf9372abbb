"""Measures meshbw against its targets, beside its peers, which are taken from PATH.

Each try of a case runs meshbw and its peers in turn; a figure is the median of the tries.
The exit status is 1 when a target is missed or a case fails.
"""

import argparse
import importlib
import inspect
import operator
import pkgutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from tests import benchmarks
from tests.benchmarks.figures import Absent, Figure, Scratch, Skip, Target
from tests.cluster.network import ClusterError
from tests.harness import WrongStatus

Case = Callable[[Scratch], Iterator[Figure | Absent]]
RELATIONS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq}


def find_cases() -> Iterator[tuple[str, Case]]:
    """A case is a public function of this package that takes only a Scratch."""
    for entry in pkgutil.iter_modules(benchmarks.__path__):
        if entry.name == "__main__":
            continue
        module = importlib.import_module(f"{benchmarks.__name__}.{entry.name}")
        for name, function in inspect.getmembers(module, inspect.isfunction):
            parameters = inspect.signature(function).parameters.values()
            if name[0] != "_" and [one.annotation for one in parameters] == [Scratch]:
                yield name, function


CASES = dict(find_cases())


def judge(value: float, target: Target | None,
          tries: dict[str, list[float]]) -> tuple[str, str]:
    """The target in words, and whether it was met."""
    if target is None:
        return "", ""
    if not isinstance(target.limit, str):
        limit = target.limit
    elif target.limit in tries:
        # As good as a peer means within the peer's own spread.
        limit = (min if target.relation == ">=" else max)(tries[target.limit])
    else:
        return "its peer's", "skipped"
    met = RELATIONS[target.relation](value, limit)
    return f"{target.relation} {limit:.4g}", "met" if met else "missed"


def report(results: list[Figure | Absent]) -> list[str]:
    """Prints a line for each figure, and returns the verdicts."""
    tries: dict[str, list[float]] = {}
    for result in results:
        if isinstance(result, Figure):
            tries.setdefault(result.name, []).append(result.value)
    medians = {name: median(values) for name, values in tries.items()}
    verdicts = []
    for name, result in {result.name: result for result in results}.items():
        if isinstance(result, Absent):
            print(f"  {name:42} skipped: {result.reason}")
            verdicts.append("skipped")
            continue
        target, verdict = judge(medians[name], result.target, tries)
        spread = f"({min(tries[name]):.4g} to {max(tries[name]):.4g})"
        print(f"  {name:42} {medians[name]:8.4g} {result.unit:4} {spread:22} {target:10} {verdict}"
              .rstrip())
        verdicts.append(verdict)
    return verdicts


def run_case(case: Case, tries: int) -> list[str]:
    print(f"{case.__name__}: {case.__doc__}", flush=True)
    try:
        with tempfile.TemporaryDirectory(prefix="meshbw-benchmark-") as root:
            return report([result for _ in range(tries) for result in case(Scratch(Path(root)))])
    except Skip as reason:
        print(f"  skipped: {reason}")
        return ["skipped"]
    except (WrongStatus, ClusterError, subprocess.TimeoutExpired) as error:
        print(f"  failed: {error}")
        return ["failed"]


def main() -> int:
    cases = "".join(f"\n  {name:16} {case.__doc__}" for name, case in CASES.items())
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark", description=__doc__, epilog=f"cases:{cases}",
        formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    parser.add_argument("--tries", type=int, default=5, metavar="N", help="default: %(default)s")
    options = parser.parse_args()
    if unknown := [name for name in options.cases if name not in CASES]:
        parser.error(f"no case {unknown[0]!r}; the cases are {', '.join(CASES)}")
    if options.tries < 1:
        parser.error("--tries must be 1 or more")
    print(f"Each line: the median of {options.tries} tries, their range, the target, the verdict.")
    counts = Counter(verdict for name in options.cases or CASES
                     for verdict in run_case(CASES[name], options.tries))
    print(", ".join(f"{counts[word]} {word}" for word in ("met", "missed", "failed", "skipped")))
    return 1 if counts["missed"] or counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
