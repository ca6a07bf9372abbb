"""What the runner needs of a modelled cluster, and how it finds the families of them."""

import argparse
import importlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from tests.cluster.command import BUILD

LIBRARIES = BUILD / "tests/doubles"


class Machine(ABC):
    """Its methods raise ValueError, with the cause, for what the user must change."""

    hosts: int
    devices_per_host: int
    has_network = False  # of its own; without one, hosts talk over loopback

    @abstractmethod
    def describe(self, folder: Path) -> None:
        """Writes what the doubles read from $MESHBW_DOUBLE_WORLD."""

    @abstractmethod
    def on_host(self, host: int) -> list[str]:
        """What `env` takes before the program: settings, and then perhaps a wrapper."""

    def binding(self, device: int) -> list[str]:
        """The settings that leave a rank this one device of its host."""
        raise ValueError("--bind-gpus is not for this model")

    def write_expected(self, sizes: list[int], out: TextIO) -> None:
        raise ValueError("--expect is not for this model")

    def write_link_time(self, folder: Path, out: TextIO) -> None:
        raise ValueError("--link-time is not for this model")


class Family(NamedTuple):
    """The FAMILY of a module tests/doubles/NAME/family.py."""

    models: Sequence[str]
    fault_forms: str
    make: Callable[[argparse.Namespace], Machine]
    add_options: Callable[[argparse.ArgumentParser], object] = lambda parser: None


def families() -> list[Family]:
    return [importlib.import_module(f"tests.doubles.{path.parent.name}.family").FAMILY
            for path in sorted(Path(__file__).parent.glob("*/family.py"))]


def prefixed(name: str, first: object) -> str:
    """A setting that puts something in front of a list such as LD_LIBRARY_PATH."""
    return f"{name}=" + ":".join(filter(None, [str(first), os.environ.get(name)]))


def libraries(folders: Sequence[Path] = (), preloaded: Sequence[str] = ()) -> list[str]:
    """The settings that load these doubles, and the one that names the host."""
    return [prefixed("LD_LIBRARY_PATH", ":".join(map(str, [*folders, LIBRARIES]))),
            prefixed("LD_PRELOAD", ":".join([*preloaded, "libhostname.so"]))]
