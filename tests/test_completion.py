"""The completion, as an interactive bash gives it."""

import os
import re
import subprocess

import pytest

from tests.cluster.command import ROOT
from tests.harness import ALONE, execute

INSERT_ALL = "\x1b*"


@pytest.fixture
def complete(tmp_path):
    """The words that the last one of a line can become."""
    (tmp_path / "rack7").mkdir()
    (tmp_path / "racks.csv").touch()

    def words(line):
        keys = (f"source '{ROOT}/packaging/completion.bash'; meshbw() {{ echo \"$@\"; }}\n"
                f"meshbw {line}{INSERT_ALL}\n")
        shell = subprocess.run(
            ["bash", "--norc", "-i"], input=keys, text=True, capture_output=True, cwd=tmp_path,
            env={"PATH": os.environ["PATH"], "TERM": "dumb", "INPUTRC": "/dev/null",
                 "HISTFILE": ""},
            start_new_session=True, timeout=60, check=True)
        assert not re.search("_meshbw|array subscript|syntax error", shell.stderr)
        return set(shell.stdout.split()[line.count(" "):])

    return words


@pytest.mark.parametrize("line, expected", [
    ("", "list doctor check compare report topo nvbandwidth"),
    ("--serial c", "check compare"),
    ("check --", "--limits --topology --expect --oversubscription --format --help --version"),
    ("topo --", "--input --check-gres --format --help --version"),
    ("--se", "--seed --serial --service-level"),
    ("doctor --s", "--service-level --share-devices --sp-block"),
    ("-o check --dr", "--dry-run"),
    ("nvbandwidth --test", "--testSamples --testcase --testcasePrefixes"),
    ("-t mesh_", "mesh_write mesh_read mesh_latency"),
    ("-t mesh_read accept", "acceptance"),
    ("-t mesh_read,mesh_w", "mesh_read,mesh_write"),
    ("--transport u", "ucx"),
    ("--ipu-topology ", "mesh torus"),
    ("--gw-topology ", "looped switched"),
    ("report rack7 --matrix s", "sweep"),
    ("--nic eth9,lo", "eth9,lo"),
    ("report rack7 --format=ju", "--format=junit"),
    ("check ra", "rack7 racks.csv"),
    ("--limits racks", "racks.csv"),
    ("--seed ra", "ra"),
])
def test_it_offers_what_fits(complete, line, expected):
    assert complete(line) == set(expected.split())


@pytest.mark.parametrize("command", ["check a", "compare a b", "report a", "topo", "doctor",
                                     "nvbandwidth"])
def test_it_offers_the_formats_that_the_command_takes(complete, command):
    refusal = execute([*ALONE, *command.split(), "--format", "wrong"], status=2)
    named = re.search(r"text(, \w+)* or \w+", refusal.stderr + refusal.stdout)[0]
    assert complete(f"{command} --format ") == set(re.split(", | or ", named))
