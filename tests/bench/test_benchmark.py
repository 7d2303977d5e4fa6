import json
import subprocess
import sys

import ir_measures
import pytest

from expander.bench import Collection, Query, Testbed, benchmark
from expander.bench.methods import MONOLINGUAL_METHODS
from expander.engine import Engine, EngineError
from expander.errors import InputError
from tests.support.lexicons import build_tiny_lexicon

DOCUMENTS = {
    "sofa": {"title": "Sofa", "text": "A sofa with velvet cushions"},
    "couch": {"title": "Couch", "text": "A leather couch"},
    "rug": {"title": "Rug", "text": "A woollen rug"},
    "cushions": {"title": "Cushions", "text": "Velvet, in green"},
    **{f"lamp {n}": {"title": "Lamp", "text": f"A brass lamp, model {n}"} for n in range(30)},
}
JUDGMENTS = {"1": {"sofa": 2, "couch": 1}, "2": {"rug": 1}, "3": {"rug": 1}}
QUERIES = [Query("1", "sofa"), Query("2", "rugs"), Query("3", "<script>zzz</script>")]
COLLECTION = Collection("shop", QUERIES, JUDGMENTS, DOCUMENTS.items)


class RecordingEngine(Engine):
    """Records the requests that change the cluster."""

    def __init__(self, url):
        super().__init__(url)
        self.changes = []

    def request(self, method, path, body=None, params=None):
        if (method in ("PUT", "DELETE") or path.endswith("_bulk")) and path != "/_search/scroll":
            self.changes.append((method, path))
        return super().request(method, path, body, params)

    def list_remaining_indices(self):
        return [path for method, path in self.changes if method == "PUT" and self.index_exists(path[1:])]


class RestrictedEngine(Engine):
    """Answers as Elasticsearch does to a key with only `read` and `view_index_metadata`."""

    def request(self, method, path, body=None, params=None):
        if path == "/" or path.endswith("/_analyze") or method == "PUT":
            raise EngineError(f"action for {path} is unauthorized", status=403, kind="security_exception")
        return super().request(method, path, body, params)


class ServerlessEngine(Engine):
    def request(self, method, path, body=None, params=None):
        if method == "PUT" and "number_of_shards" in body.get("settings", {}):
            message = "Settings [index.number_of_shards] are not available when running in serverless mode"
            raise EngineError(message, status=400, kind="illegal_argument_exception")
        return super().request(method, path, body, params)


def get_rankings(result):
    return {query_id: list(scores) for query_id, scores in result.run.items()}


@pytest.fixture
def recording_engine(engine_url):
    with RecordingEngine(engine_url) as engine:
        yield engine


@pytest.fixture(scope="module")
def small_home(tmp_path_factory):
    return build_tiny_lexicon(
        tmp_path_factory.mktemp("home"),
        synonyms=[("sofa", "couch")],
        translations={"es": [("alfombra", "rug")]},
    )


@pytest.fixture(scope="module")
def users_index(make_index):
    documents = [{"sku": key, "shown": key != "couch", **document} for key, document in DOCUMENTS.items()]
    return make_index(documents, {"title": {"type": "text"}, "text": {"type": "text", "analyzer": "english"}})


def test_every_default_method_runs_and_deletes_its_indices(recording_engine, small_home, tmp_path):
    before = sorted(small_home.rglob("*"))
    report = benchmark(recording_engine, [COLLECTION], home=small_home)
    (shop,) = report.collections
    assert [result.method for result in shop.results] == list(MONOLINGUAL_METHODS)
    assert not any(result.failed for result in shop.results)
    assert get_rankings(shop["plain"]) == {"1": ["sofa"], "2": ["rug"], "3": []}
    for method in ("synonym_graph", "export", "balanced", "balanced+profile", "balanced+profile+feedback"):
        assert set(shop[method].run["1"]) == {"sofa", "couch"}, method
    for method in ("rm3", "bo1"):
        assert list(shop[method].run["1"]) == ["sofa", "cushions"], method
    assert recording_engine.changes and not recording_engine.list_remaining_indices()
    assert sorted(small_home.rglob("*")) == before

    report.write(tmp_path)
    runs = tmp_path / "runs" / "shop"
    qrels = list(ir_measures.read_trec_qrels(str(runs / "judged.qrels")))
    run = list(ir_measures.read_trec_run(str(runs / "balanced.run")))
    assert (ir_measures.nDCG @ 10).calc_aggregate(qrels, run) == pytest.approx(shop["balanced"].ndcg)
    assert json.loads((tmp_path / "report.json").read_text()) == json.loads(json.dumps(report.to_dict()))


def test_the_page_shows_losses_with_the_query_as_text(engine, small_home, tmp_path):
    queries = [Query("1", "rug <script>alert(1)</script>")]
    collection = Collection("<i>shop", queries, {"1": {"rug": 1}}, DOCUMENTS.items)
    worse = {"lamps": lambda query: {"query": {"match": {"text": "lamp"}}}}
    report = benchmark(engine, [collection, collection], worse, home=small_home)
    report.write(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "rug &lt;script&gt;" in page and "<script" not in page and "<i>shop" not in page
    assert [(summary.method, summary.mean_change, summary.hurt) for summary in report.summary] == [
        ("lamps", -1, 2)
    ]
    assert len(list((tmp_path / "runs").iterdir())) == 2


def test_a_users_index_is_only_read_and_their_filter_holds(recording_engine, users_index, small_home):
    search = {"multi_match": {"query": "{{query}}", "fields": ["title^2", "text"]}}
    template = {"query": {"bool": {"must": search, "filter": {"term": {"shown": True}}}}}
    settings = {"index": users_index, "template": template, "id_field": "sku", "home": small_home}
    (shop,) = benchmark(recording_engine, [COLLECTION], **settings).collections
    assert recording_engine.changes == []
    assert {get_rankings(result)["1"][0] for result in shop.results} == {"sofa"}
    assert not any("couch" in result.run["1"] for result in shop.results)


def test_a_synonym_filter_runs_on_a_copy(recording_engine, users_index, small_home):
    settings = {"index": users_index, "fields": "title,text", "id_field": "sku", "home": small_home}
    (shop,) = benchmark(recording_engine, [COLLECTION], ["synonym_graph"], **settings).collections
    assert set(shop["synonym_graph"].run["1"]) == {"sofa", "couch"}
    assert not any(users_index in path for _, path in recording_engine.changes)
    assert not recording_engine.list_remaining_indices()


def test_ids_that_never_match_are_reported(engine, users_index, small_home):
    report = benchmark(engine, [COLLECTION], ["plain"], index=users_index, fields="text", home=small_home)
    assert "--id-field" in report.collections[0].notes[0]


def test_translated_queries_are_compared_with_native_ones(engine, small_home):
    collection = Collection(
        "shop", [Query("2", "alfombra", original="rug")], {"2": {"rug": 1}}, DOCUMENTS.items
    )
    (shop,) = benchmark(engine, [collection], from_language="es", home=small_home).collections
    assert [shop[method].ndcg for method in ("plain", "native", "balanced", "balanced+profile")] == [
        0,
        1,
        1,
        1,
    ]


def test_a_failure_removes_the_temporary_index(recording_engine, small_home):
    def generate_broken_documents():
        yield "1", {"text": "sofa"}
        raise InputError("line 2")

    with (
        pytest.raises(InputError),
        Testbed(
            recording_engine, Collection("c", QUERIES, JUDGMENTS, generate_broken_documents), home=small_home
        ),
    ):
        pass
    with pytest.raises(EngineError, match=r"Every plain search failed.*no_such_query"):
        benchmark(
            recording_engine,
            [COLLECTION],
            ["plain"],
            template={"query": {"no_such_query": {"a": "{{query}}"}}},
            home=small_home,
        )
    assert len(recording_engine.changes) > 2 and not recording_engine.list_remaining_indices()


def test_the_command_writes_json_alone(engine_url, small_home, tmp_path):
    (tmp_path / "case.csv").write_text("query,docid,rating\nsofa,b,3\n")
    (tmp_path / "docs.csv").write_text("ID,Name\na,A rug\nb,A couch\n")
    arguments = ["case.csv", "--docs", "docs.csv", "--methods", "balanced", "--json", "--out", "out"]
    command = [
        sys.executable,
        "-m",
        "expander",
        "bench",
        *arguments,
        "--url",
        engine_url,
        "--home",
        small_home,
    ]
    output = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert [result["ndcg"] for result in output["collections"][0]["results"]] == [0, 1]
    assert (tmp_path / "out" / "report.html").exists()


def test_a_read_only_key_is_enough_for_a_users_index(engine, engine_url, users_index, small_home):
    settings = {"index": users_index, "fields": "text", "id_field": "sku", "home": small_home}
    methods = ["rm3", "bo1", "hybrid_rrf", "balanced+profile+feedback"]
    with RestrictedEngine(engine_url) as restricted_engine:
        (shop,) = benchmark(restricted_engine, COLLECTION, methods, **settings).collections
    assert not any(result.failed for result in shop.results)
    assert list(shop["rm3"].run["1"]) == ["sofa", "cushions"]


def test_serverless_gets_no_shard_settings(engine_url, small_home):
    with ServerlessEngine(engine_url) as engine:
        (shop,) = benchmark(engine, COLLECTION, "plain", home=small_home).collections
    assert list(shop["plain"].run["1"]) == ["sofa"]


def test_hybrid_search_finds_documents_without_the_typed_word(engine, small_home):
    (shop,) = benchmark(engine, COLLECTION, "hybrid_rrf,hybrid_minmax", home=small_home).collections
    assert list(shop["hybrid_minmax"].run["1"])[:2] == ["sofa", "couch"]
    assert list(shop["hybrid_rrf"].run["1"].values())[:2] == pytest.approx([2 / 61, 1 / 62])
    with pytest.raises(InputError, match="needs an encoder"):
        benchmark(engine, COLLECTION, "hybrid_rrf", home=small_home, model="none")


def test_benchmark_takes_the_commands_settings(engine, users_index, small_home, tmp_path):
    (tmp_path / "shop" / "qrels").mkdir(parents=True)
    (tmp_path / "shop" / "queries.jsonl").write_text('{"_id": 1, "text": "sofa"}\n{"_id": 2, "text": "rug"}')
    (tmp_path / "shop" / "qrels" / "dev.tsv").write_text("1 0 couch 1\n2 0 rug 1\n")
    (tmp_path / "dense.run").write_text("1 Q0 couch 1 0.5 dense\n1 Q0 rug 2 0.75 dense\n")
    (tmp_path / "search.json").write_text('{"query": {"match": {"text": "{{query}}"}}}')
    report = benchmark(
        engine,
        [tmp_path / "shop"],
        ["rm3"],
        index=users_index,
        id_field="sku",
        template=tmp_path / "search.json",
        split="dev",
        queries=1,
        measures=["RR", "P@5"],
        baseline="dense",
        runs=[tmp_path / "dense.run"],
        rm3_query_weight=1,
        out=tmp_path / "out",
        home=small_home,
    )
    dense, plain, rm3 = report.collections[0].results
    assert (dense.method, dense.measures, dense.median_ms) == ("dense", {"RR": 0.5, "P@5": 0.2}, None)
    assert (plain.change, plain.hurt) == (-1, 1)
    (hit,) = engine.search(users_index, {"query": {"match": {"text": "sofa"}}})["hits"]["hits"]
    assert (tmp_path / "out/runs/shop/plain.run").read_text() == f"1 Q0 sofa 1 {hit['_score']} plain\n"
    assert rm3.run["1"]["sofa"] == hit["_score"]


def test_a_run_keeps_the_order_of_a_field_sort(engine, users_index, small_home):
    template = {"query": {"match": {"text": "{{query}} couch"}}, "sort": ["sku.keyword"]}
    settings = {"index": users_index, "template": template, "id_field": "sku", "home": small_home}
    (shop,) = benchmark(engine, COLLECTION, "plain", **settings).collections
    assert shop["plain"].run["1"] == {"couch": 2, "sofa": 1}


@pytest.mark.parametrize("result", [None, "sofa", ["sofa"], {"hits": {"hits": []}}])
def test_a_method_that_returns_the_wrong_type_is_named(engine, users_index, small_home, result):
    with pytest.raises(InputError, match=r"'mine' returned .* Return a search body"):
        benchmark(
            engine, COLLECTION, {"mine": lambda _: result}, index=users_index, fields="text", home=small_home
        )


def test_plain_ranking_of_a_public_collection_is_as_known(engine, shared_data, small_home):
    report = benchmark(engine, [shared_data / "retrieval" / "med"], ["rm3", "bo1"], home=small_home)
    plain, rm3, bo1 = report.collections[0].results
    assert plain.ndcg == pytest.approx(0.69, abs=0.005)
    assert min(rm3.map, bo1.map) > 1.05 * plain.map
