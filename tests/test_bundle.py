"""The one file of scripts/bundle, on nodes that have little else."""

import json
import os
import re
import shutil
import stat
from pathlib import Path

import pytest

from tests.checks import BRIEFLY, QUICK, assert_full_mesh, assert_modelled, assert_refused
from tests.cluster.command import BUILD, MESHBW, ROOT
from tests.harness import DOUBLE, NO_GPUS, Run, execute, local_ranks, measure
from tests.installs import COMPILER, build_example

SCRIPT = str(ROOT / "scripts/bundle")
ON_NODE = Path("/mnt/meshbw")


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a bundle")
    build_example(BUILD / "stage", folder / "memcpy.so")
    made = execute([SCRIPT, "meshbw", "memcpy.so"], cwd=folder, limit=600)
    assert re.search(r"each node needs: libmpi\S+ libc\.so\.6", made.stdout)
    (folder / "memcpy.so").unlink()
    assert os.listdir(folder) == ["meshbw"]
    return folder / "meshbw"


def library_path(name):
    return Path(re.search(rf"\t{name}\.so\S* => (\S+)", execute(["ldd", str(MESHBW)]).stdout)[1])


@pytest.fixture
def node(namespaces, bundle, tmp_path):
    """Gives the start of a command on a node that lacks some libraries, and the checkout.

    It lacks the compiler's library folder too, unless that is the system's.

    Its /mnt is tmp_path. Nowhere else can it both write a file and execute it.
    """
    def lacking(*names):
        shutil.copy(bundle, tmp_path)
        libraries = library_path("libhwloc").parent.resolve()
        runtime = execute([*COMPILER, "-print-file-name=libgcc_s.so.1"]).stdout.strip()
        compilers = Path(runtime).resolve().parent
        (tmp_path / "gone").mkdir()
        for name in names:
            for file in libraries.glob(f"{name}.so*"):
                os.mknod(tmp_path / "gone" / file.name, stat.S_IFCHR)  # an overlay's whiteout
        return ["unshare", "--mount", "sh", "-ec", """
            mount --bind "$1" /mnt
            mount -t overlay -o "ro,lowerdir=/mnt/gone:$2" none "$2"
            for folder in "$3" "$4" /tmp /var/tmp "$HOME"; do
                [ ! -d "$folder" ] || mount -t tmpfs -o ro,noexec none "$folder"
            done
            mount -t tmpfs -o noexec none /dev/shm
            cd /
            shift 4
            TMPDIR=/dev/shm exec "$@"
            """, "sh", str(tmp_path), str(libraries), str(ROOT),
                "" if compilers == libraries else str(compilers)]

    return lacking


@pytest.mark.parametrize("transport", ["ucx", "mpi", "memcpy"])
def test_it_measures_on_a_bare_node(node, transport, tmp_path):
    start = node("libjansson", "libcsv", "libibverbs")
    shutil.copy(MESHBW, tmp_path / "plain")
    assert "cannot open shared object" in execute([*start, "/mnt/plain", "list"], 127).stderr
    outcome = execute([*start, *local_ranks(2, ON_NODE), *QUICK, "--transport", transport,
                       "-o", "/mnt/run"])
    run = Run(outcome, tmp_path / "run")
    assert_full_mesh(run, ["mesh_write"], 2)
    assert {cell.transport for cell in run.cells} == {transport}
    assert (run.folder / "report.html").exists()


def transports(command):
    listed = execute([*command, "list"]).stdout.partition("best first:\n")[2]
    return dict(line.split(maxsplit=1) for line in listed.splitlines())


def test_a_missing_library_disables_one_plugin_and_is_named(node):
    found = transports([*node("libucp", "libjansson"), *NO_GPUS, str(ON_NODE)])
    installed = transports([*NO_GPUS, str(MESHBW)])
    assert installed.pop("ucx").startswith("usable")
    assert found.pop("ucx").startswith("not usable: libucp.so.0: cannot open")
    assert found.pop("memcpy").startswith("usable")
    assert found == installed


def test_it_brings_hwloc_where_mpi_has_none(node, tmp_path):
    """This machine's MPI needs hwloc, so the node gets one that has the names and nothing else."""
    mpi = library_path("libmpi")
    symbols = execute(["nm", "-Dj", "--defined-only", str(mpi)]).stdout.split()
    (tmp_path / "mpi.c").write_text("".join(f"char {name};\n" for name in symbols
                                            if re.match("MPI_|ompi_", name)))
    execute([*COMPILER, "-shared", "-o", mpi.name, "mpi.c"], cwd=tmp_path)
    topo = ["topo", "--format", "json"]
    found = execute([*node("libhwloc", "libudev"), *NO_GPUS, "LD_LIBRARY_PATH=/mnt", str(ON_NODE),
                     *topo])
    assert json.loads(found.stdout) == json.loads(execute([*NO_GPUS, str(MESHBW), *topo]).stdout)


def test_the_gpu_kernels_are_inside(double, bundle, folder):
    machine = "hgx8 --gpus 2"
    run = measure([DOUBLE, *machine.split(), "--exec", str(bundle), "-t", "mesh_read_sm",
                   "-b", "64K", *BRIEFLY], folder)
    assert_full_mesh(run, ["mesh_read_sm"], 2)
    assert_modelled(machine, run.cells)


def test_it_names_a_plugin_that_it_does_not_hold(bundle, folder):
    assert_refused([*local_ranks(2, bundle), "--transport", "pigeon"], folder, "pigeon")


def test_a_plugin_brings_its_own_libraries(tmp_path):
    """Like ipulink, it needs a part of its own, which needs a vendor's library."""
    (tmp_path / "memcpy").mkdir()
    (tmp_path / "empty.c").touch()
    link = [*COMPILER, "-shared", "-Wl,--no-as-needed", "empty.c"]
    execute([*link, "-o", "libvendor.so"], cwd=tmp_path)
    execute([*link, "-o", "memcpy/libpart.so", "-Wl,-soname,libpart.so", "-L.", "-lvendor"],
            cwd=tmp_path)
    build_example(BUILD / "stage", tmp_path / "memcpy.so", "-Wl,--no-as-needed",
                  str(tmp_path / "memcpy/libpart.so"))
    execute([SCRIPT, "meshbw", "memcpy.so"], cwd=tmp_path, limit=600)
    shutil.rmtree(tmp_path / "memcpy")
    program = str(tmp_path / "meshbw")
    assert transports([*NO_GPUS, program])["memcpy"].startswith("not usable: libvendor.so: cannot")
    assert transports([*NO_GPUS, f"LD_LIBRARY_PATH={tmp_path}", program])["memcpy"].startswith(
        "usable")


def test_it_does_not_claim_a_plugin_that_could_not_be_built(tmp_path):
    made = execute([SCRIPT, "meshbw", str(BUILD / "transports/nvlink/left_out/nvlink.so")],
                   cwd=tmp_path, limit=600).stdout.splitlines()
    assert "nvlink" not in made[0] and made[1].startswith("not inside: nvlink,")
    assert "without the CUDA toolkit" in transports([*NO_GPUS, str(tmp_path / "meshbw")])["nvlink"]


def test_a_copy_that_was_cut_short_says_so(bundle, tmp_path):
    whole = bundle.read_bytes()
    copy = Path(shutil.copy(bundle, tmp_path))
    after_a_part = whole.index(b"\n", whole.index(b"meshbw-cargo plugin ")) + 1
    for size in (len(whole) - 1, len(whole) // 2, after_a_part):
        copy.write_bytes(whole[:size])
        assert execute([str(copy), "list"], 2).messages == [
            "meshbw: this file was cut short or stripped; copy it again"]


def test_a_file_size_limit_is_named(bundle):
    (message,) = execute(["prlimit", "--fsize=4096", str(bundle), "list"], 2).messages
    assert "ulimit -f" in message


def test_the_script_replaces_only_a_bundle(bundle, tmp_path):
    other = tmp_path / "hosts"
    other.write_text("n0\n")
    assert "is no bundle" in execute([SCRIPT, str(other)], 2).stderr
    assert other.read_text() == "n0\n"
    older = shutil.copy(bundle, tmp_path)
    execute([SCRIPT, older])
    assert "memcpy " not in execute([older, "list"]).stdout.partition("best first:")[2]
