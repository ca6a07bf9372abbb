"""Each way to get meshbw, from a git URL to a run outside the source.

For speed these builds are unoptimised, and leave out the GPU kernels.
"""

import gzip
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from tests.checks import QUICK, assert_full_mesh
from tests.cluster.command import BUILD, MESHBW, ROOT
from tests.harness import execute, local_ranks, measure
from tests.installs import manual_says
from tests.manual import PAGES, links

BUILD_SECONDS = 1200
CHEAPLY = ["-Doptimization=0", "-Ddebug=false", "-Dcuda=disabled"]


def build(folder, *command):
    return execute([str(word) for word in command], cwd=folder, limit=BUILD_SECONDS)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    """A repository of the working tree, with what is not committed yet."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    repository = tmp_path_factory.mktemp("origin")
    build(repository, "git", "init")
    git = ["git", f"--git-dir={repository}/.git", "--work-tree=."]
    build(ROOT, *git, "add", "--all")
    build(ROOT, *git, "-c", "user.name=test", "-c", "user.email=test@invalid",
          "-c", "commit.gpgsign=false", "commit", "--no-verify", "-m", "All")
    return repository.as_uri()


def clone(url, folder):
    build(folder, "git", "clone", url, "meshbw")
    return folder / "meshbw"


@pytest.fixture(scope="module")
def source(url, tmp_path_factory):
    """A clone, with a build that is set up."""
    folder = clone(url, tmp_path_factory.mktemp("clone"))
    build(folder, "meson", "setup", "build", *CHEAPLY)
    return folder


@pytest.fixture(scope="module")
def version():
    return execute([str(MESHBW), "--version"]).stdout.split()[1]


def assert_works_when_moved(prefix, version, tmp_path):
    moved = prefix.rename(tmp_path / "moved here")
    program = moved / "bin/meshbw"
    assert execute([str(program), "--version"]).stdout == f"meshbw {version}\n"
    run = measure([*local_ranks(2, program), *QUICK], tmp_path / "run")
    assert_full_mesh(run, ["mesh_write"], 2)

    def plugins(folder):
        return set(os.listdir(folder / "lib/meshbw")) - {"nvlink.so"}

    assert plugins(moved) == plugins(BUILD / "stage")
    assert json.loads((moved / "share/meshbw/run.schema.json").read_text()) == json.loads(
        (ROOT / "report/run.schema.json").read_text())
    assert list(moved.glob("share/man/man1/meshbw.1*"))
    assert (moved / "share/bash-completion/completions/meshbw").is_file()
    assert [file for page in PAGES for file, _ in links(moved / "share/doc/meshbw" / page)
            if not file.is_file()] == []
    assert (moved / "include/meshbw/plugin.h").is_file()
    assert os.listdir(moved / "bin") == ["meshbw"]


def test_nothing_installed_needs_the_compilers_own_libraries():
    """A node's are older, or absent. Every libgcc_s since 2012 has the versions up to GCC_4."""
    # The part of ipulink that is C++ is installed only with Poplar, so take the double's build.
    for file in [MESHBW, *BUILD.glob("stage/**/*.so"), *BUILD.glob("tests/**/libmeshbw_*.so")]:
        needs = execute(["readelf", "--dynamic", "--version-info", "--wide", str(file)]).stdout
        assert "libc.so" in needs
        assert not re.findall(r"lib(?:stdc\+\+|atomic|gomp)\.so|Name: GCC_(?![34]\.)", needs), file


def install(source, prefix, link=False, status=0):
    build(source, "meson", "configure", "build", f"--prefix={prefix}", f"-Dnvbandwidth_link={link}")
    return execute(["meson", "install", "-C", "build"], status, source, BUILD_SECONDS)


def test_a_clone_installs_to_any_prefix(source, version, tmp_path):
    prefix = tmp_path / "my tools"
    install(source, prefix)
    log = (source / "build/meson-logs/install-log.txt").read_text().splitlines()
    assert [path for path in log if path[0] != "#" and not Path(path).is_relative_to(prefix)] == []
    assert_works_when_moved(prefix, version, tmp_path)


def test_the_nvbandwidth_link_replaces_nothing_and_can_be_moved(source, tmp_path):
    link = tmp_path / "prefix/bin/nvbandwidth"
    link.parent.mkdir(parents=True)
    link.write_text("theirs")
    assert "another program" in install(source, tmp_path / "prefix", True, status=1).stdout
    assert link.read_text() == "theirs"
    link.unlink()
    link.symlink_to("nvbandwidth-0.8")
    install(source, tmp_path / "prefix", True, status=1)
    assert os.readlink(link) == "nvbandwidth-0.8"
    link.unlink()
    for _ in range(2):
        install(source, tmp_path / "prefix", True)
    moved = (tmp_path / "prefix").rename(tmp_path / "moved")
    listed = execute([str(moved / "bin/nvbandwidth"), "--list"]).stdout
    assert "host_to_device_memcpy_ce" in listed


def test_the_tarball_builds_without_git(source, version, tmp_path):
    build(source, "meson", "dist", "-C", "build", "--no-tests", "--formats", "gztar")
    build(tmp_path, "tar", "xf", source / f"build/meson-dist/meshbw-{version}.tar.gz")
    unpacked = tmp_path / f"meshbw-{version}"
    build(unpacked, *manual_says("meson setup", tmp_path / "prefix", *CHEAPLY))
    build(unpacked, *manual_says("meson install", tmp_path / "prefix"))
    shutil.rmtree(unpacked)
    assert_works_when_moved(tmp_path / "prefix", version, tmp_path)


@pytest.mark.skipif(not shutil.which("dh"), reason="needs debhelper")
def test_the_debian_package(url, version, tmp_path):
    folder = clone(url, tmp_path)
    build(folder, "env", "DEB_BUILD_OPTIONS=noopt noautodbgsym", "DEB_CFLAGS_STRIP=-g",
          "DEB_BUILD_PROFILES=pkg.meshbw.nocuda pkg.meshbw.owncc",
          *manual_says("dpkg-buildpackage", tmp_path))
    assert build(folder, "git", "status", "--porcelain").stdout == ""
    shutil.rmtree(folder)
    (package,) = tmp_path.glob(f"meshbw_{version}_*.deb")
    depends = build(tmp_path, "dpkg-deb", "--field", package, "Depends").stdout
    assert [name for name in ("openmpi-bin", "libhwloc", "libjansson", "libcsv", "libucx")
            if name not in depends] == []
    build(tmp_path, "dpkg-deb", "--extract", package, "root")
    changes = (tmp_path / "root/usr/share/doc/meshbw/changelog.gz").read_bytes()
    assert gzip.decompress(changes) == (ROOT / "debian/changelog").read_bytes()
    assert_works_when_moved(tmp_path / "root/usr", version, tmp_path)
