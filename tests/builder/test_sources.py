import bz2
import gzip
import lzma
import shutil

import nltk
import pytest

from expander.builder import sources
from expander.builder.build import build_lexicon
from expander.errors import InputError
from expander.lexicon.first_use import open_lexicon
from expander.lexicon.model import WordnetSource
from tests.support.wordnets import ENGLISH, GERMAN, format_lmf, write_database, write_nltk_package

SOFA = "04256520-n"
"""In WordNet 3.0."""


@pytest.fixture(autouse=True)
def nltk_data(tmp_path, monkeypatch):
    """An empty NLTK_DATA, and a downloader that finds nothing."""
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path / "nltk_data")])
    monkeypatch.setattr(nltk, "download", lambda *_, **__: False)
    return tmp_path / "nltk_data"


@pytest.fixture(autouse=True)
def stub_simplemma(monkeypatch):
    """simplemma's dictionaries take seconds to load."""
    monkeypatch.setattr("expander.builder.forms._iter_simplemma_forms", lambda _: [("sofás", "sofá")])


@pytest.fixture
def build(tmp_path):
    def run_build(*paths, **options):
        build_lexicon(tmp_path / "home", sources=paths, **options)
        return open_lexicon(tmp_path / "home")

    return run_build


@pytest.fixture
def write_file(tmp_path):
    def write_content(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write_content


def get_translations(lexicon, word, source, target):
    senses = lexicon.get_vocabulary(source).entries[word].senses
    return {
        link.word
        for sense in senses
        for link in lexicon.get_vocabulary(target).synset_words.get(sense.id) or ()
    }


@pytest.mark.parametrize("form", ["directory", "windows", "parent", "archive"])
def test_database_files_are_read_through_nltk(tmp_path, build, form):
    directory = write_database(tmp_path / "WordNet" / "dict", newline="\r\n" if form == "windows" else "\n")
    archive = tmp_path / shutil.make_archive(tmp_path / "wordnet31", "zip", directory.parent)
    lexicon = build({"parent": directory.parent, "archive": archive}.get(form, directory))
    (sense,) = lexicon.get_vocabulary().entries["sofa"].senses
    assert (sense.count, [(link.word, link.kind) for link in sense.links]) == (
        7,
        [("couch", "synonym"), ("seat", "broader")],
    )
    synset = lexicon.synsets[sense.id]
    assert (synset.name, synset.definition, synset.examples) == ("sofa.n.01", "a long seat", ("a red sofa",))
    assert lexicon.about.sources == (WordnetSource("WordNet", "3.1", "WordNet 3.1 licence", "en"),)


@pytest.mark.parametrize(
    ("name", "compress"),
    [("a.xml", bytes), ("a.xml.gz", gzip.compress), ("A.XML.XZ", lzma.compress), ("a.xml.bz2", bz2.compress)],
)
def test_lmf_is_read_plain_or_compressed(build, write_file, name, compress):
    lexicon = build(write_file(name, compress(format_lmf("en", ENGLISH).encode())))
    assert lexicon.about.sources == (WordnetSource("Tiny en", "2", "CC0", "en"),)
    assert [ancestor.lemmas for ancestor in lexicon.iter_ancestors("en-i5-n")] == [
        ("building",),
        ("object",),
        ("thing",),
    ]
    assert lexicon.synsets["en-i3-n"].relations["hyponym"] == ("en-i5-n",)


@pytest.mark.parametrize("form", ["files", "directory", "zip", "xztar"])
def test_wordnets_link_through_interlingual_ids(tmp_path, build, write_file, form):
    (tmp_path / "omw").mkdir()
    german = GERMAN | {"in": ("Wasserburg", "i5")}
    paths = [
        write_file("omw/de.xml", format_lmf("de", german)),
        write_file("omw/en.xml", format_lmf("en", ENGLISH)),
    ]
    if form == "directory":
        paths = [tmp_path / "omw"]
    elif form != "files":
        paths = [tmp_path / shutil.make_archive(tmp_path / "omw", form, tmp_path, "omw")]
    lexicon = build(*paths)
    assert lexicon.about.languages == ("en", "de")
    assert get_translations(lexicon, "schloss", "de", "en") == {"castle", "palace", "lock"}
    assert next(lexicon.iter_ancestors("de-in-n")).lemmas == ("castle", "palace")


def test_a_linkable_wordnet_alone_gets_english_as_its_base(build, write_file, monkeypatch):
    english = sources.read_sources([write_file("en.xml", format_lmf("en", ENGLISH))])
    monkeypatch.setattr(sources, "read_database", lambda _: english)
    assert get_translations(build(write_file("de.xml", format_lmf("de", GERMAN))), "burg", "de", "en") == {
        "castle",
        "palace",
    }


def test_a_wordnet_without_interlingual_ids_stands_alone(build, write_file):
    german = write_file("de.xml", format_lmf("de", GERMAN, interlingual=False))
    assert build(german).about.languages == ("de",)
    with pytest.raises(InputError, match="share no interlingual ids"):
        build(german, write_file("en.xml", format_lmf("en", ENGLISH)))


def test_a_cycle_in_the_hierarchy_is_tolerated(build, write_file):
    lexicon = build(write_file("a.xml", format_lmf("en", {"i1": ("egg hen", "i2"), "i2": ("hen egg", "i1")})))
    assert [word_class.members for word_class in lexicon.classes.values()] == [("egg", "hen")]


def test_a_bad_source_leaves_the_old_lexicon(tmp_path, build, write_file):
    text = format_lmf("en", ENGLISH)
    before = build(write_file("good.xml", text)).path.read_bytes()
    truncated, incomplete = write_database(tmp_path / "truncated"), write_database(tmp_path / "incomplete")
    (truncated / "data.noun").write_text("".join((truncated / "data.noun").read_text().splitlines(True)[:-1]))
    (incomplete / "index.verb").unlink()
    (tmp_path / "empty").mkdir()
    for path in [
        tmp_path / "missing.xml",
        tmp_path / "empty",
        truncated,
        incomplete,
        write_file("empty.xml", ""),
        write_file("truncated.xml", text[:-200]),
        write_file("truncated.xml.gz", gzip.compress(text.encode())[:-30]),
        write_file("page.xml", "<html><body>Not word_class</body></html>"),
        write_file("nameless.xml", text.replace('<Synset id="en-i1-n"', "<Synset")),
        write_file("language.xml", text.replace('language="en"', 'language="?"')),
        write_file("a.zip", "not a zip"),
        write_file("a.tar.xz", "not a tar"),
    ]:
        with pytest.raises(InputError, match=rf"{path.name}.*A source is a WordNet database directory"):
            build(path)
    assert (tmp_path / "home" / "lexicon.bin").read_bytes() == before


@pytest.mark.parametrize("threshold", [-0.1, 75, float("nan")])
def test_a_threshold_out_of_range_is_refused(build, threshold):
    with pytest.raises(InputError, match="from 0 to 1"):
        build(threshold=threshold)


def test_languages_come_from_nltks_packages(tmp_path, build, nltk_data, monkeypatch):
    rows = [
        "# MCR\tspa\turl\tCC BY 3.0",
        f"{SOFA}\tlemma\tsofá",
        f"{SOFA}\tlemma\tGAP!",
        f"{SOFA}\tdef\t0\tmueble",
    ]
    write_nltk_package(nltk_data, "omw-1.4", {"mcr/wn-data-spa.tab": "\n".join(rows)})
    rows = [
        "# Wiktionary\tspa\turl\tCC BY-SA",
        f"{SOFA}\tspa:lemma\tdiván (mueble), sofá",
        f"{SOFA}\tals:lemma\tkanape",
    ]

    def download(package, **_):
        write_nltk_package(nltk_data, package, {"wikt/wn-wikt-spa.tab": "\n".join(rows)})

    monkeypatch.setattr(nltk, "download", download)
    # The source has other synset offsets than WordNet 3.0, so sense keys must link them.
    source = write_database(tmp_path / "dict")
    lexicon = build(source, languages=["SPA"])
    assert (
        get_translations(lexicon, "couch", "en", "spa")
        == set(lexicon.get_vocabulary("es").entries)
        == {"sofá", "diván"}
    )
    assert lexicon.get_vocabulary("es-MX").irregular_lemmas["sofás"] == (("sofá", "nvar"),)
    assert lexicon.get_vocabulary("es").irregular_lemmas["sofas"] == (("sofá", "nvar"),)
    assert [source.licence for source in lexicon.about.sources[1:3]] == ["CC BY 3.0", "CC BY-SA"]
    with pytest.raises(InputError, match=f"expander build --source {source} --language es --language de`"):
        lexicon.get_vocabulary("deu")
    with pytest.raises(InputError, match=r"has no language 'fi'.*It has: es"):
        build(source, languages=["fi"])


def test_a_language_that_is_unavailable_says_how_to_get_it(build, nltk_data):
    with pytest.raises(InputError, match="'xx1' is not a language code"):
        build(languages=["xx1"])
    with pytest.raises(InputError, match=r"nltk.downloader omw-1.4 extended_omw.*NLTK_DATA"):
        build(languages=["de"])
    (nltk_data / "corpora").mkdir(parents=True)
    (nltk_data / "corpora" / "omw-1.4.zip").write_text("truncated")
    with pytest.raises(InputError, match=r"omw-1.4.zip is damaged"):
        build(languages=["de"])


@pytest.mark.parametrize(
    "text",
    [
        'af,en\nkasteel,castle\ndakkoffer,"roof box, top box"\n',
        "\ufeffOur words;;\r\nEN;AFR;Remarks\r\n\r\ncastle;Kasteel;old\r\nroof box | top box;dakkoffer;\r\n",
    ],
)
def test_a_word_list_adds_its_pairs(build, write_file, text):
    lexicon = build(
        write_file("en.xml", format_lmf("en", ENGLISH)), word_lists=[write_file("words.csv", text)]
    )
    assert get_translations(lexicon, "kasteel", "af", "en") == {"castle", "palace"}
    assert get_translations(lexicon, "dakkoffer", "af", "en") == {"roof box", "top box"}
    assert get_translations(lexicon, "top box", "en", "af") == {"dakkoffer"}


@pytest.mark.parametrize(
    "text", ["Hund,dog\nKatze,cat\n", "de,deu\nHund,Köter\n", "de,en\n", "de\nHund\n", ""]
)
def test_a_word_list_must_name_its_languages(build, write_file, text):
    with pytest.raises(InputError, match=r"words.csv.*as in `de,en`"):
        build(word_lists=[write_file("words.csv", text)])
