"""Every option that reads a file refuses one that is empty, binary or endless, in one line."""

import gzip
import random
from pathlib import Path

import pytest

from tests.cluster.command import MESHBW, ROOT
from tests.harness import execute

RUN = str(ROOT / "tests/format1/complete")
CONTENTS = {
    "empty": b"",
    "blank": b"\xef\xbb\xbf\r\n\r\n",
    "random": random.Random(2).randbytes(100000),
    "gzip": gzip.compress(Path(RUN, "cells.csv").read_bytes(), mtime=0),
    "utf-16": Path(RUN, "cells.csv").read_text().encode("utf-16"),
    "one line": b"x" * (4 << 20),
    "prose": b"All work and no play\n" * 200000,
}


@pytest.mark.parametrize("content", [*CONTENTS, "endless"])
@pytest.mark.parametrize("command", [
    ["check"], ["report"], ["compare", RUN], ["check", RUN, "--limits"],
    ["check", RUN, "--topology"]], ids=lambda words: words[-1].replace(RUN, "compare"))
def test_a_wrong_file_is_named_in_one_line(tmp_path, command, content):
    path = Path("/dev/zero") if content == "endless" else tmp_path / "wrong"
    if content in CONTENTS:
        path.write_bytes(CONTENTS[content])
    outcome = execute([str(MESHBW), *command, str(path)], status=2)
    (message,) = outcome.stderr.split("\n")[:-1]
    assert (outcome.stdout, str(path) in message, message.isprintable()) == ("", True, True)


@pytest.mark.parametrize("first, status", [
    ("# off for now", 0), ("#mesh_latency", 0), ("#N/A", 2), ("#REF!", 2), ("#DIV/0!", 2)])
def test_a_spreadsheet_s_error_is_no_comment(tmp_path, first, status):
    (tmp_path / "limits").write_text(f"test,min\nmesh_write,1\n{first},900\n")
    outcome = execute([str(MESHBW), "check", RUN, "--limits", str(tmp_path / "limits")], status)
    assert ("line 3" in outcome.stderr) == (status == 2)


def test_a_run_s_page_leads_to_its_folder(tmp_path):
    page = tmp_path / "report.html"
    page.write_text(execute([str(MESHBW), "report", RUN, "--format", "html"]).stdout)
    assert "give the folder" in execute([str(MESHBW), "check", str(page)], 2).stderr
