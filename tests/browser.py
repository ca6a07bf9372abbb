"""Headless Chromium, for the tests and benchmarks of the HTML report."""

import base64
import importlib
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--window-size=1280,1200"]


def why_no_browser() -> str | None:
    try:
        importlib.import_module("selenium")
    except ImportError:
        return "Selenium is not installed; run scripts/setup --tests"
    if shutil.which("chromium") and shutil.which("chromedriver"):
        return None
    return "chromium and chromedriver are not on PATH; run scripts/setup --tests"


class Browser:
    def __init__(self, driver: Any) -> None:
        self.driver = driver

    def open(self, page: Path) -> None:
        self.driver.get(page.resolve().as_uri())

    def evaluate(self, expression: str, *arguments: object) -> Any:
        """A promise is awaited."""
        return self.driver.execute_script(f"return {expression}", *arguments)

    def find(self, selector: str) -> Any:
        return self.driver.find_element("css selector", selector)

    def texts(self, selector: str) -> list[str]:
        return list(self.evaluate(
            "[...document.querySelectorAll(arguments[0])].map(node => node.innerText)", selector))

    def complaints(self) -> list[str]:
        """Script errors and refused loads, since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]

    def print_to(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(
            self.driver.execute_cdp_cmd("Page.printToPDF", {})["data"]))


@contextmanager
def chromium() -> Iterator[Browser]:
    webdriver = importlib.import_module("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Chromium does not start as root with its sandbox.
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(options=options, service=service) as driver:
        yield Browser(driver)
