"""Fetches software into the build folder, and builds meshbw against it. Nothing is installed."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tests.cluster.command import BUILD, ROOT
from tests.harness import execute

CACHE = BUILD / "launchers"
BUILD_SECONDS = 1200
# Installing these would start services, or replace a cluster's own Slurm.
DAEMON_PACKAGES = ["munge", "libmunge2", "slurmctld", "slurmd", "slurm-client",
                   "slurm-wlm-basic-plugins", "openssh-server", "libwrap0"]


class Unavailable(Exception):
    """Some software cannot be had on this machine."""


def need(tool: str) -> None:
    if shutil.which(tool) is None:
        raise Unavailable(f"{tool} is not installed")


def _fetch(command: Sequence[str], cwd: Path | None = None) -> None:
    need(command[0])
    outcome = execute(command, status=None, cwd=cwd, limit=BUILD_SECONDS)
    if outcome.status:
        raise Unavailable(f"{' '.join(command)}: {outcome.stderr.strip()[-300:]}")


def daemons() -> Path:
    """A tree with Debian's Slurm, munge and sshd, to lay over /usr."""
    if not (CACHE / "daemons").exists():
        CACHE.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as name:
            _fetch(["apt-get", "download", *DAEMON_PACKAGES], Path(name))
            for package in Path(name).glob("*.deb"):
                execute(["dpkg", "--extract", str(package), name])
            for program in Path(name).glob("usr/sbin/*-wlm"):
                program.rename(program.with_name(program.name.removesuffix("-wlm")))
            (Path(name) / "usr").rename(CACHE / "daemons")
    return CACHE / "daemons"


def from_conda_forge(*specifications: str) -> Path:
    prefix = CACHE / "-".join(word.replace("=", "") for word in specifications if "=" in word)
    if not (prefix / "complete").exists():
        shutil.rmtree(prefix, ignore_errors=True)
        _fetch(["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix),
                "--override-channels", "--channel", "conda-forge", *specifications])
        (prefix / "complete").touch()
    return prefix


def _configure(name: str, options: Sequence[str]) -> Path:
    """As little as a test of launching needs, and quick to compile."""
    folder = CACHE / name
    if not (folder / "build.ninja").exists():
        execute(["meson", "setup", str(folder), f"--prefix={folder}/stage", "-Doptimization=0",
                 "-Ddebug=false", "-Dwerror=true", "-Dcuda=disabled", "-Droce=disabled",
                 "-Dmeasure=enabled", "-Ducx=enabled", *options], cwd=ROOT, limit=BUILD_SECONDS)
    return folder


def build(name: str, *options: str) -> Path:
    """Returns the installed program."""
    folder = _configure(name, options)
    execute(["meson", "install", "-C", str(folder)], limit=BUILD_SECONDS)
    return folder / "stage/bin/meshbw"


def build_with_ucx(prefix: Path) -> Path:
    """The usual program, beside a ucx plugin that was built against that UCX."""
    folder = _configure(f"build-{prefix.name}", [f"--pkg-config-path={prefix}/lib/pkgconfig"])
    execute(["ninja", "-C", str(folder), "transports/ucx/ucx.so"], limit=BUILD_SECONDS)
    shutil.copytree(BUILD / "stage/bin", folder / "stage/bin", dirs_exist_ok=True)
    (folder / "stage/lib/meshbw").mkdir(parents=True, exist_ok=True)
    shutil.copy(folder / "transports/ucx/ucx.so", folder / "stage/lib/meshbw")
    return folder / "stage/bin/meshbw"
