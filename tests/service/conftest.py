import pytest

from tests.support.lexicons import build_tiny_lexicon
from tests.support.serving import run_service
from tests.support.upstreams import create_relay_handler, run_upstream


@pytest.fixture(scope="session")
def tiny_home(tmp_path_factory):
    synonyms = [("sofa", "couch", "settee"), ("rug", "carpet"), ("crane", "derrick"), ("crane", "heron")]
    return build_tiny_lexicon(tmp_path_factory.mktemp("service-home"), synonyms)


@pytest.fixture(scope="session")
def _mock(tiny_home):
    with (
        run_upstream() as upstream,
        run_service(
            home=tiny_home, upstream=upstream.url, fields="body", model="none", max_body=100_000
        ) as url,
    ):
        yield upstream, url


@pytest.fixture
def mock(_mock):
    """A mock upstream that returns fixed responses and records requests."""
    _mock[0].reset()
    return _mock[0]


@pytest.fixture
def mocked(_mock, mock):
    """The URL of a proxy in front of `mock`."""
    return _mock[1]


@pytest.fixture(scope="session")
def _relay(engine_url):
    with run_upstream(create_relay_handler(engine_url)) as upstream:
        yield upstream


@pytest.fixture
def relay(_relay):
    """The real engine, behind a relay that records requests and can override responses."""
    _relay.reset()
    return _relay


@pytest.fixture(scope="session")
def proxy(tiny_home, engine_url):
    """The URL of a proxy in front of the real engine."""
    with run_service(home=tiny_home, upstream=engine_url, fields="body", model="none") as url:
        yield url


@pytest.fixture(scope="session")
def furniture(make_index):
    """An index in which `sofa` matches document 0 unexpanded, and 0, 1 and 2 expanded."""
    texts = ["green sofa", "green couch", "red settee", "green lamp"]
    documents = [
        {"body": text, "tenant": "ab"[number % 2], "price": number} for number, text in enumerate(texts)
    ]
    return make_index(
        documents, {"body": {"type": "text"}, "tenant": {"type": "keyword"}, "price": {"type": "long"}}
    )


@pytest.fixture
def open_pit(engine):
    """Return a function that opens a point in time on either engine, and returns its id."""
    is_opensearch = engine.describe_version().startswith("OpenSearch")
    path, key = ("_search/point_in_time", "pit_id") if is_opensearch else ("_pit", "id")
    pit_ids = []

    def open_point_in_time(index):
        pit_ids.append(engine.request("POST", f"/{index}/{path}?keep_alive=2m")[key])
        return pit_ids[-1]

    yield open_point_in_time
    for pit in pit_ids:
        engine.request("DELETE", f"/{path}", {key: [pit] if is_opensearch else pit})
