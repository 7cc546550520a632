"""The pytest plug-in."""

from collections.abc import Iterator

import pytest

from hubdeck import Sandbox


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "hubdeck(**options): options of `hubdeck serve`, such as brokers=3")


@pytest.fixture
def hubdeck(request: pytest.FixtureRequest) -> Iterator[Sandbox]:
    """A sandbox of this test's own."""
    marker = request.node.get_closest_marker("hubdeck")
    with Sandbox(*marker.args, **marker.kwargs) if marker else Sandbox() as sandbox:
        yield sandbox
