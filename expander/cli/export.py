"""`expander export`: Expander's knowledge in the engine's own formats."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from expander.cli.flags import Home, Index, Json, RulesFile
from expander.errors import InputError
lazy from expander.export.synonyms import MAX_SYNONYM_SET_SIZE, export_synonyms
lazy from expander.library import Expander

app = typer.Typer(
    name="export", help="Write synonym rules for the engine's own filter.", no_args_is_help=True
)


class ExportFormat(StrEnum):
    SOLR = "solr"
    SET = "set"


@app.command("synonyms")
def write_synonyms(
    index: Index = None,
    format: Annotated[
        ExportFormat,
        typer.Option(
            envvar="EXPANDER_FORMAT",
            case_sensitive=False,
            help="A Solr file, or the JSON of an Elasticsearch synonyms set.",
        ),
    ] = ExportFormat.SOLR,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", envvar="EXPANDER_OUTPUT", help="A file, in place of standard output."),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(envvar="EXPANDER_LIMIT", min=1, help="Keep the most useful rules. 10,000 for a set."),
    ] = None,
    language: Annotated[
        str | None, typer.Option(envvar="EXPANDER_LANGUAGE", help="The documents' language.")
    ] = None,
    rules: RulesFile = None,
    home: Home = None,
    as_json: Json = False,
) -> None:
    """Write the safest synonyms, pruned by an index's profile, for teams that cannot run the proxy."""
    if output and any(output.resolve() == Path(path).resolve() for path in rules or ()):
        raise InputError(f"{output} is your rules file. Write the export to another one.")
    expander = Expander.load(home, rules=rules, model="none")
    if index and not expander.resolve_scope(index).profile:
        raise InputError(f"No profile covers {index}. Run `expander tune {index}`, or leave out --index.")
    as_set = as_json or format is ExportFormat.SET
    limit = limit or (MAX_SYNONYM_SET_SIZE if as_set else None)
    export = export_synonyms(expander, index=index, language=language, limit=limit)
    data = msgspec.json.encode(export.to_synonyms_set()) + b"\n" if as_set else export.to_solr().encode()
    if output is None:
        sys.stdout.buffer.write(data)
    else:
        try:
            output.write_bytes(data)
        except OSError as error:
            raise InputError(f"Cannot write {output}: {error.strerror}.") from error
    print(f"Wrote {len(export.rules):,} rules.", *export.notes, sep="\n", file=sys.stderr)
