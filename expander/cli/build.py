"""`expander build`."""

from pathlib import Path
from typing import Annotated

import typer

from expander.cli.flags import Home, Json
from expander.cli.output import print_json, print_table
from expander.lexicon import Lexicon
from expander.storage.home import find_home, get_lexicon_path
lazy from expander.builder.build import build_lexicon

app = typer.Typer()

Sources = Annotated[
    list[Path] | None,
    typer.Option(
        "--source",
        envvar="EXPANDER_SOURCE",
        help="A WordNet database directory, an NLTK archive, a WN-LMF file or GermaNet's XML "
        "directory. Repeat it to link several.",
    ),
]


@app.command()
def build(
    source: Sources = None,
    language: Annotated[
        list[str] | None,
        typer.Option(
            envvar="EXPANDER_LANGUAGES", help="Add a language, such as de or deu. Repeat it for more."
        ),
    ] = None,
    word_list: Annotated[
        list[Path] | None,
        typer.Option(
            envvar="EXPANDER_WORD_LIST", help="Add a CSV of your own, with a column for each language."
        ),
    ] = None,
    threshold: Annotated[
        float,
        typer.Option(envvar="EXPANDER_THRESHOLD", help="The similarity above which words form a class."),
    ] = 0.75,
    home: Home = None,
    json: Json = False,
) -> None:
    """Compile a wordnet into the lexicon, replacing the old one. The default is the bundled WordNet 3.0."""
    directory = find_home(home)
    codes = [code for value in language or () for code in value.replace(",", " ").split()]
    build_lexicon(
        directory, sources=source or (), languages=codes, word_lists=word_list or (), threshold=threshold
    )
    lexicon = Lexicon(get_lexicon_path(directory))
    classes = [word_class.language for word_class in lexicon.classes.values()]
    sizes = [
        {"language": code, "words": len(lexicon.get_vocabulary(code).entries), "classes": classes.count(code)}
        for code in lexicon.about.languages
    ]
    if json:
        about = lexicon.about
        print_json(
            {"path": str(lexicon.path), "threshold": threshold, "languages": sizes, "sources": about.sources}
        )
        return
    print_table(["Language", "Words", "Classes"], ([str(cell) for cell in size.values()] for size in sizes))
    print()
    rows = ([s.language, s.name, s.version, s.licence] for s in lexicon.about.sources)
    print_table(["Language", "Source", "Version", "Licence"], rows)
    print(f"\nWrote {lexicon.path}")
