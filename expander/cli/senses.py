"""`expander senses`"""

from collections.abc import Iterator
from shlex import quote
from typing import Annotated

from typer import Argument, Option, Typer, echo

from expander.cli import flags
from expander.cli.output import print_json, print_table
from expander.library import Expander
from expander.senses.choices import Choice

app = Typer()

_IDS_SHOWN = 2


@app.command("senses")
def list_senses(
    words: Annotated[
        list[str], Argument(help="A word, or a term of several.", metavar="WORD", show_default=False)
    ],
    index: flags.Index = None,
    language: Annotated[
        str | None,
        Option("--language", "--from", envvar="EXPANDER_FROM", metavar="LANG", help="The word's language."),
    ] = None,
    every: Annotated[
        bool,
        Option("--all", envvar="EXPANDER_ALL", help="Also list rare and offensive meanings, and every id."),
    ] = False,
    context: Annotated[
        str, Option(envvar="EXPANDER_CONTEXT", metavar="TEXT", help="The query that contains the word.")
    ] = "",
    model: flags.Model = None,
    home: flags.Home = None,
    json: flags.Json = False,
) -> None:
    """List the meanings of a word that a searcher can choose from, likeliest first."""
    word = " ".join(words)
    expander = Expander.load(home, model=model if context else "none")
    choices = expander.senses(word, index=index, language=language, every=every, context=context)
    if index and not expander.resolve_scope(index).profile:
        echo(f"No profile covers {index}. Run `expander tune` to order the meanings by it.", err=True)
    if json:
        print_json(choices)
    elif choices:
        print_table(("label", "likely", "ids", "definition"), _iter_rows(choices, every))
        example = quote(f"{word}={_get_example_label(choices)}")
        print(f"\nChoose one with: expander expand {quote(word)} --sense {example}")
    else:
        print(f"The lexicon has no word {word!r}. Check its spelling, or name its language with --language.")


def _iter_rows(choices: list[Choice], every: bool) -> Iterator[tuple[str, ...]]:
    def format_row(choice: Choice, indent: str) -> tuple[str, ...]:
        shown_ids = choice.ids if every else choice.ids[:_IDS_SHOWN]
        ids = " ".join(shown_ids) + (
            f" +{len(choice.ids) - len(shown_ids)}" if shown_ids != choice.ids else ""
        )
        details = ("", "any of these:") if choice.facets else (ids, choice.definition)
        return indent + choice.label, f"{choice.prior:6.0%}", *details

    for choice in choices:
        yield format_row(choice, "")
        yield from (format_row(facet, "  ") for facet in choice.facets)


def _get_example_label(choices: list[Choice]) -> str:
    return (choices[0].facets or choices)[0].label
