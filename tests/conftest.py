"""Fixtures for every test: a real engine, a full lexicon, and the public data if it is there.

`EXPANDER_TEST_URL` names the cluster. Without it a local OpenSearch runs for the session, in the version that
`EXPANDER_TEST_VERSION` names.
"""

import hashlib
import os
import shutil
import uuid
from contextlib import ExitStack

import pytest

from benchmarks.common import DATA, ROOT
from expander.engine import Engine
from expander.local import ensure_engine
from expander.storage.home import get_lexicon_path

CACHE_DIRECTORY = ROOT / ".pytest_cache" / "lexicons"

# The developer's own settings must not reach the code under test.
for _name in list(os.environ):
    if _name.startswith("EXPANDER_") and not _name.startswith(
        ("EXPANDER_TEST_", "EXPANDER_ENGINES", "EXPANDER_DATA")
    ):
        del os.environ[_name]
# Each `serve` process would otherwise encode every gloss, which takes minutes of CPU time.
os.environ["EXPANDER_PRECOMPUTE"] = "false"


def pytest_configure(config):
    """With `-n`, start one engine for all worker processes, which inherit its URL."""
    if config.getoption("numprocesses") and not hasattr(config, "workerinput"):
        stack = ExitStack()
        config.add_cleanup(stack.close)
        os.environ["EXPANDER_TEST_URL"] = stack.enter_context(_ensure_test_engine())


def _ensure_test_engine():
    version = os.environ.get("EXPANDER_TEST_VERSION") or "3.5"
    return ensure_engine(os.environ.get("EXPANDER_TEST_URL"), version=version)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    """Under CI a skip would hide a missing engine, browser or data set."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may skip under CI. {report.longrepr[2]}"
    return report


def pytest_collection_modifyitems(items):
    for item in items:
        for fixture, mark in (("engine_url", "engine"), ("shared_data", "data")):
            if fixture in item.fixturenames:
                item.add_marker(mark)


@pytest.fixture(scope="session", autouse=True)
def _default_environment(tmp_path_factory):
    """Use an empty default home, and one converted copy of the default encoder for every home."""
    from expander.encoder import get_unavailable_reason, load_encoder

    encoder = load_encoder(None, CACHE_DIRECTORY, retry=True)
    assert encoder, get_unavailable_reason()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EXPANDER_HOME", str(tmp_path_factory.mktemp("default-home")))
        patch.setenv("EXPANDER_MODEL", str(encoder.directory))
        yield


@pytest.fixture(scope="session")
def engine_url():
    with _ensure_test_engine() as url:
        yield url


@pytest.fixture(scope="session")
def engine(engine_url):
    with Engine(engine_url) as engine:
        yield engine


@pytest.fixture(scope="session")
def make_index(engine):
    """Return a function that loads documents into a new one-shard index, and returns its name.

    `docs` is a list, whose ids are "0", "1" and so on, or a dict by id. `mappings` is the index's `mappings`
    object or only its `properties`. The indices last until the session ends.
    """
    names = []

    def create_index(docs, mappings=None, settings=None):
        name = f"expander-test-{uuid.uuid4().hex[:12]}"
        if mappings and not {"properties", "dynamic", "dynamic_templates", "_source"} & set(mappings):
            mappings = {"properties": mappings}
        engine.create_index(
            name, mappings, {"number_of_shards": 1, "number_of_replicas": 0} | (settings or {})
        )
        names.append(name)
        engine.bulk(name, docs.items() if isinstance(docs, dict) else enumerate(docs))
        return name

    yield create_index
    for name in names:
        engine.delete_index(name)


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A home with the full English lexicon, which is compiled again only when the builder changes."""
    from expander.lexicon.first_use import open_lexicon
    from expander.lexicon.reader import FORMAT

    package = ROOT / "expander"
    sources = [*package.glob("builder/**/*.py"), *package.glob("lexicon/*.py")]
    sources += [package / name for name in ("text/words.py", "text/stop_words.py")]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:16]
    cached = CACHE_DIRECTORY / f"{FORMAT}-{digest}"
    open_lexicon(cached)
    home = tmp_path_factory.mktemp("home")
    shutil.copyfile(get_lexicon_path(cached), get_lexicon_path(home))
    # Stored gloss vectors equal newly encoded ones, so sharing them only saves time.
    (CACHE_DIRECTORY / "vectors").mkdir(exist_ok=True)
    (home / "vectors").symlink_to(CACHE_DIRECTORY / "vectors")
    return home


@pytest.fixture(scope="session")
def expander(home):
    from expander import Expander

    return Expander.load(home)


@pytest.fixture(scope="session")
def shared_data():
    """The directory of public collections, which is not part of the project."""
    if not DATA.is_dir():
        pytest.skip(f"{DATA} is missing. Set EXPANDER_DATA to the directory of public collections.")
    return DATA
