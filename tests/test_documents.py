import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from expander.errors import InputError
from expander.storage.readers import find_column_name, read_documents, read_rows

DOCUMENTS = [
    {"id": "1", "title": "Sofa, green", "body": 'Seats three; 80" wide'},
    {"id": "2", "title": "Café table"},
]
CLEAN = 'id,title,body\n1,"Sofa, green","Seats three; 80"" wide"\n2,Café table,\n'
LINES = '{"id":"1","title":"Sofa, green","body":"Seats three; 80\\" wide"}\n{"id":"2","title":"Café table"}\n'


def read_file(directory, content, name="docs.csv"):
    (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return list(read_documents(directory / name))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("docs.csv", CLEAN),
        ("docs.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("docs.csv", CLEAN.replace("\n", "\r")),
        ("docs.csv", "\n" + CLEAN.replace("\n", "\n\n,,\n")),
        ("docs.csv", "Our products\n\n" + CLEAN),
        ("docs.csv", "Our products,,\nExported on,Monday,\n,,\n" + CLEAN),
        ("docs.csv", "Key,,Prose\n" + CLEAN),
        ("docs.csv", CLEAN + "id,title,body\n"),
        ("docs.csv", CLEAN.replace("table,", "table")),
        ("docs.csv", CLEAN.replace("\n", ",,\n")),
        ("docs.csv", 'sep=;\nid;title;body\n1;Sofa, green;"Seats three; 80"" wide"\n2;Café table;\n'),
        ("docs.csv", 'id, title , body\n1, "Sofa, green", "Seats three; 80"" wide"\n2, Café table,\n'),
        ("docs.txt", 'id\ttitle\tbody\n1\tSofa, green\tSeats three; 80" wide\n2\tCafé table\t\n'),
        ("docs.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("docs.csv", f"```csv\n{CLEAN}```\n\n"),
        ("docs.jsonl", f"\n```json\n{LINES}```"),
        ("docs.jsonl", LINES),
        ("docs", "\ufeff\n" + LINES.replace("\n", "\r\n\r\n")),
        ("docs.json", "[\n" + LINES.replace("\n", ",\n", 1) + "]"),
    ],
)
def test_files_as_people_save_them_give_the_same_documents(tmp_path, name, content):
    assert read_file(tmp_path, content, name) == DOCUMENTS


@pytest.mark.parametrize(
    ("content", "documents"),
    [
        ("text\nred; green\nblue; grey\n", [{"text": "red; green"}, {"text": "blue; grey"}]),
        ('text\n"red, green"\nblue\n', [{"text": "red, green"}, {"text": "blue"}]),
        (",title\n0,sofa\n1,couch\n", [{"title": "sofa"}, {"title": "couch"}]),
        ("title,body\nsofa\ncouch\n", [{"title": "sofa"}, {"title": "couch"}]),
        ('id\ttitle\n1\t"Best" sofa\n', [{"id": "1", "title": '"Best" sofa'}]),
        ("title,body\nsofa," + "x" * 200_000, [{"title": "sofa", "body": "x" * 200_000}]),
    ],
    ids=["one column", "one quoted column", "a data frame", "short rows", "quotes in a TSV", "a long cell"],
)
def test_unusual_unambiguous_tables_are_read(tmp_path, content, documents):
    assert read_file(tmp_path, content) == documents


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no documents"),
        ("id,title\n", "holds no documents"),
        ("id,title\n1,sofa\n2,red, green\n3,rug\n", "line 3 has 3 cells"),
        ("id,title\n1,red, green\n2,blue, grey\n3,pink, white\n", "line 2 has 3 cells"),
        ("text\nred, green\nblue, grey\n", "line 2 has 2 cells"),
        ('id,title\n1,"sofa\n2,couch\n', "line 2.*Close each quoted cell"),
        ("id,title,title\n1,a,b\n", "two columns are named 'title'"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        (CLEAN.encode("cp1252"), "Save it as UTF-8"),
        ('{"id": 1}\n{"id": \n', "line 2"),
        ('{"id": 1}\n[1]\n', "line 2: Expected `object`"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_file(tmp_path, content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"nothing\.csv: No such file"):
        list(read_documents(tmp_path / "nothing.csv"))


def test_rows_carry_their_line_number(tmp_path):
    (tmp_path / "a.csv").write_text('Title\n\na,b\n1,"x\ny"\n\n2,z\n')
    assert [row.line for row in read_rows(tmp_path / "a.csv")] == [4, 7]


def test_names_are_found_in_order_of_preference():
    assert find_column_name(["ID", "Doc ID"], "doc_id", "id") == "Doc ID"
    assert find_column_name(["id", "_id"], "_id") == "_id"
    assert find_column_name(["title"], "id") is None


cells = st.text('ab ,;|\t"\n', max_size=8).map(lambda text: f"x{text}x")


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.lists(cells, min_size=3, max_size=3), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_table_that_is_written_is_read_back(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([["id", "title", "body"], *rows])
    documents = read_file(tmp_path_factory.getbasetemp(), text.getvalue())
    assert [list(document.values()) for document in documents] == rows


def test_code_fence_inside_a_cell_is_preserved(tmp_path):
    table = 'id,body\n1,"Run:\n```\n\nmake\n```\n"\n'
    expected = [{"id": "1", "body": "Run:\n```\n\nmake\n```"}]
    assert read_file(tmp_path, table) == read_file(tmp_path, f"```\n{table}```\n") == expected


LOG = "query,count\nsofa,1200\nred rug,30\nlamp,4\n"


@pytest.mark.parametrize(
    "content",
    [
        LOG + "Total,1234\n",
        LOG + '\nGrand total:,"1,234"\n',
        LOG.replace(",", ";") + "Gesamtergebnis;1.234\n",
        LOG.replace("count\n", "count\nTotal,5000\n"),
        LOG.replace("count\n", "count\n,-\n"),
        "Searches in May,\n" + LOG.replace("count\n", "count\n(text),per day\n") + "TOTAL,1234\n",
    ],
)
def test_units_and_totals_rows_are_skipped_and_logged(tmp_path, caplog, content):
    assert read_file(tmp_path, content) == read_file(tmp_path, LOG)
    assert "is skipped: it is a row of" in caplog.text


def test_a_total_label_in_a_numeric_id_column_marks_a_totals_row(tmp_path):
    assert len(read_file(tmp_path, "id,text\n1,sofa\n2,rug\nTotal,2\n")) == 2


@pytest.mark.parametrize(
    "content",
    [
        LOG + "total,3\n",
        LOG.replace("sofa,1200", "total,31"),
        LOG.replace("sofa,1200", "sofa,n/a"),
        "query\nsofa\ntotal\n",
        "id,text\n1,sofa\n2,Total\n",
        "brand,title,price\nShell,oil,5\nTotal,engine oil,9\n",
    ],
)
def test_data_that_resembles_a_summary_row_is_kept(tmp_path, content):
    assert len(read_file(tmp_path, content)) == content.count("\n") - 1
