"""What a third party does with an installed meshbw."""

import os
import shlex
from pathlib import Path

from tests.cluster.command import ROOT
from tests.harness import execute
from tests.manual import commands

COMPILER = shlex.split(os.environ.get("CC", "cc"))


def manual_says(first: str, prefix: Path, *options: str, count: int = 1) -> list[str]:
    """A command that runs `count` lines of docs/install.md, from the one that starts so."""
    lines = commands(ROOT / "docs/install.md")
    (start,) = (index for index, line in enumerate(lines) if line.startswith(first))
    script = "\n".join(lines[start:start + count]) + " " + shlex.join(options)
    return ["bash", "-ec", script.replace("/opt/meshbw", shlex.quote(str(prefix)))]


def pkg_config(prefix: Path, option: str) -> list[str]:
    return shlex.split(execute(["env", f"PKG_CONFIG_PATH={prefix}/lib/pkgconfig", "pkg-config",
                                option, "meshbw"]).stdout)


def build_example(prefix: Path, plugin: Path, *flags: str) -> None:
    """It sees the installed header, and no other of the project's."""
    execute([*COMPILER, "-std=c23", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC",
             *flags, *pkg_config(prefix, "--cflags"), str(ROOT / "examples/memcpy.c"),
             "-o", str(plugin)])
