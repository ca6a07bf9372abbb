"""The manual: its links lead somewhere, its tables are the program's, and its commands work."""

import json
import re
import shlex
import shutil

import pytest

from tests.cluster.command import MESHBW, ROOT
from tests.cluster.network import STATE, Layout, make_cluster
from tests.harness import ALONE, DOUBLE, execute
from tests.manual import PAGES, anchors, commands, links, meshbw_arguments, prose

MAN_PAGE = ROOT / "packaging/meshbw.1"
each_page = pytest.mark.parametrize("page", PAGES)


@each_page
def test_links_lead_somewhere(page):
    assert [(file.name, anchor) for file, anchor in links(ROOT / page)
            if not file.exists() or (anchor and anchor not in anchors(file))] == []


def test_the_readme_leads_to_every_page():
    reached = {file for file, _ in links(ROOT / "README.md")}
    assert [page for page in PAGES[1:] if ROOT / page not in reached] == []


@each_page
def test_the_files_that_a_page_names_exist(page):
    folders = "bench|docs|examples|kernels|packaging|report|scripts|tests|transports"
    named = re.findall(rf"(?:^|`| )((?:{folders})/[\w./-]*\w)(?![\w./-]*[*{{])",
                       "\n".join([prose(ROOT / page), *commands(ROOT / page)]), re.MULTILINE)
    not_ours = {"tests/bats", "tests/doubles/NAME/family.py"}
    assert [name for name in set(named) - not_ours if not (ROOT / name).exists()] == []


def test_the_pages_that_comments_name_exist():
    sources = [path for folder in ("bench", "kernels", "report", "scripts", "transports")
               for path in (ROOT / folder).rglob("*") if path.is_file()]
    named = {name for path in sources
             for name in re.findall(r"docs/[\w-]+\.md", path.read_text(errors="replace"))}
    assert named and named <= set(PAGES)


def test_the_tables_are_the_programs():
    execute([str(ROOT / "scripts/reference"), "--check"])


def test_the_reference_and_the_man_page_lack_nothing():
    options = re.findall(r"--[\w-]+", execute([*ALONE, "--help"]).stdout)
    tests = re.findall(r'^    \{"(\w+)", PATTERN_', (ROOT / "bench/catalog.c").read_text(), re.M)
    assert "--sp-block" in options and "acceptance" in tests
    man = execute(["groff", "-man", "-ww", "-Tascii", "-P-cbou", str(MAN_PAGE)])
    assert man.stderr == ""
    for text in (man.stdout, (ROOT / "docs/reference.md").read_text()):
        assert {*options, *tests} - set(re.findall(r"[\w-]+", text)) == set()


def test_the_man_pages_example_is_one_that_is_run():
    example = re.search(r"^\.EX\n(.*)\n\.EE", MAN_PAGE.read_text(), re.DOTALL | re.MULTILINE)
    shown = [line.split("#")[0].strip() for line in commands_to_run("docs/compare.md")]
    assert [line for line in example[1].replace(r"\-", "-").splitlines() if line not in shown] == []


def test_the_readmes_figures_are_those_of_the_performance_page():
    figure = re.compile(r"\d+(?:[.,]\d+)?(?: s\b|%)")
    quoted = set(figure.findall(prose(ROOT / "README.md").split("\n## Speed")[1]))
    assert quoted and quoted - set(figure.findall(prose(ROOT / "docs/performance.md"))) == set()


def test_every_plugin_says_what_it_has_run_on():
    rows = re.findall(r"^\| \[?`(\w+)`", (ROOT / "docs/transports.md").read_text(), re.MULTILINE)
    assert {path.parent.name for path in ROOT.glob("transports/*/meson.build")} <= set(rows)


# ---- Commands ----

@pytest.mark.parametrize("page", [page for page in PAGES if meshbw_arguments(ROOT / page)])
def test_meshbw_takes_the_arguments(page):
    """--help is acted on after the options are read, but before formats and files are."""
    for arguments in meshbw_arguments(ROOT / page):
        execute([*ALONE, *arguments, "--help"])


GPUS, NPUS = "nvl72 --hosts 2 --gpus 2", "a3-32 --hosts 2 --devices 2"
MACHINES = {"docs/hccs.md": NPUS, "docs/layouts.md": NPUS,
            "docs/doctor.md": "two-racks --hosts 2 --gpus 2"}
# What the manual says of a rack, for these two hosts.
SCALED = {"hosts=18": "hosts=2", "devices=72": "devices=4", "ppr:4:": "ppr:2:", "8h": "1s",
          "sp-block 32": "sp-block 4", "sp-block 16": "sp-block 2", "/tmp/": "$PWD/copied/"}
# Each command is run by the test below, unless its page or its start is here.
TESTED_ELSEWHERE = {
    "docs/install.md": "test_packages.py, test_bundle.py and test_example.py",
    "docs/ipulink.md": "test_ipulink.py",
    "docs/launchers.md": "test_slurm.py, test_ssh.py and test_libraries.py",
    "docs/nvbandwidth.md": "test_nvbandwidth.py and test_ssh.py",
    "scripts/(?!bundle)": ".ci/run, or by hand: these build, time or need hardware",
    "tests/": "the tests of the doubles, the cluster and Soft-RoCE, which start the same way",
    "mkdir -p /dev/|mknod |source /usr/local/": "nothing: they need a vendor's driver",
}
# A line that starts otherwise could change this machine.
HARMLESS = r"mpirun |meshbw |\$run |jq |scripts/bundle |for host in |\w+=\""


def commands_to_run(page):
    if page in TESTED_ELSEWHERE:
        return []
    return [line for line in commands(ROOT / page)
            if not re.match("|".join(TESTED_ELSEWHERE), line)]


# Real mpirun, jq and bash; stand-ins for ssh, scp and Slurm. Modelled GPUs have the host's memory,
# so messages are kept small.
PRELUDE = r"""
mpirun() {
    [[ " $* " =~ \ (doctor|--like|--resume|./train)\  ]] || set -- "$@" -b 64K
    command mpirun "$@"
}
scp() { mkdir -p "${2#*:}" && cp "$1" "${2#*:}"; }
scontrol() { false; }
"""
# The hosts share one network, since only loopback joins the Ascend double's.
SSH = """#!/bin/sh
host=$1
shift
export MESHBW_DOUBLE_HOST=${host#n} HCCL_IF_IP=127.0.0.1
exec unshare --uts sh -c "hostname $host; $*"
"""


@pytest.fixture(scope="module")
def rack(namespaces, double, tmp_path_factory):
    """Runs a script in a folder, as an operator beside two hosts of modelled devices."""
    ssh = tmp_path_factory.mktemp("rack") / "agent"
    ssh.write_text(SSH)
    ssh.chmod(0o755)
    with make_cluster(Layout(hosts=2)) as cluster:
        settings = dict(re.findall(r"--mca (\S+) (\S+)", " ".join(cluster.mpirun([]))))
        # As on a real host, there are more cores than devices.
        settings.update(plm_rsh_agent=ssh, orte_set_default_slots=8)

        def run(lines, folder, machine):
            script = "\n".join(lines)
            for large, small in SCALED.items():
                script = script.replace(large, small)
            (folder / "hosts").write_text("n0\nn1\n")
            return execute(cluster.on_switch([
                "env", f"--chdir={folder}", f"TMPDIR={ssh.parent}", DOUBLE, *machine.split(),
                "--exec", "env", "-u", "LD_PRELOAD", f"TMPDIR={STATE}/tmp", f"DIR={folder}",
                "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                *(f"OMPI_MCA_{name}={value}" for name, value in settings.items()),
                "bash", "-exo", "pipefail", "-c",
                f"PATH={shlex.quote(str(MESHBW.parent))}:$PATH{PRELUDE}{script}"]), limit=600)

        yield run


@pytest.fixture(scope="module")
def earlier_work(rack, tmp_path_factory):
    """What pages take the reader to have: a run, a log, a job and a site's files."""
    folder = tmp_path_factory.mktemp("earlier")
    launch = "mpirun --hostfile hosts --map-by ppr:2:node --bind-to none meshbw"
    rack([f"{launch} -o rack7", f"{launch} nvbandwidth -t "
          "multinode_device_to_device_memcpy_read_ce > nvbandwidth.log"], folder, GPUS)
    (folder / "limits.csv").write_text("test,min\nmesh_write,1\n")
    (folder / "flows.csv").write_text("src,dst\n0,2\n1,3\n")
    (folder / "train").symlink_to(shutil.which("true"))
    (folder / "scripts").symlink_to(ROOT / "scripts")
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if commands_to_run(page)])
def test_the_commands_work(page, rack, earlier_work, tmp_path):
    lines = commands_to_run(page)
    assert [line for line in lines if not re.match(HARMLESS, line)] == []
    folder = shutil.copytree(earlier_work, tmp_path / "work", symlinks=True)
    if any(re.search(r"-o rack7( |$)", line) for line in lines):
        shutil.rmtree(folder / "rack7")
    # jq ends with 0 where its filter finds nothing.
    rack([re.sub("^jq ", "jq -e ", line) for line in lines], folder, MACHINES.get(page, GPUS))
    for stored in folder.glob("*/run.json"):
        assert [entry["device"][:3] for entry in json.loads(stored.read_text())["endpoints"]] in (
            ["gpu"] * 4, ["npu"] * 4)
