import json

import pytest

from expander.bench import QueryTemplate, read_collection
from expander.errors import InputError

QRELS = "51 0 FT-1 1\n51 0 FT-2 0\n\n302\tQ0\tFT-3  2\n"


def write_file(directory, name, text):
    path = directory / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def get_judgments_by_text(collection):
    return {query.text: collection.judgments[query.id] for query in collection.queries}


@pytest.mark.parametrize(
    "topics",
    [
        "<top>\n<num> Number: 051\n<title> Topic: red\n sofa\n\n<desc> Description:\nSeats.\n</top>\n"
        "<TOP><NUM>302</NUM><TITLE>nuts &amp; bolts</TITLE></TOP>",
        '<topics>\n<topic number="51">\n<query>red sofa</query>\n</topic>\n'
        '<topic number="302"><query>nuts &amp; bolts</query></topic>\n</topics>',
        "51\tred sofa\n302\tnuts & bolts\n303\tnever judged\n",
        '"51";"red sofa"\r\n"302";"nuts & bolts"\r\n',
        "QID,Query\n51,red sofa\n302,nuts & bolts\n",
        '{"_id": 51, "text": "red sofa"}\n{"_id": "302", "text": "nuts & bolts"}\n',
    ],
)
def test_trec_qrels_with_each_kind_of_topics(tmp_path, topics):
    collection = read_collection(
        write_file(tmp_path, "qrels", QRELS), topics=write_file(tmp_path, "topics", topics)
    )
    assert get_judgments_by_text(collection) == {
        "red sofa": {"FT-1": 1, "FT-2": 0},
        "nuts & bolts": {"FT-3": 2},
    }


def test_trec_documents_in_a_directory(tmp_path):
    write_file(
        tmp_path,
        "docs/a",
        "<DOC>\n<DOCNO> FT-1 </DOCNO>\n<HEADLINE>Red</HEADLINE><TEXT>1 < 2</TEXT>\n</DOC>\n",
    )
    write_file(tmp_path, "docs/b", "<doc><docno>FT-2</docno>sofa</doc><doc><docno>FT-3</docno>nuts</doc>")
    topics = write_file(tmp_path, "topics", "51 red sofa")
    collection = read_collection(write_file(tmp_path, "qrels", QRELS), topics=topics, docs=tmp_path / "docs")
    assert dict(collection.documents()) == {
        "FT-1": {"text": "Red 1 < 2"},
        "FT-2": {"text": "sofa"},
        "FT-3": {"text": "nuts"},
    }
    assert collection.notes == ("1 judged queries have no text, and are skipped.",)


@pytest.mark.parametrize(
    "table",
    [
        "query,docid,rating\nsofa,41,3\nsofa,43,1.5\nunrated\n'-20% off,7,0\n",
        "Ratings\n\nQuery;Doc ID;Rating\nsofa;41.0;3\nSofa ;43.0;1,5\n-20% off;7.0;0\n",
        "Team Name,Case Name,Case ID,Query Text,Doc ID,Doc Position,Title,Rating,id\n"
        "t,c,1,sofa,41,1,x,3,a\nt,c,1,sofa,43,2,x,1.5,b\nt,c,1,sofa,44,3,x,,c\nt,c,1,-20% off,7,1,x,0,d\n",
        "query,docid,Ann,Bo\nsofa,41,3,\nsofa,43,1,2\n-20% off,7,0,0\n",
    ],
    ids=["basic", "from a spreadsheet", "detailed", "a book of two judges"],
)
def test_quepid_exports(tmp_path, table):
    collection = read_collection(write_file(tmp_path, "case.csv", table))
    assert get_judgments_by_text(collection) == {"sofa": {"41": 3, "43": 1.5}, "-20% off": {"7": 0}}


@pytest.mark.parametrize(
    ("qrels", "topics"),
    [
        ("1.0 0 40.0 1.0\n1.0 0 A-7 2.0\n", "1 sofa"),
        ("qid;docid;rel\n1,0;40,00;1\n1,0;A-7;2\n", "qid;query\n1,0;sofa\n"),
        ("query-id\tcorpus-id\tscore\n1\t40.0\t1\n1\tA-7\t2\n", '{"_id": 1.0, "text": "sofa"}'),
        ("query,docid,rating\nsofa,40.0,1\nsofa,A-7,2\n", None),
    ],
)
def test_integer_ids_saved_as_floats_are_read_as_integers(tmp_path, qrels, topics):
    topics_path = topics and write_file(tmp_path, "topics", topics)
    collection = read_collection(write_file(tmp_path, "qrels", qrels), topics=topics_path)
    assert get_judgments_by_text(collection) == {"sofa": {"40": 1, "A-7": 2}}


def test_a_beir_directory_with_translated_queries(tmp_path):
    write_file(tmp_path, "queries.jsonl", '{"_id": "q", "text": "dog"}\n{"_id": "r", "text": "cat"}')
    write_file(tmp_path, "queries.es.jsonl", '{"_id": "q", "text": "perro"}')
    write_file(tmp_path, "qrels/test.tsv", "query-id\tcorpus-id\tscore\nq\td 1\t2\n")
    collection = read_collection(tmp_path, language="es")
    assert [(query.text, query.original) for query in collection.queries] == [("perro", "dog")]
    assert collection.judgments == {"q": {"d 1": 2}}
    with pytest.raises(InputError, match=r"no queries\.de\.jsonl. It has .*queries\.es\.jsonl"):
        read_collection(tmp_path, language="de")


@pytest.mark.parametrize(
    ("judgments", "topics", "message"),
    [
        (QRELS, None, "--topics"),
        ("query-id,corpus-id,score\n1,2,3\n", None, "--topics"),
        ("query,docid,rating\nsofa,1,good\n", None, "line 2: the rating 'good'"),
        ("query,docid,rating\nsofa,4.00638E+12,1\n", None, "line 2: a spreadsheet has rounded the id"),
        ("title,price\nsofa,1\n", None, "needs the columns"),
        (QRELS + "51 0\n", "51 sofa", "line 5: expected"),
        (QRELS, "q51 sofa", "ids like 'q51', and judgments name '51'"),
        (QRELS, "51 sofa\n51 couch", "two different queries"),
        (QRELS, "<top><num>51<title>sofa</top><top><num>302", "truncated"),
    ],
)
def test_a_bad_collection_is_refused_with_its_cause(tmp_path, judgments, topics, message):
    with pytest.raises(InputError, match=message):
        read_collection(
            write_file(tmp_path, "judged", judgments), topics=topics and write_file(tmp_path, "t", topics)
        )


def test_template_escapes_the_query_text(tmp_path):
    clause = {"multi_match": {"query": "#$query##", "fields": ["title^2", "body"]}}
    body = {"query": {"bool": {"must": clause, "must_not": {"match": {"tag": "{{ query }}"}}}}}
    template = QueryTemplate.read(write_file(tmp_path, "search.json", json.dumps(body)))
    text = '80" \\1 {{query}} "}}, "size": 0'
    assert template.boosts == {"title": 2, "body": 1}
    assert template.fill(text)["query"]["bool"]["must"]["multi_match"]["query"] == text
    with pytest.raises(InputError, match="marks where"):
        QueryTemplate({"query": {"match_all": {}}})
