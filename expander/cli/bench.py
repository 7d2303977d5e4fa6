"""`expander bench`: compare Expander with the plain search and with its peers."""

import signal
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from expander.cli import connection, flags
from expander.cli.output import print_json, print_table
from expander.errors import InputError
lazy from expander.bench.experiment import Experiment, create_output_directory
lazy from expander.bench.report import SUMMARY_COLUMNS, Report
lazy from expander.engine import Engine
lazy from expander.lexicon.first_use import open_lexicon
lazy from expander.local import ensure_engine
lazy from expander.storage.home import find_home
lazy from expander.storage.progress import show_progress
lazy from expander.storage.query_template import QueryTemplate

app = typer.Typer()


_create_option = partial(flags.create_option, prefix="EXPANDER_BENCH")


@app.command()
def bench(
    collections: Annotated[
        list[Path],
        Argument(
            metavar="COLLECTION...", help="BEIR directories, TREC qrels, or judgments as a CSV from Quepid."
        ),
    ],
    topics: Annotated[
        Path | None, _create_option("topics", "The queries for a qrels file: TREC topics or TSV.")
    ] = None,
    docs: Annotated[
        Path | None, _create_option("docs", "Documents to load: JSON Lines, CSV or TREC files.")
    ] = None,
    index: Annotated[
        str | None, _create_option("index", "Search this index of yours, and load nothing.")
    ] = None,
    fields: Annotated[str | None, _create_option("fields", "The fields to search, as title^2,text.")] = None,
    template: Annotated[
        Path | None, _create_option("template", "Your search body, with {{query}} where the text goes.")
    ] = None,
    id_field: Annotated[
        str | None, _create_option("id-field", "The field that holds the judgments' ids.")
    ] = None,
    methods: Annotated[
        str | None,
        _create_option("methods", "What to compare, as rm3,hybrid_rrf,balanced+profile+feedback."),
    ] = None,
    runs: Annotated[
        list[Path] | None, _create_option("run", "A TREC run to compare too. Repeat it for several.")
    ] = None,
    baseline: Annotated[str, _create_option("baseline", "The method or run to compare against.")] = "plain",
    measures: Annotated[
        str | None, _create_option("measures", "The measures, as nDCG@10,P@5,RR. The first is compared.")
    ] = None,
    rm3_documents: Annotated[int, _create_option("rm3-documents", "RM3's feedback documents.")] = 10,
    rm3_terms: Annotated[int, _create_option("rm3-terms", "RM3's feedback terms.")] = 10,
    rm3_query_weight: Annotated[
        float, _create_option("rm3-query-weight", "The original query's share in RM3.")
    ] = 0.5,
    from_language: Annotated[
        str | None, _create_option("from", "The queries' language. Picks queries.LANG.jsonl.", metavar="LANG")
    ] = None,
    to_language: Annotated[
        str | None, _create_option("to", "The documents' language.", metavar="LANG")
    ] = None,
    analyzer: Annotated[
        str | None, _create_option("analyzer", "For loaded documents. By default, their language's.")
    ] = None,
    split: Annotated[str, _create_option("split", "Which qrels of a BEIR directory to use.")] = "test",
    queries: Annotated[
        int | None, _create_option("queries", "Use only this many queries of each.", min=1)
    ] = None,
    depth: Annotated[int, _create_option("depth", "How many hits to fetch, which bounds MAP.")] = 100,
    relevant: Annotated[
        int, _create_option("relevant", "The lowest grade that binary measures count.", min=1)
    ] = 1,
    out: Annotated[
        Path | None, _create_option("out", "Write an HTML report, JSON and TREC runs to this directory.")
    ] = None,
    url: connection.Url = None,
    cloud_id: connection.CloudId = None,
    api_key: connection.ApiKey = None,
    username: connection.Username = None,
    password: connection.Password = None,
    ca_certs: connection.CaCerts = None,
    rules: flags.RulesFile = None,
    model: flags.Model = None,
    home: flags.Home = None,
    json: flags.Json = False,
) -> None:
    """Measure ranking quality against the plain search and other kinds of expansion.

    With no --url, it runs an OpenSearch of its own.
    """
    if index and not (url or cloud_id):
        raise InputError(f"Say where {index} is, with --url.")
    if index and (docs or analyzer):
        raise InputError("--index searches your index as it is, so it cannot go with --docs or --analyzer.")
    source_language, target_language = (code and code.lower() for code in (from_language, to_language))
    # SIGTERM must delete the temporary indices, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        experiment = Experiment(
            collections,
            (methods or "").lower(),
            topics=topics,
            docs=docs,
            split=split,
            queries=queries,
            measures=measures,
            baseline=baseline,
            runs=runs or (),
            relevant=relevant,
            index=index,
            fields=fields,
            template=QueryTemplate.read(template) if template else None,
            id_field=id_field,
            analyzer=analyzer,
            from_language=source_language,
            to_language=target_language,
            home=home,
            rules=rules,
            model=model,
            depth=depth,
            rm3_documents=rm3_documents,
            rm3_terms=rm3_terms,
            rm3_query_weight=rm3_query_weight,
        )
        lexicon = open_lexicon(find_home(home))
        if source_language not in (None, target_language or "en"):
            lexicon.get_vocabulary(source_language)
            lexicon.get_vocabulary(target_language)
        if out:
            create_output_directory(out)
        engine = Engine(
            None if cloud_id else stack.enter_context(ensure_engine(url)),
            cloud_id=cloud_id,
            api_key=api_key,
            username=username,
            password=password,
            ca_certs=ca_certs,
        )
        report = experiment.run(stack.enter_context(engine), stack.enter_context(show_progress()))
    if json:
        print_json(report.to_dict())
    else:
        _print_report(report)
    if out:
        report.write(out)
        print(f"Wrote {out / 'report.html'}, with JSON and TREC runs beside it.", file=sys.stderr)


def _print_report(report: Report) -> None:
    for comparison in report.collections:
        title = f"{comparison.collection}: {len(comparison.queries):,} queries on {report.engine}"
        print_table(comparison.columns, [result.format_row() for result in comparison.results], title=title)
        print(*(f"Note: {note}" for note in comparison.notes), "", sep="\n")
    if len(report.collections) > 1:
        title = f"Change in {report.collections[0].measures[0]} over {len(report.collections)} collections"
        print_table(SUMMARY_COLUMNS, [summary.format_row() for summary in report.summary], title=title)
