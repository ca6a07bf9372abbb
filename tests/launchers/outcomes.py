"""What holds under every launcher when a job ends."""

from collections.abc import Sequence
from pathlib import Path

from tests.cluster.command import MESHBW
from tests.harness import Run, execute, measure


def measure_to_a_verdict(command: Sequence[str], folder: Path) -> Run:
    """A busy machine may get either verdict. The launcher must return the status of that one."""
    run = measure(command, folder, None)
    assert run.outcome.status in (0, 1) and folder.exists(), run.outcome.stderr
    assert run.json["verdict"]["result"] == ("pass", "fail")[run.outcome.status]
    return run


def assert_ended_early(run: Run, cause: str | None) -> None:
    """There is no cause where the launcher leaves rank 0 no time to store one."""
    assert run.outcome.status != 0, run.outcome.stderr
    assert {cell.status for cell in run.cells} - {"not_run"} == {"ok"}
    assert cause is None or any(cause in note for note in run.json["notes"]), run.json["notes"]
    execute([str(MESHBW), "check", str(run.folder)], status=3)
