"""Rules end to end, through the library and the proxy, on the real engine."""

import unicodedata

import httpx
import pytest
from opensearchpy import OpenSearch

from expander.search import pipeline
from tests.support.serving import run_service

RULES = """
zork =>
  SYNONYM: blorb
  UP(100): apple
  DOWN(50): sleeve
  FILTER: * {"range": {"price": {"lt": 100}}}
  FILTER: -broken
  DECORATE(redirect): /zorks
cheap =>
  DELETE
baseball =>
  UP(1000): yellow
"""
TITLES = ["zork sleeve", "dell zork tower", "apple blorb", "gold zork", "broken zork", "apple pie"]
TITLES += ["old baseball", "yellow softball"]


@pytest.fixture(scope="module")
def index(make_index):
    documents = [{"title": title, "price": 500 if "gold" in title else 5} for title in TITLES]
    return make_index(documents, {"title": {"type": "text", "analyzer": "english"}})


@pytest.fixture(scope="module")
def client(engine_url):
    with OpenSearch(engine_url) as client:
        yield client


def build_body(text, **parameters):
    return {"query": {"match": {"title": {"query": text, "operator": "and"}}}, **parameters}


def get_titles(response):
    return [hit["_source"]["title"] for hit in response["hits"]["hits"]]


def test_every_instruction_applies_through_the_library(load_rules, client, index):
    body = build_body("cheap zork", highlight={"fields": {"title": {}}})
    response = load_rules(RULES).search(client, index=index, body=body)
    assert get_titles(response) == ["apple blorb", "dell zork tower", "zork sleeve"]
    assert response["hits"]["hits"][0]["highlight"]["title"] == ["apple <em>blorb</em>"]
    assert response["ext"]["expander"]["decorations"] == [{"key": "redirect", "value": "/zorks"}]


def test_every_instruction_applies_through_the_proxy(home, tmp_path, engine_url, index):
    (tmp_path / "rules.txt").write_text(RULES)
    settings = {"rules": (tmp_path / "rules.txt",), "fields": "title", "model": "none"}
    with run_service(upstream=engine_url, home=home, **settings) as url:
        response = httpx.post(f"{url}/{index}/_search", json=build_body("cheap zork"), timeout=60).json()
        count = httpx.post(f"{url}/{index}/_count", json=build_body("cheap zork"), timeout=60).json()["count"]
        from_url = httpx.get(f"{url}/{index}/_search?q=zork&df=title", timeout=60).json()
    assert get_titles(response) == get_titles(from_url) == ["apple blorb", "dell zork tower", "zork sleeve"]
    assert count == 3


def test_a_filter_holds_when_the_engine_rejects_a_boost(load_rules, client, index):
    expander = load_rules(RULES + 'zork =>\n  UP: * {"no_such_query": {}}')
    response = expander.search(client, index=index, body=build_body("zork"))
    assert sorted(get_titles(response)) == ["dell zork tower", "zork sleeve"]


def test_a_filter_holds_when_rewriting_fails(load_rules, client, index, monkeypatch):
    monkeypatch.setattr(pipeline, "_compute_plan", None)
    response = load_rules(RULES).search(client, index=index, body=build_body("zork"))
    assert sorted(get_titles(response)) == ["dell zork tower", "zork sleeve"]


def test_a_boost_does_not_lift_a_sibling(load_rules, client, index):
    response = load_rules(RULES).search(client, index=index, body=build_body("baseball"))
    assert get_titles(response) == ["old baseball", "yellow softball"]


def test_instruction_terms_search_nested_fields(load_rules, client, make_index):
    documents = [{"parts": {"name": name}} for name in ("zork", "red zork")]
    index = make_index(documents, {"parts": {"type": "nested", "properties": {"name": {"type": "text"}}}})
    query = {"nested": {"path": "parts", "query": {"match": {"parts.name": "zork"}}, "inner_hits": {}}}
    response = load_rules("zork =>\nFILTER: red").search(client, index=index, body={"query": query})
    assert [hit["_id"] for hit in response["hits"]["hits"]] == ["1"]


@pytest.mark.parametrize(
    ("analyzer", "rule", "query", "titles"),
    [
        ("standard", "🍕 => 🍕, cheese, pizza", "🍕", ["pizza oven"]),
        ("english", "🍕 => 🍕, cheese, pizza", "🍕 oven", ["pizza oven"]),
        ("standard", "&, and", "salt & pepper", ["salt and pepper", "salt & pepper"]),
        ("english", "m^2, square metre", "20 m^2 rug", ["20 square metre rug", "20 m^2 rug"]),
        ("cjk", "电脑, 计算机", "二手电脑", ["二手电脑", "二手计算机"]),
        ("cjk", "电脑, 计算机", "二手计算机", ["二手电脑", "二手计算机"]),
        ("standard", "电脑, 计算机", "二手电脑", ["二手电脑", "二手计算机"]),
        ("german", "Rechner, Computer", "neue Rechnern", ["neuer Computer", "neuer Rechner"]),
        ("german", "Stuhl, Sessel", "Stühle", ["Sessel", "Stuhl"]),
        ("french", "vélo, bicyclette", unicodedata.normalize("NFD", "vélo"), ["bicyclette"]),
        ("french", "ordinateur, pc", "l'ordinateur", ["pc", "ordinateur"]),
        ("russian", "ноутбук, лэптоп", "ноутбуки", ["лэптоп", "ноутбук"]),
    ],
)
def test_synonyms_find_documents_in_any_script(load_rules, client, make_index, analyzer, rule, query, titles):
    mappings = {"title": {"type": "text", "analyzer": analyzer}}
    index = make_index([{"title": title} for title in (*titles, "unrelated")], mappings)
    expander = load_rules(rule)
    for body in (build_body(query), {"query": {"match": {"title": query}}}):
        assert sorted(get_titles(expander.search(client, index=index, body=body))) == sorted(titles)
