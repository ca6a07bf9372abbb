"""`meshbw compare` and `--like`, on runs of the CUDA double, tables and nvbandwidth logs."""

import json
import random
import re
import shutil

import pytest

from tests.cluster.command import MESHBW, ROOT
from tests.harness import all_pairs, execute, local_ranks, measure, on_double

RACK = "nvl72 --hosts 2 --gpus 2"
TESTS = ["mesh_write_sm", "bisect_random_write_sm"]
LOG = ROOT.parent / "shared/samples/nvbandwidth/v0.4-h100x8-read-ce.txt"
STORED = ROOT / "tests/format1"


def compare(status, *arguments):
    return execute([str(MESHBW), "compare", *map(str, arguments)], status)


def verdict_of(status, *arguments):
    return json.loads(compare(status, *arguments, "--format", "json").stdout)


def faults_of(verdict):
    return [(entry["kind"], entry["scope"], entry["direction"], entry["endpoints"])
            for entry in verdict["findings"] if entry["severity"] == "fault"]


def save_table(path, hosts, slow=None):
    """A lone cells.csv, whose ids follow `hosts`. The host `slow` sends 3% slower."""
    noise = random.Random(path.name)
    path.write_text("test,src,dst,src_host,dst_host,value,unit\n" + "".join(
        f"mesh_write,{src},{dst},{hosts[src]},{hosts[dst]},"
        f"{noise.gauss(400, 2) * (0.97 if hosts[src] == slow else 1):.6g},GB/s\n"
        for src, dst in all_pairs(len(hosts))))
    return path


def edited(source, folder, edit):
    stored = json.loads((source / "run.json").read_text())
    edit(stored)
    folder.mkdir()
    (folder / "run.json").write_text(json.dumps(stored))
    return folder


@pytest.fixture(scope="module")
def before(double, tmp_path_factory):
    return measure([*on_double(RACK), "-b", "64K", "--label", "good", "-t", *TESTS],
                   tmp_path_factory.mktemp("before") / "run")


@pytest.mark.sanitize
def test_like_repeats_a_run_and_compare_names_what_changed(before, folder):
    faults = "--fault slow-sender:1:0.96 --fault old-firmware:1"
    after = measure([*on_double(f"{RACK} {faults}"), "--like", str(before.folder)], folder, None)
    assert ([(cell.test, cell.pair, cell.bytes) for cell in after.cells]
            == [(cell.test, cell.pair, cell.bytes) for cell in before.cells])
    assert after.test(TESTS[1])["turn"] == before.test(TESTS[1])["turn"]

    verdict = verdict_of(1, before.folder, folder)
    assert faults_of(verdict) == [("regression", "endpoint", "tx", [1])]
    (finding,) = verdict["findings"]
    assert finding["measured"] / finding["expected"] == pytest.approx(0.96, abs=0.005)
    assert verdict["before"]["name"] == "good"
    assert "  Differs: firmware was " in compare(1, before.folder, folder).stdout
    assert "<html" in compare(1, before.folder, folder, "--format", "html").stdout
    assert faults_of(verdict_of(0, folder, before.folder)) == []


def test_a_lost_path_is_a_regression_and_a_layout(before, folder):
    measure([*on_double(f"{RACK} --no-imex"), "--like", str(before.folder)], folder, 1)
    (finding,) = (entry for entry in verdict_of(1, before.folder, folder)["findings"]
                  if entry["severity"] == "fault")
    assert "went by nvlink mnnvl, and now goes by ucx tcp" in finding["message"]

    arguments = ["--layouts", before.folder, folder, "--label", "imex", "--label", "network"]
    layouts = verdict_of(0, *arguments)
    rows = {row["title"]: row["values"] for row in layouts["rows"]}
    assert rows["pairs on ucx tcp"] == pytest.approx([0, 100 * 8 / 12], abs=0.001)
    totals = [turn["total"] for turn in before.test(TESTS[1])["totals"]]
    assert rows[f"{TESTS[1]} total"][0] == pytest.approx(sum(totals) / len(totals), rel=1e-4)
    assert layouts["better"] == "imex"
    assert "Verdict: imex is better than network by" in compare(0, *arguments).stdout


def test_like_takes_the_sizes_and_pairs_that_a_run_chose(tmp_path):
    def choose_otherwise(stored):
        """No search for the plateau ends at this size."""
        del stored["options"]["bytes"]
        # Those ranks change places, so their partners must follow them.
        one, other = stored["endpoints"][0], stored["endpoints"][2]
        one["device"], other["device"] = other["device"], one["device"]

    first = measure([*local_ranks(4), "-t", "mesh_write", "--peers", "1", "-b", "192K"],
                    tmp_path / "first")
    model = edited(first.folder, tmp_path / "model", choose_otherwise)
    second = measure([*local_ranks(4), "--like", str(model)], tmp_path / "second")
    swap = {0: 2, 2: 0}
    assert ({cell.pair for cell in second.cells}
            == {(swap.get(cell.src, cell.src), swap.get(cell.dst, cell.dst))
                for cell in first.cells})
    assert {(cell.test, cell.bytes) for cell in second.cells} == {("mesh_write", 3 << 16)}
    assert verdict_of(0, model, second.folder)["cells"]["compared"] == len(first.cells)


def test_hosts_are_matched_by_name_and_each_later_run_is_judged(tmp_path):
    hosts = [f"n{number}" for number in range(72)]
    first = save_table(tmp_path / "first.csv", hosts)
    shuffled = save_table(tmp_path / "shuffled.csv", hosts[::-1])
    slower = save_table(tmp_path / "slower.csv", hosts[::-1], slow="n1")
    assert verdict_of(0, first, shuffled)["findings"] == []
    both = verdict_of(1, first, shuffled, slower)
    assert [entry["result"] for entry in both["comparisons"]] == ["pass", "fail"]
    assert faults_of(both) == [("regression", "endpoint", "tx", [70])]
    assert both["findings"][0]["run"] == str(slower)
    compare(0, first, slower, "--tolerance", "5%")
    compare(0, first, slower, "--baseline", save_table(tmp_path / "other.csv", hosts, slow="n1"))


def test_an_nvbandwidth_log_is_a_baseline(double, tmp_path):
    if not LOG.exists():
        pytest.skip("the samples are absent")
    table = execute([str(MESHBW), "report", str(LOG), "--format", "csv"]).stdout.splitlines()
    rate = sorted(float(row.split(",")[10]) for row in table[1:])[28]
    run = measure([*on_double("hgx8 --fault slow-receiver:2:0.5"), "-b", "64K",
                   "-t", "mesh_read_ce"], tmp_path / "run", None)

    def scale_to_the_log(stored):
        """The double's small messages do not reach the log's rate."""
        factor = rate / stored["tests"][0]["value"][0][1]
        for key in ("value", "uncertainty"):
            stored["tests"][0][key] = [[cell and cell * factor for cell in row]
                                       for row in stored["tests"][0][key]]
        del stored["options"]["bytes"]

    verdict = verdict_of(1, LOG, edited(run.folder, tmp_path / "scaled", scale_to_the_log))
    assert faults_of(verdict) == [("regression", "endpoint", "rx", [2])]
    assert verdict["cells"]["compared"] == 56
    assert "the log states no size" in compare(1, LOG, run.folder).stdout


@pytest.mark.parametrize("edit, words", [
    (lambda run: run["options"].update(bytes=4096), r"\(-b\) was 1048576 and is 4096"),
    (lambda run: run["options"].update(transport="ucx"), 'transport was "auto" and is "ucx"'),
    (lambda run: run["tests"].pop(), "lacks mesh_latency"),
    (lambda run: [one.update(host="x" + one["host"], uuid="") for one in run["endpoints"]],
     "no device or host is in both"),
])
def test_runs_that_are_not_alike_are_refused(edit, words, folder):
    outcome = compare(2, STORED / "complete", edited(STORED / "complete", folder, edit))
    assert outcome.stdout == ""
    assert re.search(words, outcome.messages[0])


@pytest.mark.parametrize("arguments, words", [
    (["--format", "csv"], "text, json or html"),
    (["--label", "one"], "one for each"),
    (["--layouts", "--baseline", STORED / "complete"], "--baseline"),
    (["--baseline", "nowhere"], "cannot read 'nowhere'"),
])
def test_bad_usage_is_refused(arguments, words):
    assert words in compare(2, STORED / "complete", STORED / "complete", *arguments).stderr


def test_an_unfinished_run_is_no_pass(folder):
    shutil.copytree(STORED / "complete", folder)
    text = (folder / "run.json").read_text()
    (folder / "run.json").write_text(text.replace('"complete": true', '"complete": false', 1))
    rows = (folder / "cells.csv").read_text().splitlines(keepends=True)
    (folder / "cells.csv").write_text("".join(rows[:-3]))
    assert verdict_of(3, STORED / "complete", folder)["cells"]["missing"] == 3


@pytest.mark.parametrize("mode", [[], ["--layouts"]])
def test_a_label_stays_text(mode):
    labels = ["--label", "a\nVerdict: fail", "--label", "\x1b[2J"]
    text = compare(0, STORED / "complete", STORED / "complete", *labels, *mode).stdout
    assert "\x1b" not in text
    assert len(re.findall("^Verdict", text, re.MULTILINE)) == 1
