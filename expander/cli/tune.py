"""`expander tune`: learn a profile from an index or a file."""

import gc
import sys
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import Annotated, Any

import msgspec
import typer
from typer import Argument, Option

from expander.cli import connection, flags
from expander.cli.output import print_json, print_table
from expander.errors import InputError
from expander.storage.home import find_home
from expander.storage.progress import show_progress
lazy from expander.encoder import get_unavailable_reason
lazy from expander.engine import Engine
lazy from expander.lexicon import Lexicon
lazy from expander.lexicon.first_use import open_lexicon
lazy from expander.lexicon.hierarchy import get_first_lemma
lazy from expander.profile import ProfileMetadata
lazy from expander.storage.collection import read_collection
lazy from expander.storage.name_lists import parse_field_names
lazy from expander.storage.readers import read_documents
lazy from expander.tuner import Tuning, tune_documents, tune_index
lazy from expander.tuner.judgments import check_query_count, fit_weights
lazy from expander.tuner.plot import plot_sweep, validate_plot_path
lazy from expander.tuner.saving import replace_weights

app = typer.Typer()

_MAX_PRINTED_CHANGES = 15


@app.command("tune")
def run_tune(
    index: Annotated[str, Argument(help="An index, alias or pattern. With --docs, the index they are for.")],
    docs: Annotated[
        Path | None,
        Option(envvar="EXPANDER_TUNE_DOCS", help="Read this JSON Lines or CSV file, and not the cluster."),
    ] = None,
    fields: Annotated[
        str | None,
        Option(envvar="EXPANDER_FIELDS", help="The fields that hold prose, as title,body. Patterns work."),
    ] = None,
    sample: Annotated[
        int, Option(envvar="EXPANDER_TUNE_SAMPLE", min=1, help="The maximum number of documents to read.")
    ] = 100_000,
    filter: Annotated[
        str | None,
        Option(envvar="EXPANDER_TUNE_FILTER", help="Sample only what matches: JSON, or a query string."),
    ] = None,
    language: Annotated[
        str | None,
        Option(envvar="EXPANDER_TUNE_LANGUAGE", metavar="LANG", help="The documents' language, such as de."),
    ] = None,
    seed: Annotated[int, Option(envvar="EXPANDER_TUNE_SEED", help="Draw another random sample.")] = 0,
    sets: Annotated[
        bool,
        Option("--sets", envvar="EXPANDER_TUNE_SETS", help="List every set of categories, with its score."),
    ] = False,
    category_set: Annotated[
        int | None,
        Option(
            "--set", envvar="EXPANDER_TUNE_SET", min=1, help="Store this set of categories, not the best."
        ),
    ] = None,
    plot: Annotated[
        Path | None,
        Option(envvar="EXPANDER_TUNE_PLOT", help="Draw the sets' factors in this PNG, SVG or PDF file."),
    ] = None,
    judgments: Annotated[
        Path | None,
        Option(
            envvar="EXPANDER_TUNE_JUDGMENTS",
            help="Fit the ranking weights to these judgments: a CSV file or a BEIR directory.",
        ),
    ] = None,
    id_field: Annotated[
        str | None,
        Option(
            envvar="EXPANDER_TUNE_ID_FIELD", help="The field that holds the judgments' ids. Default: _id."
        ),
    ] = None,
    model: flags.Model = None,
    url: connection.Url = None,
    cloud_id: connection.CloudId = None,
    api_key: connection.ApiKey = None,
    username: connection.Username = None,
    password: connection.Password = None,
    ca_certs: connection.CaCerts = None,
    home: flags.Home = None,
    json: flags.Json = False,
) -> None:
    """Learn an index's words, vectors, categories and senses, and store them as its profile."""
    if plot:
        validate_plot_path(plot)
    if docs and filter:
        raise InputError("--filter is a query for the cluster, so it cannot go with --docs. Filter the file.")
    if docs and judgments:
        raise InputError("--judgments runs searches on the cluster, so it cannot go with --docs. Use --url.")
    if not (docs or url or cloud_id):
        raise InputError("Say where the documents are: --url http://localhost:9200, or --docs FILE.")
    clause = _parse_filter(filter) if filter else None
    collection = read_collection(judgments) if judgments else None
    if collection:
        check_query_count(collection)
    lexicon = open_lexicon(find_home(home))
    gc.set_threshold(1_000_000)  # Tuning allocates many long-lived objects and little cyclic garbage.
    fit = None
    with show_progress() as progress:
        common_options: dict[str, Any] = {"home": home, "model": model, "progress": progress}
        options: dict[str, Any] = common_options | {
            "fields": parse_field_names(fields),
            "sample": sample,
            "language": language,
            "category_set": category_set,
            "seed": seed,
        }
        if docs:
            tuning = tune_documents(index, read_documents(docs), **options)
        else:
            with Engine(
                url,
                cloud_id=cloud_id,
                api_key=api_key,
                username=username,
                password=password,
                ca_certs=ca_certs,
            ) as engine:
                tuning = tune_index(engine, index, filter=clause, **options)
                if collection:
                    fit = fit_weights(
                        engine, index, tuning.profile, collection, id_field=id_field, **common_options
                    )
                    tuning = replace(tuning, profile=replace_weights(tuning.profile, fit.weights))
    if json:
        print_json(_build_json_report(tuning) | ({"judgments": fit} if fit else {}))
    else:
        _print_tables(tuning, lexicon, all_sets=sets)
        summary = _format_summary(tuning.profile.about, lexicon, get_unavailable_reason(model))
        print("", *summary, *(fit.format_lines() if fit else ()), sep="\n")
        print(f"Stored the profile {index} in {tuning.profile.path}")
    if plot and tuning.chosen:
        plot_sweep(tuning.sets, tuning.chosen, plot, title=f"Sets of categories for {index}")
    elif plot:
        print("There are no categories to plot.", file=sys.stderr)


def _parse_filter(text: str) -> dict[str, Any]:
    """Accept a query string, a JSON query clause, or a JSON body with only a `query`."""
    if not text.lstrip().startswith("{"):
        return {"query_string": {"query": text}}
    try:
        clause = msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f'Bad --filter: {error}. Write a query such as {{"term": {{"lang": "en"}}}}.'
        ) from error
    return clause["query"] if list(clause) == ["query"] else clause


def _build_json_report(tuning: Tuning) -> dict[str, Any]:
    return {
        **msgspec.to_builtins(tuning.profile.about),
        "path": str(tuning.profile.path),
        "verdicts": [classification._asdict() for classification in tuning.fields],
        "set": tuning.chosen and tuning.chosen.number,
        "sets": [
            {
                "number": category_set.number,
                "bound": category_set.bound,
                "score": category_set.compute_score(),
                "categories": list(category_set.shares),
                **category_set.factors._asdict(),
            }
            for category_set in tuning.sets
        ],
        "changes": [change._asdict() for change in tuning.changes],
    }


def _print_tables(tuning: Tuning, lexicon: Lexicon, *, all_sets: bool) -> None:
    def format_definition(synset_id: str, width: int = 45) -> str:
        return shorten(lexicon.synsets[synset_id].definition, width, placeholder="...")

    classifications = sorted(tuning.fields, key=lambda classification: not classification.prose)
    print_table(
        ("field", "expands", "why"),
        [(field, "yes" if is_prose else "no", reason) for field, is_prose, reason in classifications],
        title="Fields (--fields overrides)",
    )
    if tuning.chosen:
        print()
        print_table(
            ("category", "nouns", "meaning"),
            [
                (c.label, f"{c.share:.0%}", format_definition(c.id, 70))
                for c in tuning.profile.about.categories
            ],
            title=f"Categories: set {tuning.chosen.number} of {len(tuning.sets)} (see --sets)",
        )
    if all_sets and tuning.sets:
        print()
        _print_category_sets(tuning, lexicon)
    if changes := tuning.changes[:_MAX_PRINTED_CHANGES]:
        print()
        print_table(
            ("word", "in general", "in this index", "prior"),
            [
                (c.word, format_definition(c.before), format_definition(c.after), f"{c.prior:.0%}")
                for c in changes
            ],
            title=f"Words whose leading sense changed: {len(changes)} of {len(tuning.changes):,}",
        )


def _print_category_sets(tuning: Tuning, lexicon: Lexicon) -> None:
    rows = [
        (
            f"{category_set.number}{' *' * (category_set is tuning.chosen)}",
            str(len(category_set.shares)),
            *(f"{value:.2f}" for value in (*category_set.factors, category_set.compute_score())),
            ", ".join(get_first_lemma(lexicon.synsets[id]) for id in list(category_set.shares)[:4]),
        )
        for category_set in tuning.sets
    ]
    columns = ("set", "size", "generality", "coverage", "discrimination", "1/ambiguity", "score", "largest")
    print_table(columns, rows, title="Sets of categories (choose one with --set)")


def _format_summary(about: ProfileMetadata, lexicon: Lexicon, encoder_problem: str | None) -> list[str]:
    lines = [f"Sampled {about.sampled:,} of {about.documents:,} documents."]
    languages = dict.fromkeys([about.language, *map(about.field_languages.get, about.fields)])
    for language in languages:
        fields = [field for field in about.fields if about.field_languages.get(field) == language]
        lines.append(f"Language: {language or 'unknown'}" + f" ({', '.join(fields)})" * (len(languages) > 1))
        if language not in lexicon.about.languages:
            code = language or "LANG"
            lines.append(
                "The lexicon lacks that language, so the profile holds no senses for it. To add them, run "
                f"`{lexicon.format_build_command(code)}` and tune with `--language {code}`."
            )
    if about.encoder:
        return [*lines, f"Encoder: {about.encoder}"]
    return [*lines, f"Encoder: none, so the profile has no vectors. {encoder_problem or ''}".rstrip()]
