"""Write this directory's stored files with release 0.1.0: run it with that release on PYTHONPATH.

The wordnet and the documents are model-written. The builder adds 20 Esperanto word forms from simplemma.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec
from expander.store import Store

import expander
from expander.tuner import tune_documents

DIRECTORY = Path(__file__).parent
SYNSETS = {
    # id: hypernym, English words, Esperanto words, definition
    1: (0, "entity", "", "anything that exists"),
    2: (1, "artifact", "", "an object made by people"),
    3: (1, "activity", "", "something that people do"),
    4: (2, "ball", "pilko", "a round object that is thrown in games"),
    5: (3, "field game", "kampoludo", "a game played by teams on a field"),
    6: (4, "baseball", "basbalo", "a hard leather ball"),
    7: (5, "baseball", "basbalo", "a game with a bat and four bases"),
    8: (4, "softball", "softbalo", "a large soft ball"),
    9: (5, "softball", "softbalo", "a game like baseball on a small field"),
    10: (2, "seat", "seĝo", "furniture to sit on"),
    11: (10, "sofa,couch", "sofo,kanapo", "a long upholstered seat"),
    12: (2, "lamp", "lampo", "a device that gives light"),
    13: (12, "table lamp", "tablolampo", "a lamp that stands on a table"),
    14: (1, "child", "infano", "a young person"),
}
IRREGULAR_FORMS = {"child": '<Form writtenForm="children"/>', "infano": '<Form writtenForm="infanoj"/>'}
TEXTS = [
    "A leather sofa with oak legs",
    "A leather couch and a table lamp",
    "A baseball, a ball of white leather",
    "A softball game on the field",
]


def format_lexicon(language, column):
    entries = [
        f'<LexicalEntry id="{language}-{number}-{position}"><Lemma writtenForm="{word}" partOfSpeech="n"/>'
        f"{IRREGULAR_FORMS.get(word, '')}"
        f'<Sense id="{language}-{number}-{position}-1" synset="{language}-{number}-n"/></LexicalEntry>'
        for number, row in SYNSETS.items()
        for position, word in enumerate(filter(None, row[column].split(",")))
    ]
    synsets = [
        f'<Synset id="{language}-{number}-n" ili="i{number}" partOfSpeech="n">'
        f"<Definition>{row[3]}</Definition>"
        + (f'<SynsetRelation relType="hypernym" target="{language}-{row[0]}-n"/>' if row[0] else "")
        + "</Synset>"
        for number, row in SYNSETS.items()
    ]
    return (
        f'<Lexicon id="{language}" label="Tiny {language}" language="{language}" license="CC0" version="1">'
        f"{''.join(entries + synsets)}</Lexicon>"
    )


def dump_records(path, kind):
    store = Store(path, kind=kind, version=1, remedy="")
    tables = {name: dict(store.table(name, object).items()) for name in store._header.tables}
    return {"metadata": store.meta(object), "tables": tables}


def main():
    with tempfile.TemporaryDirectory() as temporary_directory:
        home = Path(temporary_directory)
        lexicons = format_lexicon("en", 1) + format_lexicon("eo", 2)
        (home / "tiny.xml").write_text(f"<LexicalResource>{lexicons}</LexicalResource>", "utf-8")
        command = ["build", "--source", "tiny.xml", "--home", "."]
        subprocess.run([sys.executable, "-m", "expander", *command], cwd=home, check=True)
        documents = [{"text": text} for text in TEXTS * 5]
        tune_documents("shop", documents, home=home, fields=["text"], language="en")
        records = {}
        for kind, name in ("lexicon", "lexicon.bin"), ("profile", "profiles/shop.profile"):
            (DIRECTORY / "home" / name).parent.mkdir(parents=True, exist_ok=True)
            records[kind] = dump_records(shutil.copyfile(home / name, DIRECTORY / "home" / name), kind)
    (DIRECTORY / "records.json").write_bytes(msgspec.json.encode(records) + b"\n")

    release = Path(expander.__file__).parents[1]
    for page in release / "README.md", *release.glob("docs/*.md"):
        blocks = re.findall(r"(?ms)^```(?:python|sh|\w+ title=.*?)\n.*?^```$", page.read_text("utf-8"))
        if blocks:
            (DIRECTORY / "examples" / page.name).write_text("\n\n".join(blocks) + "\n", "utf-8")


if __name__ == "__main__":
    main()
