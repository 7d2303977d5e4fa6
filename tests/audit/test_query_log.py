"""Reading query logs in the formats that people save."""

import gzip
import json

import pytest

from expander.audit import read_query_log
from expander.errors import InputError

EXPECTED = {"red sofa": 2, "rug, round": 1}


def encode_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


UBI_LOG = encode_json_lines(
    {"index": {"_index": "ubi_queries", "_id": "1"}},
    {"query_id": "a", "user_query": "red sofa", "query": '{"match_all": {}}'},
    {"index": {"_index": "ubi_events", "_id": "2"}},
    {"query_id": "a", "user_query": "red sofa", "action_name": "click"},
    {"_source": {"query_id": "b", "user_query": "red sofa"}},
    {"query_id": "c", "user_query": None},
    {"query_id": "d", "user_query": "rug, round"},
)


def read_log(tmp_path, name, content, **columns):
    path = tmp_path / name
    path.write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
    return read_query_log(path, **columns)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("list.txt", "red sofa\n\nrug, round\r\n  red   sofa "),
        ("header.txt", "Query\nred sofa\nrug, round\nred sofa\n"),
        ("column.csv", 'red sofa\n"rug, round"\nred sofa\n'),
        ("uniq.txt", "      2 red sofa\n      1 rug, round\n"),
        ("counts.csv", 'query,count\nred sofa,2\n"rug, round",1\nlamp,0\n'),
        (
            "excel.csv",
            "\ufeffSearch report;\r\n;\r\nSearch Term;Searches\r\nred sofa;2\r\nrug, round;1\r\nTotal;3\r\n",
        ),
        ("headerless.csv", 'red sofa,2\n"rug, round",1\n'),
        ("headerless.tsv", "2\tred sofa\n1\trug, round\n"),
        ("titled.tsv", "Top searches\n\nred sofa\t2\nrug, round\t1\nTotal\t3\n"),
        ("numbered.tsv", "1\tred sofa\n2\trug, round\n3\tred sofa\n"),
        ("rows.tsv", "query_id\tquery\tclass\n7\tred sofa\ta\n8\trug, round\tb\n9\tred sofa\ta\n"),
        ("counts.jsonl", encode_json_lines({"q": "red sofa", "count": 2}, {"q": "rug, round"})),
        ("ubi.ndjson.gz", UBI_LOG),
    ],
    ids=lambda value: value[:14],
)
def test_each_format_gives_the_same_frequencies(tmp_path, name, content):
    assert read_log(tmp_path, name, content) == EXPECTED


@pytest.mark.parametrize("lines", [["search", "iphone 12"], ["3 seater sofa", "4 tv"], ['"red sofa"', "{x}"]])
def test_plain_list_keeps_lines_that_resemble_other_formats(tmp_path, lines):
    assert list(read_log(tmp_path, "log.txt", "\n".join(lines))) == lines


@pytest.mark.parametrize("count", ["1234", "1,234", "1.234", "1 234", "1'234", "1234.0", "1.234,00"])
def test_count_may_have_thousands_separators(tmp_path, count):
    assert read_log(tmp_path, "log.csv", f"query;count\nsofa;{count}\nrug;1\n")["sofa"] == 1234


def test_columns_can_be_named(tmp_path):
    content = "Suchbegriff;Anzahl\nred sofa;2\nrug, round;1\n"
    with pytest.raises(InputError, match="--query-column: Suchbegriff, Anzahl"):
        read_log(tmp_path, "log.csv", content)
    assert (
        read_log(tmp_path, "log.csv", content, query_column="suchbegriff", count_column="Anzahl") == EXPECTED
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.txt", "\n\n", "no queries"),
        ("log.csv", "query,count\nsofa,2\nrug,many\n", "line 3: the count 'many'"),
        ("log.csv", "query,count\nsofa,2.5\n", "not a whole number"),
        ("log.jsonl", '{"user_query": "a", "action_name": "click"}', "ubi_queries"),
        ("log.jsonl", '{"query": {"match": {}}}', "not a string"),
        ("log.jsonl", '{"words": "sofa"}', "--query-column: words"),
    ],
)
def test_unusable_log_is_rejected_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_log(tmp_path, name, content)


def test_public_ubi_log_counts_queries_and_not_events(shared_data):
    assert read_query_log(shared_data / "queries" / "ubi-esci.ndjson.gz").total() == 467
