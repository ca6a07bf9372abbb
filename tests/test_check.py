"""`meshbw check`, on stored runs and on files as other tools and people save them."""

import csv
import json
import random
import shutil

import jsonschema  # type: ignore
import pytest

from tests.checks import QUICK
from tests.cluster.command import MESHBW, ROOT
from tests.harness import all_pairs, execute, local_ranks, measure
from tests.stored import refusal, verdict_of

FORMAT_1 = ROOT / "tests/format1"
HEADER = "test,src,dst,value,unit\n"
RESULTS = {0: "pass", 1: "fail", 3: "incomplete"}


def check(path, status, *options):
    verdict = verdict_of(path, status, *options)
    assert verdict["result"] == RESULTS[status]
    return verdict


def save_rows(path, pairs, value=lambda src, dst: 400):
    path.write_text(HEADER + "".join(f"mesh_write,{src},{dst},{value(src, dst)},GB/s\n"
                                     for src, dst in pairs))
    return path


@pytest.fixture
def stored(folder):
    """A copy of the complete run of format 1."""
    return shutil.copytree(FORMAT_1 / "complete", folder)


@pytest.mark.parametrize("part", ["", "run.json", "cells.csv"])
def test_format_1_opens_whole(part):
    assert check(FORMAT_1 / "complete" / part, 0)["cells"] == {"ok": 24, "failed": 0, "missing": 0}
    # Its cells.csv has 22 rows, of which 6 measure a cell again.
    assert check(FORMAT_1 / "killed" / part, 3)["cells"] == {"ok": 16, "failed": 0, "missing": 8}


@pytest.mark.parametrize("name", ["complete", "killed"])
def test_format_1_fits_the_schema(name):
    jsonschema.validate(json.loads((FORMAT_1 / name / "run.json").read_text()),
                        json.loads((ROOT / "report/run.schema.json").read_text()))


def test_a_new_run_is_judged_as_it_was_and_left_alone(folder):
    run = measure([*local_ranks(2), *QUICK], folder)
    before = {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.iterdir()}
    verdict = check(folder, 0)
    assert (verdict["cells"], verdict["hosts"]) == (run.json["verdict"]["cells"],
                                                    run.json["verdict"]["hosts"])
    assert "pass" in execute([str(MESHBW), "check", str(folder)]).stdout
    assert {path: (path.stat().st_mtime_ns, path.read_bytes())
            for path in folder.iterdir()} == before
    hostname = run.json["endpoints"][0]["hostname"]
    assert (folder / "hosts.good").read_text() == f"{hostname} slots=2\n"
    assert (folder / "hosts.drain").read_text() == ""


@pytest.mark.parametrize("layout", [{"separators": (",", ":")}, {"indent": 2, "sort_keys": True}])
def test_run_json_may_be_reformatted(stored, layout):
    expected = check(stored, 0)
    path = stored / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()), **layout), newline="\r\n")
    assert check(stored, 0) == expected


def test_the_cells_are_judged_and_not_the_stored_verdict(stored):
    path = stored / "run.json"
    run = json.loads(path.read_text())
    run["tests"][0]["status"][2][1] = "corrupt"
    path.write_text(json.dumps(run))
    (finding,) = check(stored, 1)["findings"]
    assert (finding["kind"], finding["endpoints"]) == ("corrupt", [2, 1])


def test_a_spreadsheet_s_copy_gives_the_same_verdict(stored, tmp_path):
    with (stored / "cells.csv").open() as original:
        header, *rows = csv.reader(original)
    rows[1:] = random.Random(1).sample(rows[1:], len(rows) - 1)  # the first test stays first
    with (tmp_path / "saved.csv").open("w", encoding="utf-8-sig", newline="") as saved:
        csv.writer(saved, delimiter=";").writerows(
            [["Rack 7"], [], [name.upper() for name in reversed(header)],
             *([field.replace(".", ",") for field in reversed(row)] for row in rows)])
    assert check(tmp_path / "saved.csv", 0) == check(stored / "cells.csv", 0)


def test_five_columns_name_a_slow_sender(tmp_path):
    path = save_rows(tmp_path / "a.csv", all_pairs(8), lambda src, dst: 200 if src == 5 else 400)
    (finding,) = check(path, 1)["findings"]
    assert (finding["kind"], finding["direction"], finding["endpoints"]) == ("slow", "tx", [5])


def test_a_mesh_that_lacks_a_pair_does_not_pass(tmp_path):
    pairs = [pair for pair in all_pairs(8) if set(pair) != {2, 6}]
    assert check(save_rows(tmp_path / "a.csv", pairs), 3)["cells"]["missing"] == 2


def test_few_pairs_of_many_endpoints_are_a_list(tmp_path):
    count = 5000
    ring = [(src, (src + step) % count) for src in range(count) for step in (1, -1)]
    verdict = check(save_rows(tmp_path / "a.csv", ring), 0)
    assert verdict["cells"] == {"ok": 2 * count, "failed": 0, "missing": 0}


def test_criteria_apply_to_a_stored_run(stored, tmp_path):
    check(stored, 0, "--expect", "hosts=2,devices=4")
    check(stored, 1, "--expect", "hosts=3")
    limits = tmp_path / "limits.csv"
    for floor, status in ((300, 0), (350, 1)):
        limits.write_text(f"test,min\nmesh_write_ce,{floor}\n")
        check(stored, status, "--limits", str(limits))
    limits.write_text("test,min\nduplex_read,1\n")
    assert "line 2" in refusal("check", stored, "--limits", str(limits))


@pytest.mark.parametrize("content, cause", [
    (b"", "no header"),
    (HEADER.encode(), "nothing to judge"),
    (random.Random(1).randbytes(100000), "line "),
    (b"x" * (8 << 20), "longer than"),
    (b"{}", "format_version"),
    (b'{"format_version": 2, "tests": 0}', "use a newer one"),
    (b'{"a": ' + b"[" * 100000 + b"]" * 100000 + b"}", "depth"),
    (b'{"endpoints": [' + b"{}," * 40000, "limit of 32768"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_what_is_no_run_is_refused(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    assert cause in refusal("check", tmp_path / "file")


def test_bad_arguments_are_refused(stored, tmp_path):
    assert "No such file" in refusal("check", tmp_path / "absent")
    assert "give the folder of a run" in refusal("check", tmp_path)
    assert "text or json" in refusal("check", stored, "--format", "xml")
