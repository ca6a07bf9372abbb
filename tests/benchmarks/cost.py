"""What one process costs."""

import os
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from tests.harness import WrongStatus


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mib: float  # the peak of resident memory


def cost_of(command: Sequence[str | Path], *statuses: int, out: Path = Path(os.devnull)) -> Cost:
    """Raises WrongStatus unless the exit status is one of those."""
    start = time.monotonic()
    with out.open("w") as stdout, subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE,
                                                   text=True) as process:
        assert process.stderr
        errors = process.stderr.read()
        _, ended, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ended)
    if process.returncode not in statuses:
        raise WrongStatus(f"exit status {process.returncode}, not in {statuses}\n{errors}")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
