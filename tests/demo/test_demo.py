import re
import subprocess
import sys
import uuid
from contextlib import contextmanager, suppress

import pytest

from expander.demo import load_catalogue
from expander.engine import Engine, EngineError
from expander.profile import ProfileRegistry
from expander.storage.home import get_lexicon_path, get_profile_directory


@pytest.fixture
def index(engine):
    name = f"expander-test-{uuid.uuid4().hex[:12]}"
    yield name
    engine.delete_index(name)


@pytest.fixture
def command(engine_url, home):
    return [sys.executable, "-m", "expander", "demo", "--url", engine_url, "--home", home]


@contextmanager
def run_demo(command):
    """Yield the demo's output, and a client for its proxy."""
    with subprocess.Popen([*command, "--port", "0"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            output = ""
            while "Ctrl-C" not in output:
                line = demo.stdout.readline()
                assert line, output
                output += line
            with Engine(re.search(r"Playground: +(http://[^/]+)", output)[1]) as proxy:
                while True:
                    assert demo.poll() is None
                    with suppress(EngineError):
                        proxy.request("GET", "/_expander/health")
                        break
                    with suppress(subprocess.TimeoutExpired):
                        demo.wait(0.1)
                yield output, proxy
        finally:
            demo.terminate()
    assert demo.returncode == 0


def test_the_demo_shows_a_search_serves_and_cleans_up(command, engine, index, home):
    with run_demo([*command, "--index", index]) as (output, proxy):
        plain, expanded, *refined = re.split(r"\n(?=Expanded:|Refined)", output)
        assert "softball" not in plain.lower() and "softball" in expanded.lower()
        assert len(refined) == 2 and refined[0].splitlines()[1] != refined[1].splitlines()[1]
        hits = proxy.search(index, {"query": {"match": {"title": "sofa"}}})["hits"]["hits"]
        assert "Leather couch" in [hit["_source"]["title"] for hit in hits]
    assert not engine.index_exists(index)
    assert ProfileRegistry(home).get(index) is None


def test_example_word_comes_from_the_users_file(command, engine, index, home, tmp_path):
    rows = ["_id;No.;Product Name", "a;1;Green sofa", "b;2;Small sofa", "c;3;Leather couch", "d;4;Oak table"]
    (tmp_path / "mine.csv").write_text("\n".join(rows))
    arguments = ["--index", index, "--docs", tmp_path / "mine.csv", "--no-serve"]
    output = subprocess.check_output([*command, *arguments], text=True)
    assert re.search(r'Plain: "(sofa|couch)"', output) and re.search(r"\+ .*(sofa|couch)", output)
    assert engine.request("GET", f"/{index}/_count")["count"] == 4
    assert ProfileRegistry(home).get(index).about.fields == ("Product Name",)


def test_failed_run_deletes_its_index(command, engine, index, home, tmp_path):
    get_lexicon_path(tmp_path).symlink_to(get_lexicon_path(home))
    get_profile_directory(tmp_path).touch()
    arguments = ["--index", index, "--home", tmp_path, "--no-serve"]
    result = subprocess.run([*command, *arguments], capture_output=True, text=True)
    assert result.returncode == 1 and "Loaded" in result.stderr and "Traceback" not in result.stderr
    assert not engine.index_exists(index)


def test_existing_index_is_never_modified(command, engine, make_index):
    index = make_index([{"title": "mine"}])
    result = subprocess.run([*command, "--index", index, "--port", "0"], capture_output=True, text=True)
    assert result.returncode == 1 and "Name a new one with --index" in result.stderr
    assert engine.request("GET", f"/{index}/_count")["count"] == 1


def test_the_catalogue_can_be_filtered_and_sorted(engine, index):
    assert load_catalogue(engine, index) > 100
    body = {"query": {"term": {"department": "grocery"}}, "sort": ["price"], "size": 1}
    assert engine.search(index, body)["hits"]["hits"][0]["_source"]["title"] == "Spring water"
