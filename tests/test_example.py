"""The example plugin, built against an install that has been moved."""

import re
import shutil
from pathlib import Path

import pytest

from tests.checks import BRIEFLY, assert_full_mesh, assert_refused
from tests.cluster.command import BUILD, ROOT
from tests.harness import NO_GPUS, Run, execute, local_ranks, measure
from tests.installs import build_example, manual_says, pkg_config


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


def test_the_manuals_commands_build_and_run_it(prefix, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    outcome = execute([*NO_GPUS, "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                       "OMPI_MCA_rmaps_base_oversubscribe=1",
                       *manual_says("export PKG_CONFIG_PATH", prefix, count=4)], cwd=tmp_path)
    (run,) = (Run(outcome, folder) for folder in tmp_path.glob("meshbw-*"))
    assert_full_mesh(run, ["mesh_write", "mesh_read"], 2)
    assert {cell.transport for cell in run.cells} == {"memcpy"}


def test_a_plugin_for_another_interface_is_refused(prefix, folder):
    header = prefix / "include/meshbw/plugin.h"
    header.write_text(re.sub(r"PLUGIN_ABI = \d+", "PLUGIN_ABI = 1", header.read_text()))
    assert_refused(install_example(prefix), folder, "memcpy.so", "interface 1", "rebuild")


def test_a_library_that_is_no_plugin_is_refused(prefix, folder):
    assert_refused(install_example(prefix, "-Dmeshbw_plugin=other"), folder, "is no plugin")
