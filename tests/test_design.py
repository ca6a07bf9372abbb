"""The check of the design passes on these sources, and fails on each kind of violation."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
CHECK = ROOT / ".ci/design"

pytestmark = pytest.mark.skipif(not CHECK.exists(), reason="this copy has no .ci folder")


def check(root):
    return subprocess.run([CHECK, root], capture_output=True, text=True)


@pytest.fixture
def tree(tmp_path):
    for folder in ("bench", "kernels", "report", "transports"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    return tmp_path


def plant(tree, path, line):
    """As the first line of a file, which may be new."""
    file = tree / path
    file.write_text(line + "\n" + (file.read_text() if file.exists() else ""))


def assert_faults(tree, places):
    result = check(tree)
    assert result.returncode == 1
    assert {line.split(": ")[0] for line in result.stderr.splitlines()} == set(places)


def test_the_sources_keep_to_the_design():
    result = check(ROOT)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("plants", [
    pytest.param({
        "report/run.c": "#include <mpi.h>",
        "report/store.c": '#include "hwloc.h"',
        "report/pairs.c": '#include "transports/plugin.h"',
        "report/export/junit.c": '#include "../../bench/options.h"',
        "report/html/assets.c": '#embed "../../bench/options.h"',
        "kernels/cpu.c": "#  include <report/alloc.h>",
        "kernels/gpu.cu": "#include <cuda.h>",
        "transports/plugin.h": '#include "transports/sysfs.h"',
        "transports/sysfs.h": "#include <infiniband/verbs.h>",
        "transports/mpi/flow.c": '#include "transports/ucx/ucx.h"',
        "transports/ucx/flow.c": '#include "report/alloc.h"',
        "bench/plan.c": "#include <mpi.h>",
        "bench/list.c": '#include "transports/nvlink/rating.h"',
        "bench/payload.c": '#include "kernels/gpu.h"',
        "bench/main.c": '#include "tests/unit/unit.h"',
    }, id="folders"),
    pytest.param({
        "bench/schedule.c": '#include "bench/runner.h"',
        "bench/lane.c": '#include "fleet.h"',
        "report/run.h": '#include "report/verdict.h"',
        "report/verdict/new.c": '#include "report/store.h"',
    }, id="stages"),
    pytest.param({
        "bench/plan.c": 'bool is = !strcmp(plugin->name, "ucx");',
        "bench/new.h": '#define FAVOURITE "hccs"',
        "report/verdict/judge.c": 'const char quote = \'"\', *file = "RoCE.so";',
    }, id="names"),
])
def test_each_planted_violation_is_named(tree, plants):
    for path, line in plants.items():
        plant(tree, path, line)
    assert_faults(tree, [f"{path}:1" for path in plants])


def test_a_new_module_is_no_way_round_the_stages(tree):
    plant(tree, "bench/go_between.h", "")
    plant(tree, "bench/go_between.c", '#include "bench/session.h"')
    assert check(tree).returncode == 0
    plant(tree, "bench/schedule.c", '#include "bench/go_between.h"')
    assert_faults(tree, ["bench/go_between.c:1"])


def test_a_namesake_excuses_no_other_use(tree):
    plant(tree, "bench/inventory.c", 'bool is = !strcmp(plugin->name, "mpi");')
    assert "bench/inventory.c:1: the core names the plugin mpi" in check(tree).stderr


def test_comments_and_messages_may_name_anything(tree):
    plant(tree, "report/run.c", '/* "ucx"\n#include <mpi.h> */ char *fix = "use --transport ucx";')
    assert check(tree).returncode == 0
