"""report.html, as headless Chromium shows it."""

import csv
import json
import math
import random
import re
import subprocess

import pytest

from tests.browser import chromium, why_no_browser
from tests.cluster.command import BUILD, MESHBW, ROOT
from tests.harness import all_pairs, execute, measure, on_double

MADE_UP = str(BUILD / "tests/unit/html/store_made_up")
HOSTILE = ["</script><script>window.ran=1</script>", "<img src=x onerror=window.ran=1>",
           "<!--<script>", "\"'&amp;</pre></title>", "__proto__", "a\u202eb"]
# The plot is the box that the map's grey frame encloses. Gives the colour in each cell's corner.
COLOURS = """((canvas, count) => {
    window.dispatchEvent(new Event('beforeprint'));
    const {data, width, height} = canvas.getContext('2d')
        .getImageData(0, 0, canvas.width, canvas.height);
    const at = (x, y) => [...data.slice(4 * (y * width + x), 4 * (y * width + x) + 4)];
    const framed = [...Array(width).keys()].filter(x => at(x, height >> 1).join() === arguments[2]);
    const left = framed[0] + 1, side = framed.pop() - left;
    const along = i => Math.floor(left + (i + arguments[3]) * side / count);
    const all = [...Array(count).keys()];
    return all.map(row => all.map(column => at(along(column), along(row)).slice(0, 3)));
})(document.querySelectorAll('canvas')[arguments[0]], arguments[1])"""
FRAME = "135,148,160,255"


@pytest.fixture(scope="module")
def session():
    if reason := why_no_browser():
        pytest.skip(reason)
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(session):
    yield session
    assert session.complaints() == []


def made_up(folder, endpoints, health, partners=0):
    execute([MADE_UP, str(endpoints), str(partners), health, str(folder)])
    return folder


@pytest.fixture(scope="module")
def rack(tmp_path_factory):
    """Endpoint 36 sends 5% slow, 1 to 70 runs at half rate, and 71 to 0 times out."""
    return made_up(tmp_path_factory.mktemp("rack"), 72, "faulty")


def write_cells(path, hosts, value_of):
    """One device on each entry of `hosts`. A value that is a text is a status."""
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow("test src dst src_host src_device dst_host dst_device value unit status "
                       "detail".split())
        for src, dst in all_pairs(len(hosts)):
            value = value_of(src, dst)
            failed = isinstance(value, str)
            table.writerow(["mesh_write", src, dst, hosts[src], f"gpu{src}", hosts[dst],
                            f"gpu{dst}", "" if failed else value, "GB/s",
                            value if failed else "ok", hosts[src] if failed else ""])
    return path


def page_of(tmp_path, *arguments, status=None):
    outcome = execute([str(MESHBW), *map(str, arguments), "--format", "html"], status)
    assert outcome.stderr == ""
    page = tmp_path / "page.html"
    page.write_text(outcome.stdout)
    return page


def colours(browser, count, test=0, inset=0.5):
    return browser.evaluate(COLOURS, test, count, FRAME, inset)


def warm_cells(grid):
    return {(src, dst) for src, row in enumerate(grid)
            for dst, (red, _, blue) in enumerate(row) if red > blue + 40}


def luminance(colour):
    red, green, blue = ((part / 255) ** 2.2 for part in colour)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def detail(browser):
    return browser.texts(".detail")[0]


def stored_value(folder, src, dst):
    with (folder / "cells.csv").open() as table:
        return next(float(row["value"]) for row in csv.DictReader(table)
                    if (row["test"], row["src"], row["dst"]) == ("mesh_write", str(src), str(dst)))


def test_the_verdict_and_its_parts_come_first(browser, rack):
    browser.open(rack / "report.html")
    verdict = json.loads((rack / "run.json").read_text())["verdict"]
    (text,) = browser.texts("main")
    messages = [finding["message"] for finding in verdict["findings"]]
    places = [text.index(words) for words in ("FAIL", "n9 gpu0", "S000036", *messages, "Inventory")]
    assert len(places) == 7 and places == sorted(places)
    assert browser.evaluate("performance.getEntriesByType('resource')") == []


def test_without_scripts_the_verdict_is_still_there(rack):
    (plain,) = re.findall("<pre .*</pre>", (rack / "report.html").read_text(), re.S)
    assert "to drain: n9" in plain and "Verdict: fail" in plain


def test_a_dip_of_five_percent_shows_and_noise_does_not(browser, rack, tmp_path):
    browser.open(rack / "report.html")
    grid = colours(browser, 72)
    ringed = {(src, dst) for src, dst in all_pairs(72) if abs(src - dst) > 65}
    assert warm_cells(grid) - ringed == {(36, dst) for dst in range(72) if dst != 36}
    # Lightness alone tells them apart, as on a grey printer.
    assert luminance(grid[1][70]) < luminance(grid[36][5]) / 2 < luminance(grid[5][36]) / 3

    browser.open(made_up(tmp_path / "healthy", 72, "healthy") / "report.html")
    assert "PASS" in browser.texts(".banner")[0]
    assert [warm_cells(colours(browser, 72, test)) for test in range(3)] == [set()] * 3


def test_a_failed_cell_has_a_mark_and_a_cause(browser, tmp_path):
    cells = write_cells(tmp_path / "cells.csv", list("abcd"),
                        lambda *pair: "corrupt" if pair == (2, 1) else 100)
    browser.open(page_of(tmp_path, "report", cells))
    assert luminance(colours(browser, 4, inset=0.2)[2][1]) < 0.02
    letter = [colours(browser, 4, inset=0.4 + step / 100)[2][1] for step in range(20)]
    assert max(map(luminance, letter)) > 0.5
    assert re.search(r"C\s+corrupt", browser.texts(".legend")[0])
    browser.find(".test .link").click()
    assert re.search(r"c gpu2 → b gpu1\s+Status\s+corrupt\s+Detail\s+c", detail(browser))


def test_keys_and_the_pointer_give_a_cells_figure(browser, rack):
    keys = pytest.importorskip("selenium.webdriver").Keys
    browser.open(rack / "report.html")
    canvas = browser.find("canvas")
    canvas.send_keys(keys.DOWN * 5 + keys.RIGHT * 2)
    assert "n1 gpu1 → n0 gpu2" in detail(browser)
    assert f"{stored_value(rack, 5, 2):.1f} GB/s" in detail(browser)

    pointer = pytest.importorskip("selenium.webdriver").ActionChains
    browser.evaluate("arguments[0].scrollIntoView()", canvas)

    def pointed():
        pointer(browser.driver, duration=0).move_to_element(canvas).move_by_offset(1, 1).perform()
        host, device = re.match(r"n(\d+) gpu(\d)", detail(browser)).groups()
        return 4 * int(host) + int(device)

    canvas.send_keys("++++")
    assert pointed() < 12
    canvas.send_keys("0")
    assert 26 < pointed() < 36


def test_hosts_are_drawn_whole_when_ranks_alternate(browser, tmp_path):
    cells = write_cells(tmp_path / "cells.csv", list("abcd") * 2,
                        lambda src, _: 90 if src % 4 == 1 else 100)
    browser.open(page_of(tmp_path, "report", cells))
    assert {src for src, _ in warm_cells(colours(browser, 8, inset=0.2))} == {2, 3}


def test_host_names_stay_text(browser, tmp_path):
    cells = write_cells(tmp_path / "cells.csv", HOSTILE,
                        lambda src, dst: "timeout" if dst == src + 1 else 100)
    page = page_of(tmp_path, "report", cells)
    browser.open(page)
    browser.find(".test .link").click()
    assert browser.evaluate("[window.ran, document.images.length, document.scripts.length]") == [
        None, 0, 2]
    (text,) = browser.texts(".inventory")
    assert all(host in text for host in HOSTILE[:-1]) and "\u202e" not in text
    assert page.read_text().count("</pre>") == 1


def test_a_slow_sender_is_found_among_listed_pairs_that_are_pooled(browser, tmp_path):
    folder = made_up(tmp_path / "run", 4100, "faulty", partners=4)
    browser.open(folder / "report.html")
    assert browser.texts(".test .link")[0].startswith("n512 gpu2 → ")
    browser.find(".test .link").click()
    host, device = re.match(r"n512 gpu2 → n(\d+) gpu(\d)", detail(browser)).groups()
    assert f"{stored_value(folder, 2050, 4 * int(host) + int(device)):.1f}" in detail(browser)


def test_a_cell_without_its_figure_gives_a_rough_one(browser, tmp_path):
    keys = pytest.importorskip("selenium.webdriver").Keys
    folder = made_up(tmp_path / "run", 256, "healthy")
    browser.open(folder / "report.html")
    rough = 0
    for dst in range(1, 9):
        browser.find("canvas").send_keys(keys.RIGHT)
        about, value = re.search(r"Measured\s+(about )?([\d.]+)", detail(browser)).groups()
        assert float(value) == pytest.approx(stored_value(folder, 0, dst), rel=0.005)
        rough += bool(about)
    assert rough > 0


def test_it_prints_every_map(browser, rack, tmp_path):
    browser.open(rack / "report.html")
    browser.print_to(tmp_path / "page.pdf")
    first, *rest = subprocess.check_output(["pdftotext", tmp_path / "page.pdf", "-"],
                                           text=True).split("\f")
    assert "FAIL" in first and "S000036" in first and "S000035" in "".join(rest)
    images = subprocess.check_output(["pdfimages", "-list", tmp_path / "page.pdf"], text=True)
    assert len(re.findall(r" image +\d{4} +\d{4}", images)) == 3


def test_a_killed_run_says_so(browser, tmp_path):
    browser.open(page_of(tmp_path, "report", ROOT / "tests/format1/killed"))
    assert "INCOMPLETE" in browser.texts(".banner")[0]
    assert "no result" in "".join(browser.texts(".legend"))


def test_a_measured_run_shows_its_inventory_totals_and_sweep(browser, double, folder):
    run = measure([*on_double("hgx8 --gpus 4 --ranks-per-host 0 --fault old-firmware:2"), "--sweep",
                   "-b", "1M", "-t", "mesh_write_ce", "all_to_one_write_ce", "local_copy_ce"],
                  folder)
    browser.open(folder / "report.html")
    assert browser.texts(".inventory td mark") == [run.json["endpoints"][2]["firmware"]]
    turns = run.test("all_to_one_write_ce")["totals"]
    (totals,) = browser.texts(".totals table")
    assert [float(line.split()[-1]) for line in totals.splitlines()[1:]] == [
        pytest.approx(turn["total"], rel=1e-3) for turn in turns]
    (swept,) = run.test("mesh_write_ce")["parameters"]["sweep"]
    heights = browser.evaluate("[...document.querySelector('.curves').querySelectorAll('circle')]"
                               ".map(dot => -dot.cy.baseVal.value)")
    values = [point["value"] for point in swept["points"]]
    assert [(one - heights[0]) / (heights[-1] - heights[0]) for one in heights] == pytest.approx(
        [(one - values[0]) / (values[-1] - values[0]) for one in values], abs=1e-3)


def noisy_cells(path, hosts, factor_of):
    noise = random.Random(path.name)
    return write_cells(path, hosts,
                       lambda *pair: 100 * factor_of(*pair) * math.exp(noise.gauss(0, 0.003)))


def test_the_difference_map_shows_what_changed_and_not_what_was_slow(browser, tmp_path):
    hosts = [f"n{i}" for i in range(12)]
    before = noisy_cells(tmp_path / "before.csv", hosts, lambda src, _: 0.5 if src == 2 else 1)
    after = noisy_cells(tmp_path / "after.csv", hosts,
                        lambda src, dst: (0.5 if src == 2 else 1) * (0.9 if dst == 7 else 1))
    browser.open(page_of(tmp_path, "compare", before, after, status=1))
    assert "FAIL" in browser.texts(".banner")[0]
    assert warm_cells(colours(browser, 12, inset=0.2)) == {
        (src, 7) for src in range(12) if src != 7}


def test_layouts_stand_side_by_side(browser, tmp_path):
    slow, fast = (write_cells(tmp_path / f"{rate}.csv", list("abcd"), lambda *_, rate=rate: rate)
                  for rate in (100, 125))
    browser.open(page_of(tmp_path, "compare", "--layouts", slow, fast, "--label", "sp32",
                         "--label", HOSTILE[0], status=0))
    assert browser.texts("th.layout") == ["sp32", HOSTILE[0]]
    assert "125.0 GB/s ★ by 25.0%" in browser.texts(".layouts td b")


def test_a_page_that_cannot_be_written_does_not_lose_the_run(double, folder):
    (folder / "report.html").mkdir(parents=True)
    run = measure([*on_double("hgx8 --gpus 2 --ranks-per-host 0"), "-t", "mesh_latency"], folder)
    assert run.json["complete"] and len(run.cells) == 2
    assert "cannot write report.html: Is a directory" in run.outcome.stdout
    assert not list(folder.glob(".*"))
