"""Prints one closing line for several JUnit files. A missing or empty file is a failure."""

import sys
from collections import Counter
from xml.etree import ElementTree


def outcome(case: ElementTree.Element) -> str:
    tags = {child.tag for child in case}
    if tags & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in tags else "passed"


def outcomes(path: str) -> list[str]:
    try:
        found = [outcome(case) for case in ElementTree.parse(path).iter("testcase")]
    except (OSError, ElementTree.ParseError):
        found = []
    if not found:
        print(f"{path} holds no results")
    return found or ["failed"]


def main(paths: list[str]) -> int:
    counts = Counter(result for path in paths for result in outcomes(path))
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
