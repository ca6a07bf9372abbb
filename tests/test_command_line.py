"""The command line, and what is refused before measuring starts."""

import re

import pytest

from tests.checks import NETWORK_TESTS, QUICK, assert_refused
from tests.cluster.command import ROOT
from tests.harness import ALONE, execute, local_ranks, measure

pytestmark = pytest.mark.sanitize


def test_help_names_every_option():
    outcome = execute([*ALONE, "--help"])
    options = {"-t", "-b", "-o", "--transport", "--nic", "--serial", "--timeout", "--dry-run",
               "--share-devices", "--version"}
    assert options <= set(re.findall(r"-[\w-]+", outcome.stdout))
    assert outcome.stderr == ""


def test_version_is_the_projects():
    version = re.search(r"\bversion: '(.+)'", (ROOT / "meson.build").read_text())[1]
    assert execute([*ALONE, "--version"]).stdout.split() == ["meshbw", version]


def test_list_shows_tests_transports_and_devices():
    outcome = execute([*ALONE, "list"])
    assert {*NETWORK_TESTS, "ucx", "mpi"} <= set(re.findall(r"\w+", outcome.stdout))
    assert re.search(r"^devices: 0\b", outcome.stdout, re.MULTILINE)
    assert outcome.stderr == ""


def test_dry_run_prints_the_plan_and_writes_nothing(tmp_path):
    outcome = execute([*local_ranks(4), *QUICK, "--serial", "--dry-run"], cwd=tmp_path)
    assert re.search(r"mesh_write.*\b12 rounds", outcome.stdout)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("arguments, named", [
    ("-t mesh_wirte", "mesh_wirte"),
    ("--seriall", "--seriall"),
    ("lsit", "lsit"),
    ("--transport pigeon", "pigeon"),
    ("-b 12Q", "12Q"),
    ("-b 0", "0"),
    ("-b -4", "-4"),
    ("-b 99999999999999999999G", "99999999999999999999G"),
    ("--expect hosts=9 --expect devices=1", "twice"),
    ("-i 0", "-i"),
    ("--timeout soon", "soon"),
    ("--timeout nan", "nan"),
    ("--transport ucx --nic absent0", "absent0"),
    ("--transport mpi --nic absent0", "absent0"),
    ("--transport nvlink", "GPU"),
    ("-t host_to_device", "host_to_device"),
    ("-t mesh_write -b 1024G", "memory"),
])
def test_bad_arguments_get_one_message_from_all_ranks(arguments, named, folder):
    assert_refused([*local_ranks(3), *arguments.split()], folder, named)


def test_a_bad_argument_is_refused_without_a_launcher(folder):
    assert_refused([*ALONE, "-t", "mesh_wirte"], folder, "mesh_wirte")


def test_a_mesh_of_one_endpoint_is_refused(folder):
    assert_refused([*ALONE, *QUICK], folder, "mpirun")


def test_an_argument_cannot_drive_the_terminal():
    outcome = execute([*ALONE, "-t", "\x1b[2Jmesh\nwrite"], status=2)
    assert "\x1b" not in outcome.stderr
    assert outcome.stderr.splitlines() == outcome.messages


def test_a_folder_that_holds_a_run_is_kept(folder):
    measure([*local_ranks(2), *QUICK], folder)
    assert_refused([*local_ranks(2), *QUICK], folder, str(folder))


def test_a_folder_that_cannot_be_made_is_refused(tmp_path):
    # Permissions would not stop root; a file in the way stops everyone.
    (tmp_path / "file").write_text("mine")
    assert_refused([*local_ranks(2), *QUICK], tmp_path / "file/run", str(tmp_path / "file"))
