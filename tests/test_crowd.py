"""Thousands of endpoints. Their 65 ranks would not fit in memory under the sanitizers."""

import pytest

from tests.checks import assert_refused
from tests.crowd import PHANTOM_SLOW_SENDER, on_crowd, on_phantom, phantom_rounds
from tests.harness import Finding, measure


def test_a_mesh_too_large_is_refused_with_the_way_out(namespaces, tmp_path, folder):
    assert_refused(on_crowd(65, tmp_path / "crowd"), folder, "4160", "4096", "--peers")


def test_rank_zero_checks_outliers_alone_and_adds_up_the_timed_seconds(tmp_path, folder):
    endpoints = 100
    run = measure([*on_phantom(endpoints, tmp_path), "-t", "mesh_write", "-b", "1000000B"],
                  folder, 1)
    assert run.faults == [Finding("slow", "endpoint", "tx", (PHANTOM_SLOW_SENDER,))]
    test = run.test("mesh_write")
    rounds, outliers = 2 * (endpoints - 1), endpoints - 1
    assert (test["rounds"], test["rechecks"]) == (rounds, outliers)
    sizes = [size for size, _ in phantom_rounds(tmp_path)]
    assert sizes == [endpoints] * rounds + [2] * (outliers - 1)
    # The phantom times 100 messages at 50 GB/s. Its slow sender sends in every other round.
    flow = 100 * 1e6 / 50e9
    assert test["parameters"]["timed_seconds"] == pytest.approx(
        flow * (1.5 * rounds + 2 * outliers), rel=0.01)
