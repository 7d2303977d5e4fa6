import socket
import uuid
from concurrent.futures import Future

import pytest

from expander.engine import Engine, EngineError

ENGLISH = {"text": {"type": "text", "analyzer": "english"}}


def test_loaded_documents_are_searchable_immediately(engine, make_index):
    index = make_index({"a/b": {"text": "red sofas"}, 'q"': {"text": "blue chairs"}})
    response, failure = engine.msearch(
        index, [{"query": {"match": {"text": "chairs"}}}, {"sort": ["no_such_field"]}]
    )
    assert [hit["_id"] for hit in response["hits"]["hits"]] == ['q"']
    assert "error" in failure
    assert list(engine.get_mappings(index)) == [index]


def test_each_text_gets_its_own_terms(engine, make_index):
    texts = ["Running dogs", "", "the", "𝒳𝒳𝒳𝒳𝒳𝒳 sofas  ", "a", "fire-pit", "x"]
    index = make_index([], ENGLISH)
    assert engine.analyze(index, "text", texts) == [engine.analyze(index, "text", [t])[0] for t in texts]
    assert engine.analyze(index, "text", texts)[:3] == [["run", "dog"], [], []]


def test_analysis_is_not_bound_by_the_engines_token_limit(engine, make_index):
    index = make_index([], ENGLISH, {"analyze.max_token_count": 100})
    terms = engine.analyze(index, "text", ["cats"] * 300 + ["dogs run " * 200])
    assert terms == [["cat"]] * 300 + [["dog", "run"] * 200]


def test_error_names_its_root_cause(engine, make_index):
    with pytest.raises(EngineError, match="no such index") as rejection:
        engine.search("expander-test-missing", {})
    assert (rejection.value.status, rejection.value.kind) == (404, "index_not_found_exception")
    with pytest.raises(EngineError, match=r"document '1'.*price"):
        make_index([{"price": 1}, {"price": "dear"}], {"price": {"type": "long"}})


@pytest.mark.parametrize("pattern", ["expander-test-none*", "expander-test-a,expander-test-b"])
def test_a_pattern_is_never_deleted(engine, pattern):
    with pytest.raises(EngineError, match="Name one index"):
        engine.delete_index(pattern)


def test_messages_never_show_a_password():
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused_socket.getsockname()[1]}"
        for url in (f"http://me:secret@{address}", f"ftp://me:secret@{address}", f"me:secret@{address}"):
            with pytest.raises(EngineError, match=address) as failure:
                Engine(url).describe_version()
            assert "secret" not in str(failure.value)


def test_ctrl_c_deletes_only_the_index_being_created(engine, make_index, monkeypatch):
    def raise_interrupt(future):
        raise KeyboardInterrupt

    new, old = f"expander-test-{uuid.uuid4().hex[:12]}", make_index([{"text": "mine"}])
    monkeypatch.setattr(Future, "result", raise_interrupt)
    for index in (new, old):
        with pytest.raises(KeyboardInterrupt):
            engine.create_index(index)
    assert engine.index_exists(old) and not engine.index_exists(new)


def test_error_names_its_innermost_cause(engine, make_index):
    body = {"query": {"bool": {"filter": [{"trem": {"text": "a"}}]}}}
    with pytest.raises(EngineError, match=r"unknown (query|field) \[trem\]"):
        engine.request("POST", f"/{make_index([{'text': 'a'}])}/_count", body)
