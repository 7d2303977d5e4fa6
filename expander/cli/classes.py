"""`expander classes`."""

import csv
import sys
from typing import Annotated

import typer

from expander.cli.flags import Home, Json
from expander.cli.output import print_json, print_table
from expander.errors import InputError
from expander.lexicon import Lexicon, WordClass
from expander.library import Expander
lazy from expander.builder.thresholds import count_classes_by_threshold

app = typer.Typer()

_PARTS_OF_SPEECH = {"n": "noun", "v": "verb", "a": "adjective"}
_THRESHOLDS = (0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
_MAX_LISTED_MEMBERS = 12


@app.command()
def classes(
    word: Annotated[str | None, typer.Argument(help="Show only this word's classes.")] = None,
    language: Annotated[
        str | None, typer.Option(envvar="EXPANDER_LANGUAGE", help="Show only this language.")
    ] = None,
    pos: Annotated[
        str | None,
        typer.Option(envvar="EXPANDER_POS", help="Show only nouns, verbs or adjectives: n, v or a."),
    ] = None,
    thresholds: Annotated[
        bool,
        typer.Option(
            "--thresholds", envvar="EXPANDER_THRESHOLDS", help="Count classes and words by threshold."
        ),
    ] = False,
    as_csv: Annotated[bool, typer.Option("--csv", envvar="EXPANDER_CSV", help="Write CSV.")] = False,
    json: Json = False,
    home: Home = None,
) -> None:
    """List the classes of words that are ambiguous in the same way."""
    if as_csv and json:
        raise InputError("Choose one of --csv and --json.")
    if thresholds and word:
        raise InputError(f"--thresholds counts all classes. Leave out {word!r}.")
    pos = _parse_pos(pos) if pos else None
    expander = Expander.load(home)
    if thresholds:
        _print_thresholds(expander.lexicon, language, pos or "n", as_csv=as_csv, json=json)
        return
    word_classes = expander.classes(word, language=language, pos=pos)
    if word and not language:
        linked_languages = expander.lexicon.about.languages[1:]
        word_classes += [
            c for code in linked_languages for c in expander.classes(word, language=code, pos=pos)
        ]
    word_classes.sort(key=lambda word_class: -len(word_class.members))
    if json:
        print_json([word_class.to_dict() for word_class in word_classes])
    elif as_csv:
        rows = [
            [c.id, c.language, c.pos, c.label, len(c.members), "; ".join(c.members), _format_facets(c, "; ")]
            for c in word_classes
        ]
        _print_csv(["id", "language", "pos", "label", "size", "members", "facets"], rows)
    elif word_classes:
        _print_classes(word_classes, all_members=bool(word))
    elif word:
        print(f"{word!r} is in no class. `expander senses` shows its senses.")
    else:
        print("The lexicon has no such classes.")


def _parse_pos(value: str) -> str:
    normalized = value.strip().lower()
    for letter, name in _PARTS_OF_SPEECH.items():
        if normalized in (letter, name, f"{name}s", name[:3]):
            return letter
    raise InputError(f"There are no classes for the part of speech {value!r}. Use n, v or a.")


def _format_facets(word_class: WordClass, separator: str) -> str:
    """A label alone can mislead: one `saltwater fish` is a food."""
    return separator.join(f"{f.label} ({f.lexfile})" if f.lexfile else f.label for f in word_class.facets)


def _print_classes(word_classes: list[WordClass], *, all_members: bool) -> None:
    def format_members(word_class: WordClass) -> str:
        listed = word_class.members if all_members else word_class.members[:_MAX_LISTED_MEMBERS]
        return ", ".join(listed) + (", …" if len(listed) < len(word_class.members) else "")

    rows = (
        [
            _format_facets(c, " / "),
            c.language,
            _PARTS_OF_SPEECH[c.pos],
            str(len(c.members)),
            format_members(c),
        ]
        for c in word_classes
    )
    print_table(["Facets", "Language", "Part of speech", "Size", "Members"], rows)


def _print_thresholds(lexicon: Lexicon, language: str | None, pos: str, *, as_csv: bool, json: bool) -> None:
    table = count_classes_by_threshold(
        lexicon, language, pos, sorted({*_THRESHOLDS, lexicon.about.threshold})
    )
    if json:
        print_json([row._asdict() for row in table])
    elif as_csv:
        _print_csv(list(table[0]._fields), [list(row) for row in table])
    else:
        title = f"{_PARTS_OF_SPEECH[pos].capitalize()} classes ({lexicon.get_vocabulary(language).language})"
        rows = ([f"{row.threshold:g}", *(f"{number:,}" for number in row[1:])] for row in table)
        print_table(["Threshold", "Classes", "Words", "Classes of one besides"], rows, title=title)


def _print_csv(columns: list[str], rows: list[list[object]]) -> None:
    def escape_formula(cell: object) -> object:
        """A spreadsheet would run a word such as `-ism` or `=` as a formula."""
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@")) else cell

    csv.writer(sys.stdout, lineterminator="\n").writerows(
        [columns, *([*map(escape_formula, row)] for row in rows)]
    )
