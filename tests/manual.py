"""Reads the manual: its pages, their links and their commands."""

import re
import shlex
from itertools import takewhile
from pathlib import Path

from tests.cluster.command import ROOT

PAGES = ["README.md", "CHANGELOG.md",
         *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def anchors(page: Path) -> set[str]:
    """As GitHub names a page's headings."""
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            for title in re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)}


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link within the project."""
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in targets]


def commands(page: Path) -> list[str]:
    """The lines of its sh blocks, with continued ones joined."""
    return [line.strip() for language, block in FENCE.findall(page.read_text()) if language == "sh"
            for line in re.sub(r" *\\\n *", " ", block).splitlines()
            if line.strip() and not line.strip().startswith("#")]


def meshbw_arguments(page: Path) -> list[list[str]]:
    """What the page's commands pass to meshbw, with the page's own variables filled in."""
    variables: dict[str, str] = {}
    found = []
    for line in commands(page):
        line = re.sub(r"\$(\w+)", lambda match: variables.get(match[1], match[0]), line)
        if setting := re.fullmatch(r'(\w+)="(.*)"', line):
            variables[setting[1]] = setting[2]
            continue
        words = list(takewhile(lambda word: word[:1] not in ("|", ">", "&"),
                               shlex.split(line, comments=True)))
        names = [Path(word).name for word in words]
        if re.fullmatch(r"tests/\w+/run", words[0]) and "--" in words:
            found.append(words[words.index("--") + 1:])
        elif names[0] == "meshbw" or re.match("mpirun|mpiexec|srun", names[0]):
            if "meshbw" in names:
                found.append(words[names.index("meshbw") + 1:])
            elif "nvbandwidth" in names:
                found.append(words[names.index("nvbandwidth"):])
    return found
