"""`meshbw report`: each format, as somebody else's reader sees it."""

import csv
import io
import json
import shutil
import subprocess

import junitparser  # type: ignore
import pytest
from prometheus_client.parser import text_string_to_metric_families  # type: ignore

from tests.cluster.command import MESHBW, ROOT
from tests.harness import all_pairs, execute
from tests.schema import assert_json_fits_schema
from tests.stored import cells_of, refusal, report, verdict_of

COMPLETE, KILLED = ROOT / "tests/format1/complete", ROOT / "tests/format1/killed"
FORMATS = ["text", "csv", "json", "html", "junit", "prometheus"]
HOSTILE = "=1+1,\"a\" 'b' \\ <script>x</script>&amp; ]]> é\nmeshbw_up 1\r\x1b[2J\ufffe"
SHOWN = HOSTILE.translate({10: r"\x0a", 13: r"\x0d", 27: r"\x1b", 0xfffe: r"\xef\xbf\xbe"})
CURVE = {"transport": "nvlink", "class": "mnnvl", "src": 0, "dst": 2, "points": [
    {"bytes": 256, "value": 0.125, "uncertainty": 0.001}, {"bytes": 1 << 32, "value": 797.5}]}


@pytest.fixture
def edited(tmp_path):
    """Saves the complete run of format 1, after a function has changed its JSON."""
    def save(change):
        run = json.loads((COMPLETE / "run.json").read_text())
        change(run)
        (tmp_path / "run.json").write_text(json.dumps(run))
        return tmp_path / "run.json"
    return save


def silence_node1(run):
    for test in run["tests"]:
        for src, dst in all_pairs(4):
            if src == 3:
                test["status"][src][dst], test["value"][src][dst] = "timeout", None


def rows_of(text):
    return list(csv.reader(io.StringIO(text), strict=True))


def junit(path):
    text = report(path, "--format", "junit")
    subprocess.run(["xmllint", "--noout", "-"], input=text, text=True, check=True)
    (suite,) = junitparser.JUnitXml.fromstring(text.encode())
    stated = suite.tests, suite.failures, suite.errors, suite.skipped
    suite.update_statistics()
    assert stated == (suite.tests, suite.failures, suite.errors, suite.skipped)
    return suite


def outcomes(suite):
    return {case.name: [type(result).__name__ for result in case.result] for case in suite}


def metrics(path):
    """By name: each sample's labels and value."""
    families = list(text_string_to_metric_families(report(path, "--format", "prometheus")))
    found = {family.name.removeprefix("meshbw_"):
             [(one.labels, one.value) for one in family.samples] for family in families}
    assert len(found) == len(families) and {family.type for family in families} == {"gauge"}
    for samples in found.values():
        assert len({tuple(labels.items()) for labels, _ in samples}) == len(samples)
    return found


def by(samples, *keys):
    return {tuple(labels.get(key) for key in keys): value for labels, value in samples}


def test_text_has_the_matrix_and_the_verdict():
    text = report(COMPLETE)
    assert "mesh_write_ce" in text and "node1 gpu1" in text and "Verdict: pass" in text


def test_the_long_csv_is_the_run_s_own():
    assert report(COMPLETE / "run.json", "--format", "CSV") == (COMPLETE / "cells.csv").read_text()


def test_a_square_has_a_row_for_each_sender(edited):
    path = edited(silence_node1)
    header, *rows = rows_of(report(path, "--format", "csv", "--matrix", "mesh_write_ce"))
    names = ["node0 gpu0", "node0 gpu1", "node1 gpu0", "node1 gpu1"]
    assert (header[1:], [row[0] for row in rows]) == (names, names)
    assert [[float(text) if text else None for text in row[1:]] for row in rows[:3]] == json.loads(
        path.read_text())["tests"][0]["value"][:3]
    assert rows[3][1:] == ["timeout", "timeout", "timeout", ""]


@pytest.mark.parametrize("run, status", [(COMPLETE, 0), (KILLED, 3)])
def test_json_fits_the_schema_and_stands_alone(tmp_path, run, status):
    shutil.copy(COMPLETE / "cells.csv", tmp_path)
    path = tmp_path / "saved.json"
    path.write_text(report(run, "--format", "json"))
    assert_json_fits_schema(json.loads(path.read_text()))
    assert verdict_of(path, status) == verdict_of(run, status)


def test_junit_tells_pass_fail_and_incomplete(edited):
    assert outcomes(junit(COMPLETE)) == dict.fromkeys(
        ["verdict", "mesh_write_ce", "mesh_latency", "node0", "node1"], [])
    assert outcomes(junit(KILLED))["verdict"] == ["Error"]
    suite = junit(edited(silence_node1))
    assert outcomes(suite) == {"node0": [], **dict.fromkeys(
        ["verdict", "mesh_write_ce", "mesh_latency", "node1"], ["Failure"])}
    assert "node1 gpu1 does not arrive" in list(suite)[-1].result[0].message


def test_metrics_are_in_base_units(edited):
    path = edited(silence_node1)
    found, cells = metrics(path), cells_of(path)
    for name, unit, scale in [("bandwidth_bytes_per_second", "GB/s", 1e9),
                              ("latency_seconds", "us", 1e-6)]:
        assert by(found[name], "src", "dst") == pytest.approx(
            {(str(cell.src), str(cell.dst)): cell.value * scale
             for cell in cells if cell.unit == unit and cell.status == "ok"}, rel=1e-9)
    assert by(found["verdict"], "result") == {("pass",): 0, ("fail",): 1, ("incomplete",): 0}
    assert by(found["findings"], "severity", "kind") == {("fault", "unreachable"): 1}
    assert by(found["host_drain"], "host") == {("node0",): 0, ("node1",): 1}
    assert set(by(found["cell_failed"], "src", "status")) == {("3", "timeout")}
    assert by(found["cells"], "test", "status")["mesh_latency", "timeout"] == 3
    assert found["start_time_seconds"] == [({}, 1799171897)]  # 2027-01-05T17:58:17Z


def test_a_large_run_gives_summaries_and_says_so(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("test,src,dst,value,unit\n" + "".join(
        f"mesh_write,{src},{dst},400,GB/s\n" for src, dst in all_pairs(320)))
    found = metrics(path)
    assert "bandwidth_bytes_per_second" not in found
    assert found["cells_left_out"] == [({}, 320 * 319)]
    assert by(found["path_bandwidth_bytes_per_second"], "statistic")["min",] == 4e11


def test_totals_are_exported(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("test,src,dst,value,unit,turn\n" + "".join(
        f"all_to_one_write,{src},{dst},{100 + dst},GB/s,{dst + 1}\n" for src, dst in all_pairs(3)))
    assert by(metrics(path)["turn_bandwidth_bytes_per_second"], "turn", "src", "dst") == {
        ("1", None, "0"): 200e9, ("2", None, "1"): 202e9, ("3", None, "2"): 204e9}
    rows = csv.DictReader(io.StringIO(report(path, "--format", "csv")))
    assert {row["turn"]: row["total"] for row in rows} == {"1": "200", "2": "202", "3": "204"}
    assert "turn 3: total 204 GB/s" in list(junit(path))[1].system_out


def test_curves_are_exported(edited):
    path = edited(lambda run: run["tests"][0]["parameters"].update(sweep=[CURVE]))
    assert rows_of(report(path, "--matrix", "sweep"))[1:] == [
        ["mesh_write_ce", "nvlink", "mnnvl", "0", "2", "256", "0.125", "GB/s", "0.001"],
        ["mesh_write_ce", "nvlink", "mnnvl", "0", "2", "4294967296", "797.5", "GB/s", ""]]
    assert by(metrics(path)["sweep_bandwidth_bytes_per_second"], "bytes") == {
        ("256",): 125e6, ("4294967296",): 797.5e9}


def test_outside_text_stays_text(edited):
    def spoil(run):
        silence_node1(run)
        run.update(label=HOSTILE, notes=[HOSTILE])
        run["tests"][0]["name"] = HOSTILE
        for endpoint in run["endpoints"][2:]:
            endpoint.update(host=HOSTILE, model=HOSTILE)
        for label in run["labels"][1:]:
            label.update(detail=HOSTILE)

    path = edited(spoil)
    suite = junit(path)
    assert suite.name == SHOWN and [case.name for case in suite][1::3] == [SHOWN, SHOWN]
    found = metrics(path)
    assert "up" not in found and by(found["host_drain"], "host")[SHOWN,] == 1
    assert {cell.src_host for cell in cells_of(path)} == {"node0", "'" + SHOWN}
    assert rows_of(report(path, "--matrix", "mesh_latency"))[0][3] == f"'{SHOWN} gpu0"
    assert json.loads(report(path, "--format", "json"))["label"] == HOSTILE
    assert "<script>x" not in report(path, "--format", "html")
    for text in report(path), execute([str(MESHBW), "check", str(path)], status=1).stdout:
        assert "\x1b" not in text and "\nmeshbw_up" not in text


@pytest.mark.parametrize("options, cause", [
    (["--format", "xml"], "junit or prometheus, not 'xml'"),
    (["--format", "json", "--matrix", "mesh_latency"], "--matrix gives CSV"),
    (["--matrix", "mesh_read"], "it has mesh_write_ce, mesh_latency"),
    (["--matrix", "sweep"], "measure with --sweep"),
])
def test_bad_options_are_refused(options, cause):
    assert cause in refusal("report", COMPLETE, *options)


@pytest.mark.parametrize("name", FORMATS)
def test_a_full_disk_is_an_error(name):
    outcome = execute(["sh", "-c", '"$@" >/dev/full', "sh", str(MESHBW), "report", str(COMPLETE),
                       "--format", name], status=2)
    assert "cannot write the report" in outcome.stderr


def test_criteria_reach_the_report():
    assert 'meshbw_verdict{result="fail"} 1' in report(
        COMPLETE, "--format", "prometheus", "--expect", "hosts=3")
