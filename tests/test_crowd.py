"""Thousands of endpoints. Their 65 ranks would not fit in memory under the sanitizers."""

from tests.checks import assert_refused
from tests.crowd import on_crowd


def test_a_mesh_too_large_is_refused_with_the_way_out(namespaces, tmp_path, folder):
    assert_refused(on_crowd(65, tmp_path / "crowd"), folder, "4160", "4096", "--peers")
