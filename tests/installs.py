"""What a third party does with an installed meshbw."""

import os
import shlex
from pathlib import Path

from tests.cluster.command import ROOT
from tests.harness import execute

COMPILER = shlex.split(os.environ.get("CC", "cc"))


def pkg_config(prefix: Path, option: str) -> list[str]:
    return shlex.split(execute(["env", f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig", "pkg-config",
                                option, "meshbw"]).stdout)


def build_example(prefix: Path, plugin: Path, *flags: str) -> None:
    """It sees the installed header, and no other of the project's."""
    execute([*COMPILER, "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", *flags,
             *pkg_config(prefix, "--cflags"), str(ROOT / "examples/memcpy.c"), "-o", str(plugin)])
