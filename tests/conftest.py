"""Fixtures for the end-to-end tests."""

import pytest

from tests.cluster.network import why_unavailable
from tests.harness import why_no_double
from tests.launchers.software import Unavailable

pytest.register_assert_rewrite("tests.checks", "tests.launchers.outcomes")


def skip_for(reason):
    if reason:
        pytest.skip(reason)


@pytest.fixture(scope="session")
def obtain():
    """Calls a function that fetches software, and skips where that cannot be had."""
    def call(function, *arguments):
        try:
            return function(*arguments)
        except Unavailable as reason:
            pytest.skip(str(reason))

    return call


@pytest.fixture(scope="session")
def namespaces():
    skip_for(why_unavailable())


@pytest.fixture(scope="session")
def double():
    skip_for(why_no_double())


@pytest.fixture
def folder(tmp_path):
    """Where a run goes. It does not exist yet."""
    return tmp_path / "run"
