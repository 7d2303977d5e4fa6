import json
import random
import subprocess
import sys
from itertools import count, islice

import pytest

from expander.errors import InputError
from expander.lexicon.first_use import open_lexicon
from expander.tagging import Tagger, records
from expander.tagging.records import tag_documents, tag_file
from expander.tuner import tune_documents
from tests.tuner.test_priors import BIRD, MARSH


@pytest.fixture(scope="module")
def tagger(home):
    return Tagger(open_lexicon(home))


def run_tag_command(home, *arguments, stdin=""):
    arguments = [sys.executable, "-m", "expander", "tag", "--home", str(home), "--model", "none", *arguments]
    return subprocess.run(arguments, input=stdin, capture_output=True, encoding="utf-8", check=False)


def test_plain_text_gives_a_record_for_each_line(tagger, tmp_path):
    path = tmp_path / "notes.txt"
    path.write_bytes(b"\xef\xbb\xbf{not JSON} a sofa\r\n\r\n  the violin, the violin")
    first, second = tag_file(tagger, path)
    assert (first["line"], first["text"], first["expander"]["lemmas"]) == (1, "{not JSON} a sofa", ["sofa"])
    assert (second["line"], second["expander"]["lemmas"]) == (3, ["violin"])
    assert [tag.start for tag in second["expander"]["tags"]] == [6, 18]


def test_long_lines_come_in_bounded_parts_that_lose_nothing(tagger, tmp_path, monkeypatch):
    monkeypatch.setattr(records, "MAX_PASSAGE_CHARACTERS", 20)
    generator, path = random.Random(0), tmp_path / "long.txt"
    for _ in range(100):
        lines = [
            "".join(generator.choices(["sofa ", "dog. ", "a "], k=generator.randrange(30))) for _ in range(5)
        ]
        path.write_bytes(generator.choice(["\n", "\r\n", "\r"]).join([*lines, "x" * 100]).encode())
        rebuilt = [""] * 6
        for record in tag_file(tagger, path):
            assert len(record["text"]) <= 40
            assert record["line"] == 6 or set(record["text"].split()) <= {"sofa", "dog.", "a"}
            rebuilt[record["line"] - 1] = rebuilt[record["line"] - 1].ljust(record["offset"]) + record["text"]
        assert [line.strip() for line in rebuilt] == [*map(str.strip, lines), "x" * 100]


def test_documents_keep_their_fields_and_only_prose_is_tagged(tagger):
    document = {
        "title": "oak violin",
        "status": "sale",
        "price": 3,
        "reviews": [{"text": "a dog"}, {"text": "a cat"}],
    }
    (record,) = tag_documents(tagger, [document])
    assert {name: record[name] for name in document} == document
    assert [(tag.field, tag.item, tag.text) for tag in record["expander"]["tags"]] == [
        ("title", None, "oak"),
        ("title", None, "violin"),
        ("reviews.text", 0, "dog"),
        ("reviews.text", 1, "cat"),
    ]
    assert list(tag_documents(tagger, [record])) == [record]
    assert next(tag_documents(tagger, [document], fields="status"))["expander"]["lemmas"] == ["sale"]


def test_an_endless_stream_is_tagged_lazily_including_new_fields(tagger):
    documents = ({"title" if n < 600 else "summary": "the violin"} for n in count())
    assert next(islice(tag_documents(tagger, documents), 600, None))["expander"]["lemmas"] == ["violin"]


def test_an_existing_expander_field_is_not_overwritten(tagger):
    with pytest.raises(InputError, match="Rename it"):
        list(tag_documents(tagger, [{"title": "a sofa", "expander": "mine"}]))


@pytest.mark.parametrize(
    ("stdin", "arguments"),
    [
        ("a baseball\n", []),
        ('\n{"text": "a baseball", "padding": %s0}\n' % (" " * 30_000), ["-"]),
        ("id;text\n7;a baseball\n", ["--format", "csv"]),
        ("id,Text\n7,a baseball\n", ["--fields", "text"]),
    ],
    ids=["text", "jsonl", "csv", "named"],
)
def test_the_command_reads_standard_input(home, stdin, arguments):
    (tag,) = json.loads(run_tag_command(home, *arguments, stdin=stdin).stdout)["expander"]["tags"]
    assert (tag["text"], tag["start"], tag["end"]) == ("baseball", 2, 10)
    assert tag["class"]


def test_the_command_explains_a_missing_file_or_profile(home):
    assert "Cannot read" in run_tag_command(home, "missing.txt").stderr
    assert "Run `expander tune untuned`" in run_tag_command(home, "--index", "untuned").stderr


def test_the_output_is_ready_to_index_for_facets(home, engine, make_index):
    lines = run_tag_command(home, stdin="a baseball\nthe baseball and a violin\n").stdout.splitlines()
    index = make_index([json.loads(line) for line in lines])
    response = engine.search(index, {"aggs": {"nouns": {"terms": {"field": "expander.lemmas.keyword"}}}})
    buckets = response["aggregations"]["nouns"]["buckets"]
    assert {bucket["key"]: bucket["doc_count"] for bucket in buckets} == {"baseball": 2, "violin": 1}


def test_tagging_with_a_profile_needs_neither_the_tuner_nor_its_packages(home):
    tune_documents("tagger-light", [{"text": text} for text in MARSH], home=home, model="none")
    code = f"""
import sys
sys.modules.update(dict.fromkeys(["numpy", "scipy", "nltk", "expander.tuner"]))
from expander import Expander
from expander.cli import main
expander = Expander.load({str(home)!r}, model="none")
print(expander.tag("a crane", index="tagger-light")[0].underspecified, flush=True)
main(["tag", "--home", {str(home)!r}, "--index", "tagger-light", "--prune", "categories", "--model", "none"])
"""
    output = subprocess.check_output([sys.executable, "-c", code], input='{"text": "a crane"}', text=True)
    from_library, from_command = output.splitlines()
    assert from_library == repr((BIRD,))
    assert json.loads(from_command)["expander"]["lemmas"] == ["crane"]
