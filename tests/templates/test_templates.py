import json
import uuid

import pytest

from expander.cli import main
from expander.dsl import Fields
from expander.dsl.analyzers import LANGUAGE_ANALYZERS
from expander.engine import EngineError
from expander.engine.templates import build_synonyms_template
from tests.support.searches import build_match, get_scores


@pytest.fixture
def prefix(engine):
    prefix = f"expander-test-{uuid.uuid4().hex[:8]}"
    yield prefix
    engine.delete_index(f"{prefix}-1")
    for kind in ("index_template", "component_template"):
        for template in engine.request("GET", f"/_{kind}")[f"{kind}s"]:
            if template["name"].startswith(prefix):
                engine.request("DELETE", f"/_{kind}/{template['name']}")


@pytest.fixture
def install(engine_url, prefix, capsys):
    def run_install(*flags):
        with pytest.raises(SystemExit) as exit:
            main(
                ["templates", "install", "--url", engine_url, "--prefix", prefix, "--json", *map(str, flags)]
            )
        out, err = capsys.readouterr()
        return err if exit.value.code else json.loads(out)

    return run_install


def test_strings_become_text_in_their_language(engine, install, prefix):
    assert set(install("--pattern", f"{prefix}-*", "--language", "de").values()) == {"created"}
    endings = {code: {"id": "ind", "no": "nb"}.get(code, code) for code in LANGUAGE_ANALYZERS}
    doc = {"title": "Häuser", "user_id": "7a", **{f"text_{ending}": "sofas" for ending in endings.values()}}
    engine.bulk(f"{prefix}-1", [(1, doc)])
    languages = Fields(None, engine.get_mappings(f"{prefix}-1")).list_expandable_fields()
    assert languages == {"title": "de", "user_id": "de"} | {f"text_{e}": code for code, e in endings.items()}
    for query in (
        build_match("Haus", "title"),
        build_match("sofa", "text_en"),
        {"term": {"user_id.keyword": "7a"}},
    ):
        assert list(get_scores(engine.search(f"{prefix}-1", {"query": query}))) == [1]


def test_tagged_documents_can_be_faceted(engine, install, prefix, home, tmp_path, capsys):
    install("--pattern", f"{prefix}-*")
    docs = tmp_path / "docs.jsonl"
    docs.write_text('{"text": "He threw a baseball."}\n{"text": "She caught the baseball with a glove."}\n')
    with pytest.raises(SystemExit):
        main(["tag", str(docs), "--home", str(home), "--fields", "text"])
    tagged = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    engine.bulk(f"{prefix}-1", enumerate(tagged))
    names = ("lemmas", "classes", "senses", "categories")
    aggs = {name: {"terms": {"field": f"expander.{name}", "size": 100}} for name in names}
    aggregations = engine.search(f"{prefix}-1", {"size": 0, "aggs": aggs})["aggregations"]
    for name in names:
        values = [value for doc in tagged for value in doc["expander"][name]]
        assert {b["key"]: b["doc_count"] for b in aggregations[name]["buckets"]} == {
            v: values.count(v) for v in values
        }
    assert aggregations["classes"]["buckets"][0]["doc_count"] == 2


def test_exported_rules_load_strictly_and_find_synonyms(engine, install, prefix, home, tmp_path, capsys):
    rules = tmp_path / "synonyms.txt"
    with pytest.raises(SystemExit):
        main(["export", "synonyms", "--home", str(home), "--output", str(rules)])
    assert len(rules.read_text().splitlines()) > 5000
    assert "No profile" in capsys.readouterr().err
    install("--pattern", f"{prefix}-*", "--synonyms", rules)
    texts = ["red automobile", "the red car", "banana", "hot dog"]
    engine.bulk(f"{prefix}-1", [(number, {"body": text}) for number, text in enumerate(texts)])

    def get_hit_ids(query):
        return set(get_scores(engine.search(f"{prefix}-1", {"query": query})))

    assert (
        get_hit_ids(build_match("car")) == get_hit_ids(build_match("the red cars", operator="and")) == {0, 1}
    )
    assert get_hit_ids({"match_phrase": {"body": "red car"}}) == {1}
    assert get_hit_ids(build_match("hot dog", operator="and")) == {3}

    analyzer = {"tokenizer": "standard", "filter": ["lowercase", "stop", "porter_stem", "rules", "shingle"]}
    synonyms = {"type": "synonym_graph", "lenient": False, "synonyms": rules.read_text().splitlines()}
    engine.delete_index(f"{prefix}-1")
    engine.create_index(
        f"{prefix}-1", {}, {"analysis": {"analyzer": {"a": analyzer}, "filter": {"rules": synonyms}}}
    )


def test_installing_again_updates(install, prefix):
    install("--pattern", f"{prefix}-*")
    assert set(install("--pattern", f"{prefix}-*").values()) == {"updated"}


def test_foreign_template_is_never_overwritten(engine, install, prefix):
    foreign_template = {"template": {"mappings": {"properties": {"mine": {"type": "long"}}}}}
    engine.request("PUT", f"/_component_template/{prefix}-text-en", foreign_template)
    assert "not Expander's" in install()
    (remaining,) = engine.request("GET", f"/_component_template/{prefix}*")["component_templates"]
    assert remaining["component_template"] == foreign_template


@pytest.mark.parametrize("kind", ["index_template", "template"])
def test_foreign_template_is_never_shadowed(engine, install, prefix, kind):
    engine.request("PUT", f"/_{kind}/{prefix}-theirs", {"index_patterns": [f"{prefix}-1*"]})
    try:
        assert f"{prefix}-theirs" in install("--pattern", f"{prefix}-*")
    finally:
        engine.request("DELETE", f"/_{kind}/{prefix}-theirs")
    with pytest.raises(EngineError):
        engine.request("GET", f"/_component_template/{prefix}-tags")


def test_bad_input_gets_a_message(install, tmp_path):
    assert "no analyzer for 'xx'" in install("--language", "xx")
    assert "Cannot read" in install("--synonyms", tmp_path / "missing.txt")
    (tmp_path / "bad.txt").write_text("a => b => c")
    assert "Use rules from" in install("--synonyms", tmp_path / "bad.txt")
    assert "only one of" in install("--synonyms-set", "a", "--synonyms-path", "b")


def test_a_synonyms_path_that_the_nodes_lack_gets_its_remedy(install):
    assert "must exist on every node" in install("--synonyms-path", "analysis/no-such-file.txt")


def test_a_synonyms_set_can_be_updated():
    filters = build_synonyms_template(synonyms_set="shop")["template"]["settings"]["analysis"]["filter"]
    expected = {"type": "synonym_graph", "synonyms_set": "shop", "lenient": False, "updateable": True}
    assert filters["expander_synonyms"] == expected


def test_missing_synonyms_set_installs_nothing(engine, install, prefix):
    assert "no synonyms set 'typo'" in install("--pattern", f"{prefix}-*", "--synonyms-set", "typo")
    with pytest.raises(EngineError):
        engine.request("GET", f"/_component_template/{prefix}-tags")
