import pytest

from tests.support.browser import browser, page  # noqa: F401
from tests.support.serving import run_service


@pytest.fixture(scope="session")
def standalone_url(home):
    """The playground of a service that has no cluster."""
    with run_service(home=home) as url:
        yield f"{url}/_expander/"
