"""How soon the HTML report is made and opened, and how large it is."""

import shutil
from collections.abc import Iterator

from tests.benchmarks.cost import cost_of
from tests.benchmarks.figures import Absent, Figure, Scratch, Target, require, why_not_built
from tests.browser import chromium, why_no_browser
from tests.cluster.command import BUILD, MESHBW
from tests.harness import execute

MADE_UP = BUILD / "tests/unit/html/store_made_up"
# Seconds from the start of loading until a key on the first map has been answered on screen.
USABLE = """new Promise(done => {
    const canvas = document.querySelector('canvas');
    canvas.scrollIntoView();
    canvas.dispatchEvent(new KeyboardEvent('keydown', {key: 'ArrowRight'}));
    requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000)));
})"""


def _figures(scratch: Scratch, endpoints: int, partners: int) -> Iterator[Figure | Absent]:
    require(why_not_built(MADE_UP))
    folder, name = scratch.folder(), f"{endpoints:,} endpoints"
    page = scratch.folder() / "page.html"
    execute([str(MADE_UP), str(endpoints), str(partners), "faulty", str(folder)], limit=600)
    seconds, _, memory = cost_of([MESHBW, "report", folder, "--format", "html"], 0, out=page)
    shutil.rmtree(folder)
    scale = 1 if partners else (endpoints / 1024) ** 2
    yield Figure(f"{name}: time", seconds, "s", Target("<=", 3 * scale))
    yield Figure(f"{name}: memory", memory, "MiB", Target("<=", 500 * scale))
    yield Figure(f"{name}: page", page.stat().st_size / 1e6, "MB", Target("<=", 10))
    if reason := why_no_browser():
        yield Absent(f"{name}: usable", reason)
        return
    with chromium() as browser:
        browser.open(page)
        yield Figure(f"{name}: usable", browser.evaluate(USABLE), "s", Target("<=", 2))


def html(scratch: Scratch) -> Iterator[Figure | Absent]:
    """the HTML report of three made-up tests: a mesh of 1,024, and 32,768 with 16 peers each"""
    yield from _figures(scratch, 1024, 0)
    yield from _figures(scratch, 32768, 16)


def html_large(scratch: Scratch) -> Iterator[Figure | Absent]:
    """the same for a mesh of 4,096, which needs 6 GB of disk"""
    yield from _figures(scratch, 4096, 0)
