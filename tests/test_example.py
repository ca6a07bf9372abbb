"""The example plugin, built against an install that has been moved."""

import re
import shutil
from pathlib import Path

import pytest

from tests.checks import BRIEFLY, assert_full_mesh, assert_refused
from tests.cluster.command import BUILD
from tests.harness import local_ranks, measure
from tests.installs import build_example, pkg_config


@pytest.fixture
def prefix(tmp_path):
    return Path(shutil.copytree(BUILD / "stage", tmp_path / "moved"))


def install_example(prefix, *flags):
    (plugins,) = pkg_config(prefix, "--variable=plugindir")
    build_example(prefix, Path(plugins, "memcpy.so"), *flags)
    return [*local_ranks(3, prefix / "bin/meshbw"), "--transport", "memcpy"]


def test_the_example_moves_checked_data(prefix, folder):
    tests = ["mesh_write", "mesh_read", "duplex_write"]
    run = measure([*install_example(prefix), "-t", *tests, "-b", "64K", *BRIEFLY], folder)
    assert_full_mesh(run, tests, 3)
    assert {(cell.transport, cell.path) for cell in run.cells} == {("memcpy", "shm")}


def test_a_plugin_for_another_interface_is_refused(prefix, folder):
    header = prefix / "include/meshbw/plugin.h"
    header.write_text(re.sub(r"PLUGIN_ABI = \d+", "PLUGIN_ABI = 1", header.read_text()))
    assert_refused(install_example(prefix), folder, "memcpy.so", "interface 1", "rebuild")


def test_a_library_that_is_no_plugin_is_refused(prefix, folder):
    assert_refused(install_example(prefix, "-Dmeshbw_plugin=other"), folder, "is no plugin")
