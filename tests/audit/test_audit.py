"""`expander audit` against a real engine, and its HTML page in a browser."""

import json
import threading
from collections import Counter

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from expander.cli.audit import app
from expander.engine import EngineError
from expander.errors import InputError
from tests.support.browser import get_page_width
from tests.support.lexicons import TinyWordnet
from tests.support.upstreams import create_relay_handler, run_upstream

MARKUP = "<img src=x onerror=alert(1)>"
TITLES = [
    "green sofa",
    *(f"couch {MARKUP} {number}" for number in range(12)),
    "wool carpet",
    "lamp",
    "garden chair",
]
LOG = f"query,count\nsofa,5\nrug,3\nlamp,10\nrocker,1\n{MARKUP} sofa,1\n"
TEMPLATE = {
    "query": {
        "bool": {
            "must": {"match": {"title": {"query": "{{query}}", "operator": "and"}}},
            "filter": {"term": {"in_stock": True}},
        }
    }
}


@pytest.fixture(scope="module")
def audit_home(tmp_path_factory):
    wordnet = TinyWordnet()
    wordnet.add_synset("sofa", "couch")
    wordnet.add_synset("rug", "carpet")
    wordnet.add_synset("rocker", parent=wordnet.add_synset("chair", parent=wordnet.add_branch()))
    return wordnet.compile(tmp_path_factory.mktemp("audit-home"))


@pytest.fixture(scope="module")
def index(make_index):
    documents = [{"title": title, "in_stock": True} for title in TITLES] + [
        {"title": "red carpet", "in_stock": False}
    ]
    return make_index(documents, {"title": {"type": "text"}, "in_stock": {"type": "boolean"}})


@pytest.fixture(scope="module")
def run_audit(audit_home, engine_url, index, tmp_path_factory):
    def run_command(*arguments, log=LOG, template=TEMPLATE, url=engine_url, index=index):
        directory = tmp_path_factory.mktemp("audit")
        (directory / "log.csv").write_text(log)
        command = [
            directory / "log.csv",
            "--url",
            url,
            "--index",
            index,
            "--home",
            audit_home,
            "--model",
            "none",
        ]
        if template:
            (directory / "template.json").write_text(json.dumps(template))
            command += ["--template", directory / "template.json"]
        stdout = CliRunner().invoke(app, [*map(str, [*command, *arguments])], catch_exceptions=False).stdout
        return json.loads(stdout) if "--json" in arguments else stdout

    return run_command


@pytest.fixture(scope="module")
def output_directory(run_audit, tmp_path_factory):
    directory = tmp_path_factory.mktemp("audit-output")
    (directory / "stdout.txt").write_text(run_audit("--out", directory, "--compare", "mode=literal"))
    return directory


@pytest.fixture(scope="module")
def report(output_directory):
    return json.loads((output_directory / "report.json").read_text())


def get_hit_counts(report):
    return {
        query["text"]: (query["plain_hit_count"], query["expanded_hit_count"]) for query in report["queries"]
    }


def test_hit_counts_follow_the_template(report):
    assert get_hit_counts(report) == {
        "sofa": (1, 13),
        "rug": (0, 1),
        "lamp": (1, 1),
        "rocker": (0, 0),
        f"{MARKUP} sofa": (0, 12),
    }


def test_measures_are_weighted_by_frequency(report):
    expected = {
        "search_count": 20,
        "plain_empty_share": 5 / 20,
        "expanded_empty_share": 1 / 20,
        "rescued_share": 4 / 20,
        "flooded_share": 5 / 20,
        "expanded_mean_hit_count": (5 * 13 + 3 + 10 + 12) / 20,
        "expanded_median_hit_count": 1,
        "mean_top_ten_change": (5 * 9 + 3 + 10) / 20,
    }
    assert {name: report["summary"][name] for name in expected} == pytest.approx(expected)


def test_flooded_query_is_first_with_the_word_behind_its_new_hits(report):
    query = report["queries"][0]
    (group,) = query["hit_groups"]
    assert (query["text"], query["frequency"], query["is_flooded"]) == ("sofa", 5, True)
    assert (group["typed"], group["added"], group["hit_count"]) == ("sofa", "couch", 12)
    assert [title.split()[0] for title in group["titles"]] == ["couch"] * 3


def test_suggested_rules_load_and_fix_their_queries(run_audit, output_directory):
    rules_path = output_directory / "suggested-rules.txt"
    lines = rules_path.read_text().splitlines()
    assert [line for line in lines if line and line[0] != "#"] == [
        "@block sofa => couch",
        "rocker => rocker, chair",
    ]
    assert "#   garden chair" in lines
    comparison = run_audit("--json", "--compare", f"rules={rules_path}")["comparison"]
    assert get_hit_counts(comparison)["sofa"] == (1, 1)
    assert get_hit_counts(comparison)["rocker"] == (0, 1)
    difference = comparison["differences"][0]
    assert (difference["text"], difference["removed_words"]) == ("sofa", ["couch"])


def test_terminal_output_has_the_tables(output_directory):
    lines = [line.split() for line in (output_directory / "stdout.txt").read_text().splitlines()]
    assert ["Empty", "results", "rescued", "20.0%", "0.0%"] in lines
    assert ["sofa", "5", "1", "13", "9", "flooded", "couch", "12"] in lines


def test_page_is_self_contained_and_shows_riskiest_queries_first(page, output_directory):
    requests = []
    page.on("request", requests.append)
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((output_directory / "report.html").as_uri())
    first_query = page.locator("#queries details").first
    expect(first_query.locator("summary strong")).to_have_text("sofa")
    first_query.locator("summary").click()
    expect(first_query.locator("li.entered").first).to_contain_text(f"couch {MARKUP}")
    expect(page.locator("circle")).to_have_count(5)
    expect(page.locator("circle.flooded")).to_be_visible()
    expect(page.locator("#differences tbody tr")).to_have_count(3)
    expect(page.locator("#rules")).to_contain_text("@block sofa => couch")
    expect(page.locator("img, script")).to_have_count(0)
    assert get_page_width(page) == 360
    assert len(requests) == 1


def test_only_reads_with_bounded_concurrency_and_runs_repeats_once(run_audit, engine_url):
    semaphore, overflows = threading.Semaphore(2), []

    def relay_and_count(request):
        if not semaphore.acquire(blocking=False):
            overflows.append(request)
        response = create_relay_handler(engine_url)(request)
        semaphore.release()
        return response

    with run_upstream(relay_and_count) as cluster:
        log = "".join(f"lamp n{number % 150}\n" for number in range(3_000))
        report = run_audit("--json", "--concurrency", 2, log=log, url=cluster.url, template=None)
    assert Counter(query["frequency"] for query in report["queries"]) == {20: 150}
    assert not overflows
    assert all(r.method == "GET" or r.path.endswith(("/_search", "/_msearch")) for r in cluster.requests)
    assert sum(b'"lamp n7"' in request.body for request in cluster.requests) == 2


def test_failed_query_is_reported_and_excluded(run_audit):
    template = {"query": {"query_string": {"query": "{{query}}", "fields": ["title"]}}}
    report = run_audit("--json", log="lamp\nsofa (\n", template=template)
    assert (report["summary"]["error_count"], report["summary"]["plain_mean_hit_count"]) == (1, 1)
    assert "“sofa (”" in " ".join(report["notes"])


def test_new_hits_in_nested_fields_are_attributed(run_audit, make_index):
    mappings = {"offers": {"type": "nested", "properties": {"name": {"type": "text"}}}}
    index = make_index([{"offers": [{"name": "blue couch"}]}], mappings)
    template = {"query": {"nested": {"path": "offers", "query": {"match": {"offers.name": "{{query}}"}}}}}
    (query,) = run_audit("--json", "--fields", "offers.name", log="sofa\n", template=template, index=index)[
        "queries"
    ]
    assert query["hit_groups"][0]["titles"] == ["blue couch"]


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (["--compare", "colour=red"], {}, "mode=precise"),
        (["--compare", "mode=wide"], {}, "Unknown mode"),
        (["--fields", "in_stock"], {}, "no text field"),
        ([], {"index": "expander-test-missing"}, "expander-test-missing"),
        ([], {"template": {"query": {"mach": {"title": "{{query}}"}}}}, "mach"),
    ],
)
def test_bad_input_is_rejected_with_its_cause(run_audit, arguments, keywords, message):
    with pytest.raises((InputError, EngineError), match=message):
        run_audit(*arguments, **keywords)
