"""`meshbw compare` on made-up nvbandwidth logs, where the two do not line up."""

import json
import re

import pytest

from tests.cluster.command import MESHBW
from tests.harness import execute
from tests.nvbandwidth_logs import CLOSING, MODEL, READ, banner, processes, result, square

BUSES = [0x18, 0x19, 0x1a, 0x1b]


def log(rows, buses=BUSES, host="n0"):
    """With no rows, the test of pairs is waived."""
    gpus = "".join(f"Device {i}: {MODEL} (00000000:{bus:02x}:00)\n" for i, bus in enumerate(buses))
    return (f"{banner()}{host}\n{gpus}\n" + result("host_to_device_memcpy_ce", [[55] * len(buses)])
            + (result(READ, rows) if rows else "Waived: \n") + CLOSING)


HEALTHY = log(square(4))
SLOW_SENDER = log(square(4, lambda row, column: 300 if column == 2 else 390))


@pytest.fixture
def compare(tmp_path):
    def run(status, *arguments):
        words = list(arguments)
        for number, word in enumerate(arguments):
            if "\n" in word:
                (tmp_path / str(number)).write_text(word)
                words[number] = str(tmp_path / str(number))
        return json.loads(
            execute([str(MESHBW), "compare", *words, "--format", "json"], status).stdout)
    return run


def skipped(verdict):
    return [one["what"] for one in verdict["coverage"]["not_judged"]]


def test_lost_peer_access_is_a_regression(compare):
    (finding,) = compare(1, HEALTHY, log(None))["findings"]
    assert (finding["kind"], finding["change"]) == ("regression", "unreachable")
    assert compare(0, log(None), log(None))["findings"] == []
    assert compare(0, HEALTHY, log(None).replace("Waived: \n", ""))["findings"] == []


def test_a_repeat_in_the_later_log_is_compared(compare):
    verdict = compare(1, HEALTHY, HEALTHY + SLOW_SENDER)
    (finding,) = verdict["findings"]
    assert (finding["tests"], finding["endpoints"]) == (["mesh_read_ce#2"], [2])
    assert skipped(verdict) == []


@pytest.mark.parametrize("host", ["n0", ""])
def test_the_gpu_that_fell_off_the_bus_is_named(compare, host):
    verdict = compare(1, HEALTHY, log(square(3), [0x18, 0x1a, 0x1b], host))
    assert verdict["devices"]["missing"] == ["n0 gpu1 (0000:19:00.0)"]
    assert [finding["parts"] for finding in verdict["findings"]] == [[]]


def test_shifted_addresses_lose_no_gpu(compare):
    verdict = compare(0, HEALTHY, log(square(4), [bus + 1 for bus in BUSES]))
    assert verdict["cells"]["compared"] == 16


def test_another_host_s_log_is_said_to_be_one(compare):
    (difference,) = compare(0, HEALTHY, log(square(4), host="n1"))["differences"]
    assert difference.startswith("hostname was n0, is n1")


def test_pairs_that_a_sample_left_out_are_counted(compare):
    def ranks(rows):
        return banner() + processes(2, 2) + result(f"multinode_{READ}", rows)
    sample = square(4, lambda row, column: 390 if row ^ column == 2 else None)
    assert skipped(compare(0, ranks(square(4)), ranks(sample))) == ["8 cells of mesh_read_ce"]


def test_a_faulty_baseline_is_pointed_out(compare):
    assert skipped(compare(0, HEALTHY, SLOW_SENDER, "--baseline", SLOW_SENDER)) == [
        "losses in mesh_read_ce that a --baseline has too"]
    assert skipped(compare(1, HEALTHY, SLOW_SENDER, "--baseline", HEALTHY)) == []


def test_a_layout_whose_pairs_have_no_path_loses(compare):
    cut_off = log(square(4, lambda row, column: None if 3 in (row, column) else 390))
    verdict = compare(0, "--layouts", cut_off, HEALTHY, "--label", "cut", "--label", "whole")
    assert verdict["better"] == "whole"
    assert [layout["failed_pairs"] for layout in verdict["layouts"]] == [6, 0]


def test_a_page_of_several_runs_opens_on_the_regression(tmp_path):
    paths = [tmp_path / name for name in ("before", "good", "bad")]
    for path, text in zip(paths, [HEALTHY, HEALTHY, SLOW_SENDER]):
        path.write_text(text)
    page = execute([str(MESHBW), "compare", *map(str, paths), "--format", "html"], 1).stdout
    data = json.loads(re.search('"application/json">(.*?)</script>', page, re.DOTALL)[1])
    assert [one["verdict"]["result"] for one in data["comparisons"]] == ["fail", "pass"]
