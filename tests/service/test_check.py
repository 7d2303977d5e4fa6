import json
import shutil
import socket
from datetime import UTC, datetime

import pytest

from expander.cli import main
from expander.storage.home import get_lexicon_path
from expander.tuner import tune_index
from tests.support.profiles import make_profile
from tests.support.serving import run_service
from tests.support.upstreams import build_failure, build_response, send_request


@pytest.fixture
def check(tiny_home, engine_url, capsys):
    """Return a function that returns the exit code, and the warnings and problems by subject."""

    def run_check(index, *arguments, url=engine_url, home=tiny_home):
        with pytest.raises(SystemExit) as exit_info:
            main(["check", index, "--url", url, "--home", str(home), "--json", *arguments])
        report = json.loads(capsys.readouterr().out)
        assert report["expands"] == (exit_info.value.code == 0)
        details = {}
        for finding in report["findings"]:
            if finding["status"] != "ok":
                details[finding["subject"]] = details.get(finding["subject"], "") + finding["detail"]
        return exit_info.value.code, details

    return run_check


def test_fields_and_their_types(check, furniture):
    exit_code, details = check(furniture)
    assert exit_code == 1 and "--fields" in details["fields"] and "body" in details["fields"]
    exit_code, details = check(furniture, "--fields", "body,tenant,titel")
    assert exit_code == 0 and "expander tune" in details["profile"]
    assert "tenant is keyword" in details["fields"] and "titel is not in the mappings" in details["fields"]
    assert check(furniture, "--fields", "tenant")[0] == 1


def test_unreachable_and_excluded_indices(check, furniture, relay):
    assert "--indices" in check(furniture, "--fields", "body", "--indices", "other*")[1]["index"]
    assert "no such index" in check("expander-test-missing")[1]["index"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert list(check(furniture, url=f"http://127.0.0.1:{closed.getsockname()[1]}")[1]) == ["connection"]
    relay.override_handler = lambda request: build_response(build_failure(403, "security_exception"), 403)
    exit_code, details = check(furniture, url=relay.url)
    assert exit_code == 1 and "view_index_metadata" in details["privileges"]


def test_a_synonym_analyzer_and_a_language_that_the_lexicon_lacks(check, make_index):
    analysis = {
        "filter": {"synonyms": {"type": "synonym_graph", "synonyms": ["tv, television"]}},
        "analyzer": {
            name: {"tokenizer": "standard", "filter": ["synonyms"]} for name in ("searching", "unused")
        },
    }
    fields = {
        "body": {"type": "text", "analyzer": "standard", "search_analyzer": "searching"},
        "titel": {"type": "text", "analyzer": "german"},
    }
    exit_code, details = check(make_index([], fields, {"analysis": analysis}), "--fields", "*")
    assert exit_code == 0 and "searching" in details["analyzers"] and "unused" not in details["analyzers"]
    assert "--language de" in details["fields"]


def test_a_profile_enables_fields_and_becomes_outdated(
    check, engine, make_index, home, tmp_path, monkeypatch
):
    documents = [{"body": "a green sofa by the window"}] * 10
    index = make_index(documents, {"body": {"type": "text"}})
    shutil.copyfile(get_lexicon_path(home), get_lexicon_path(tmp_path))
    tune_index(engine, index, home=tmp_path, fields=["body"])
    assert check(index, home=tmp_path) == (0, {})
    engine.bulk(index, enumerate(documents * 3))
    assert "now 30" in check(index, home=tmp_path)[1]["profile"]
    monkeypatch.setattr("expander.service.diagnosis.MAX_PROFILE_AGE_DAYS", -1)
    assert "old" in check(index, home=tmp_path)[1]["profile"]


def test_a_filtered_alias_gets_no_advice_to_tune(check, engine, make_index):
    index = make_index([{"body": "a green sofa", "tenant": "a"}])
    engine.request("PUT", f"/{index}/_alias/{index}-a", {"filter": {"term": {"tenant": "a"}}})
    exit_code, details = check(f"{index}-a")
    assert exit_code == 1 and "--fields" in details["fields"] and "expander tune" not in details["fields"]


def test_a_profile_without_vectors_gets_advice_to_tune_again(check, engine, furniture, tiny_home, tmp_path):
    shutil.copyfile(get_lexicon_path(tiny_home), get_lexicon_path(tmp_path))
    make_profile(tmp_path, ["green sofa"] * 4, furniture, created=datetime.now(UTC).isoformat())
    assert check(furniture, "--model", "none", home=tmp_path) == (0, {})
    exit_code, details = check(furniture, home=tmp_path)
    assert exit_code == 0 and f"`expander tune {furniture}` again" in details["encoder"]


def test_each_field_is_expanded_in_its_own_language(check, engine, engine_url, make_index, home, tmp_path):
    texts = ["a green sofa by the window", "a soft couch by the window", "an oak table for the kitchen"] * 10
    documents = [{"title": text} for text in texts] + [{"title_de": "ein grünes Sofa für das Wohnzimmer"}] * 2
    index = make_index(
        documents, {"title": {"type": "text"}, "title_de": {"type": "text", "analyzer": "german"}}
    )
    shutil.copyfile(get_lexicon_path(home), get_lexicon_path(tmp_path))
    tune_index(engine, index, home=tmp_path, fields=["title", "title_de"], model="none")
    exit_code, details = check(index, "--model", "none", home=tmp_path)
    assert exit_code == 0 and details["fields"].startswith("title_de is not expanded")
    with run_service(home=tmp_path, upstream=engine_url, model="none") as url:
        response = send_request(url, "GET", f"/{index}/_search?q=title:sofa&size=30")
    assert "1" in response.ids
