import asyncio
import copy
import subprocess
import sys

import pytest
from elasticsearch import BadRequestError, Elasticsearch, NotFoundError
from elasticsearch.dsl import Q
from opensearchpy import AsyncOpenSearch, OpenSearch

import expander as package
from expander import Expander
from expander.errors import InputError
from tests.support.lexicons import build_tiny_lexicon
from tests.support.upstreams import create_relay_handler, get_hit_ids, run_upstream

DOCUMENTS = {
    "ball": {"title": "leather baseball", "shop": "a", "price": 3},
    "game": {"title": "baseball season opener tickets", "shop": "a", "price": 2},
    "soft": {"title": "softball", "shop": "b", "price": 1},
    "sofa": {"title": "two couches", "shop": "b", "price": 9},
}
MAPPINGS = {"title": {"type": "text"}, "shop": {"type": "keyword"}, "price": {"type": "integer"}}
BASEBALL = {"match": {"title": "baseball"}}


@pytest.fixture
def index(make_index):
    return make_index(DOCUMENTS, MAPPINGS)


@pytest.fixture
def client(engine_url):
    with Elasticsearch(engine_url) as client:
        yield client


def test_the_public_names():
    assert package.__all__ == ["Expander", "ExpanderError", "Expansion"]
    assert issubclass(InputError, package.ExpanderError)


def test_expanding_imports_nothing_heavy(home):
    script = (
        f"import sys, expander; expander.Expander.load({str(home)!r}).expand('sofas');"
        "print(*sorted({'nltk', 'scipy', 'fastapi', 'elasticsearch'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_rewrite_returns_a_new_body_and_reads_its_options(expander, engine, index):
    body = {"query": BASEBALL, "ext": {"expander": {"mode": "precise"}}}
    original = copy.deepcopy(body)
    assert get_hit_ids(engine.search(index, expander.rewrite(body))) == ["ball", "game"]
    assert get_hit_ids(engine.search(index, expander.rewrite(body, mode="balanced"))) == [
        "ball",
        "game",
        "soft",
    ]
    assert body == original


def test_rewrite_asks_for_fields_when_there_are_several_texts(expander):
    tenant = {"match": {"tenant": "almond"}}
    body = {"query": {"bool": {"must": [BASEBALL, tenant]}}}
    with pytest.raises(InputError, match="fields"):
        expander.rewrite(body)
    rewritten = str(expander.rewrite(body, fields=["title"]))
    assert "baseballs" in rewritten and "almonds" not in rewritten


def test_search_with_the_official_client(expander, client, index):
    assert get_hit_ids(expander.search(client, index=index, query=BASEBALL)) == ["ball", "game", "soft"]
    assert get_hit_ids(expander.search(client, index=index, query=Q("match", title="sofas"))) == ["sofa"]
    assert get_hit_ids(expander.search(client, index=[index], body={"query": BASEBALL}, from_=2)) == ["soft"]
    assert get_hit_ids(expander.search(client, index=index, q="sofa", df="title")) == ["sofa"]
    assert get_hit_ids(expander.search(client, index=index, query=BASEBALL, sort="price:asc")) == [
        "game",
        "ball",
    ]


def test_search_returns_an_explanation(expander, client, index):
    explained = expander.search(client, index=index, query=BASEBALL, explain=True)["ext"]["expander"]
    assert "softball" in {a["text"] for a in explained["expansions"][0]["words"][0]["additions"]}
    assert "02799071-n" in explained["senses"]["baseball"][0]["ids"]
    assert explained["body"] == expander.rewrite({"query": BASEBALL})


def test_a_scroll_is_expanded_only_on_request(expander, client, index):
    scroll = {"index": index, "query": BASEBALL, "scroll": "5s"}
    assert "soft" not in get_hit_ids(expander.search(client, **scroll))
    assert "soft" in get_hit_ids(expander.search(client, **scroll, ext={"expander": {"scroll": True}}))
    response = expander.search(client, index=index, query=BASEBALL, scroll=True, params={"scroll": "5s"})
    assert "soft" in get_hit_ids(response) and response["_scroll_id"]


def test_the_engines_own_errors_propagate(expander, client, index):
    with pytest.raises(NotFoundError):
        expander.search(client, index=f"{index}-missing", query=BASEBALL)
    with pytest.raises(BadRequestError):
        expander.search(client, index=index, query=BASEBALL, size=-5)


def test_a_body_may_be_serialized(expander, engine_url, index):
    client = OpenSearch(engine_url)
    text = '{"query": {"match": {"title": "sofa"}}}'
    assert get_hit_ids(expander.search(client, index=index, body=text)) == ["sofa"]
    with pytest.raises(InputError, match="Pass a dict"):
        expander.search(client, index=index, body=text[:-1])


def test_a_url_is_not_a_client(expander):
    with pytest.raises(InputError, match="Elasticsearch"):
        expander.search("http://localhost:9200", index="shop", query=BASEBALL)


def test_a_bare_clause_or_an_unknown_part_of_speech_is_an_error(expander):
    with pytest.raises(InputError, match="Wrap it"):
        expander.rewrite(BASEBALL)
    with pytest.raises(InputError, match="n, v or a"):
        expander.classes("baseball", pos="noun")


@pytest.mark.parametrize("options", [{"feedback": True}, {"senses": {"baseball": "ball game or ball"}}])
def test_context_keeps_an_equivalent_above_a_related_word(expander, client, make_index, options):
    titles = ["baseball ball sale"] * 3 + ["softball ball sale", "baseballs ball sale", "lamp"]
    index = make_index([{"title": title} for title in titles], MAPPINGS)
    hits = expander.search(client, index=index, query=BASEBALL, **options)["hits"]["hits"]
    scores = {hit["_id"]: hit["_score"] for hit in hits}
    assert scores["0"] > scores["4"] > scores["3"]


def test_fields_may_be_a_querys_own_list_with_boosts(expander):
    fields = ["title^2", "body"]
    search = {"query": {"multi_match": {"query": "sofa", "fields": fields}}}
    assert expander.rewrite(search, fields=fields) == expander.rewrite(search, fields="title,body") != search


def test_model_selects_the_encoder(expander, home):
    assert expander.encoder and Expander.load(home, model="none").encoder is None


def test_senses_depend_on_the_context(expander):
    definitions = [
        expander.senses("java", context=query)[0].definition
        for query in ("java developer", "java beans roast")
    ]
    assert "programming" in definitions[0] and "coffee" in definitions[1]


def test_rejected_words_are_listed_only_on_request(expander):
    assert not any(word.rejected for word in expander.expand("phone case").words)
    words = expander.expand("phone case", include_rejected=True).words
    assert words[-1].rejected and all(candidate.reason for candidate in words[-1].rejected)


def test_several_rules_files_and_rule_sets(home, tmp_path):
    paths = [tmp_path / f"{word}.txt" for word in ("alpha", "beta", "gamma")]
    for path in paths:
        path.write_text(f"xqz, {path.stem}\n")
    expander = Expander.load(home, model="none", rules=paths[:2], rule_sets={"trial": paths[2]})
    assert {addition.text for addition in expander.expand("xqz").additions} == {"alpha", "beta"}
    assert {addition.text for addition in expander.expand("xqz", rule_set="trial").additions} == {"gamma"}
    with pytest.raises(InputError, match="Use one of: trial"):
        expander.expand("xqz", rule_set="typo")


def test_per_call_credentials_reach_every_request(expander, engine_url, index):
    async def search_async(url, **arguments):
        async with AsyncOpenSearch(url) as client:
            return await expander.search(client, **arguments)

    arguments = {
        "index": index,
        "query": BASEBALL,
        "feedback": True,
        "api_key": "a2V5",
        "headers": {"x-tenant": "a"},
    }
    with run_upstream(create_relay_handler(engine_url)) as relay, Elasticsearch(relay.url) as client:
        responses = [expander.search(client, **arguments), asyncio.run(search_async(relay.url, **arguments))]
    assert all("soft" in get_hit_ids(response) for response in responses)
    assert {(r.get_header("authorization"), r.get_header("x-tenant")) for r in relay.requests} == {
        ("ApiKey a2V5", "a")
    }


def test_the_query_s_language_is_detected(tmp_path):
    home = build_tiny_lexicon(tmp_path, [("dog", "hound")], translations={"es": [("perro", "dog")]})
    expander = Expander.load(home, model="none")
    for text, language in ("el perro", "es"), ("the hound", "en"):
        expansion = expander.expand(text, from_language="auto")
        assert expansion.language == language and "dog" in {addition.text for addition in expansion.additions}
