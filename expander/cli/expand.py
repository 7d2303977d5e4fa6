"""`expander expand`"""

import os
from typing import Annotated

from typer import Argument, Option, Typer

from expander.cli import flags
from expander.cli.output import print_json, print_table
from expander.expansion.model import Addition, Expansion
from expander.library import Expander
from expander.search.options import parse_senses

app = Typer()


@app.command("expand")
def expand_text(
    text: Annotated[list[str], Argument(help="The searcher's words.", metavar="TEXT", show_default=False)],
    sense: Annotated[
        list[str] | None,
        Option(
            metavar="WORD=SENSE",
            help="Keep only this sense. Repeat it, or list several in EXPANDER_SENSE with commas.",
        ),
    ] = None,
    mode: flags.Mode = "balanced",
    from_language: flags.From = None,
    to_language: flags.To = None,
    index: flags.Index = None,
    rules: flags.RulesFile = None,
    rejected: Annotated[
        bool,
        Option(
            "--rejected", envvar="EXPANDER_REJECTED", help="Also list the words that were rejected, and why."
        ),
    ] = False,
    model: flags.Model = None,
    home: flags.Home = None,
    json: flags.Json = False,
) -> None:
    """Show what a text expands to, how strongly and why."""
    # Typer would split the variable at spaces, which words and labels may hold.
    senses = parse_senses(sense or filter(str.strip, os.environ.get("EXPANDER_SENSE", "").split(",")))
    expansion = Expander.load(home, rules=rules, model=model).expand(
        " ".join(text),
        index=index,
        mode=mode,
        senses=senses,
        from_language=from_language,
        to_language=to_language,
        include_rejected=rejected,
    )
    if json:
        print_json(expansion)
    else:
        _print_expansion(expansion)


def _print_expansion(expansion: Expansion) -> None:
    def format_cells(addition: Addition) -> tuple[str, ...]:
        return addition.text, addition.role, f"{addition.weight:.2f}", addition.reason

    rows: list[tuple[str, ...]] = []
    for word in expansion.iter_words():
        rows.append((word.text, "", "typed", f"{word.weight:.2f}" if word.weight else "", word.summary))
        rows += [("", *format_cells(addition)) for addition in word.additions]
        rows += [("", item.text, "rejected", "", item.reason) for item in word.rejected]
    rows += [("", *format_cells(addition)) for addition in expansion.context]
    print_table(("word", "adds", "role", "weight", "why"), rows)
    for note in expansion.notes:
        print(note)
