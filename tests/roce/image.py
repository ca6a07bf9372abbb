"""Debian's stock kernel, which has Soft-RoCE, and a small initramfs. Both stay in the build."""

import fcntl
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.cluster.command import BUILD
from tests.cluster.network import ClusterError, why_unavailable

HERE = Path(__file__).resolve().parent
FOLDER = BUILD / "roce-guest"
KERNEL = FOLDER / "vmlinuz"
MODULES = ["virtio_pci", "virtio_net", "9pnet_virtio", "9p", "crc32_generic", "rdma_rxe",
           "ib_uverbs"]
TOOLS = ["qemu-system-x86_64", "busybox", "depmod", "modprobe", "cpio", "rdma", "apt-get"]


def _output(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode:
        raise ClusterError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def _fetch_kernel(scratch: Path) -> None:
    """The package is unpacked, never installed."""
    package = re.search(r"Depends: (linux-image-(\S+))",
                        _output("apt-cache", "depends", "linux-image-amd64"))
    if not package:
        raise ClusterError("apt knows no linux-image-amd64; run apt-get update")
    version = package[2]
    _output("apt-get", "download", package[1], cwd=scratch)
    _output("dpkg-deb", "--extract", next(scratch.glob("*.deb")), scratch)
    if not (scratch / "lib").exists():
        (scratch / "lib").symlink_to("usr/lib")
    _output("depmod", "--basedir", scratch, version)
    steps = _output("modprobe", "--dirname", scratch, "--set-version", version, "--config",
                    "/dev/null", "--show-depends", "--all", *MODULES)
    files = [Path(file) for file in dict.fromkeys(re.findall(r"^insmod (\S+)", steps, re.M))]
    (FOLDER / "modules").mkdir(exist_ok=True)
    for file in files:
        shutil.copy(file, FOLDER / "modules")
    (FOLDER / "modules/order").write_text("".join(f"{file.name}\n" for file in files))
    (scratch / f"boot/vmlinuz-{version}").rename(KERNEL)


def why_no_guests() -> str | None:
    """Fetches the kernel if that is all that is missing."""
    if platform.machine() != "x86_64":
        return "the guests run this machine's programs, and only x86-64 is set up"
    if reason := why_unavailable():
        return reason
    if not (BUILD / "stage/lib/meshbw/roce.so").exists():
        return "the roce plugin is not built; it needs libibverbs-dev"
    for tool in TOOLS:
        if shutil.which(tool) is None:
            return f"{tool} is not installed; scripts/setup --tests installs it"
    if not Path("/dev/net/tun").exists():
        return "there is no /dev/net/tun for the guests' links"
    FOLDER.mkdir(exist_ok=True)
    with (FOLDER / "lock").open("w") as lock, tempfile.TemporaryDirectory(dir=FOLDER) as scratch:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            if not KERNEL.exists():
                _fetch_kernel(Path(scratch))
        except ClusterError as error:
            return f"could not fetch a kernel with Soft-RoCE: {error}"
    return None


def write_initramfs(scratch: Path) -> Path:
    tree = scratch / "tree"
    shutil.copytree(FOLDER / "modules", tree / "modules")
    for folder in ("bin", "dev", "host"):
        (tree / folder).mkdir()
    shutil.copy(str(shutil.which("busybox")), tree / "bin")
    for script in ("init", "serve"):
        shutil.copy(HERE / script, tree)
    _output("sh", "-c", "find . | cpio --create --format=newc >../initramfs", cwd=tree)
    return scratch / "initramfs"
