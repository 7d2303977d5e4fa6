"""`expander audit`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Argument, Option, Typer

from expander.cli import connection, flags
from expander.cli.output import print_json, print_table
from expander.errors import InputError
from expander.search.options import parse_keyword_options
lazy from expander.audit import AuditReport, AuditSetup, audit_queries, read_query_log, tables
lazy from expander.audit.page import render_page
lazy from expander.audit.suggestions import format_rules_file
lazy from expander.engine import Engine
lazy from expander.library import Expander
lazy from expander.storage.progress import show_progress
lazy from expander.storage.query_template import QueryTemplate

app = Typer()

_TERMINAL_ROW_COUNT = 10
_SWITCH_VALUES = {"true": True, "on": True, "false": False, "off": False}


class _SetupSettings(msgspec.Struct, frozen=True):
    """The settings that `--compare` can override."""

    mode: str
    rules: list[Path]
    feedback: bool
    relax: bool
    model: str | None
    home: Path | None


_create_option = partial(flags.create_option, prefix="EXPANDER_AUDIT")


@app.command()
def audit(
    query_log: Annotated[
        Path,
        Argument(
            metavar="QUERY_LOG",
            help="A plain list, CSV, TSV, JSON Lines or User Behavior Insights log. - is standard input.",
        ),
    ],
    index: Annotated[str, Option(envvar="EXPANDER_INDEX", help="The index, alias or pattern to search.")],
    template: Annotated[
        Path | None, _create_option("template", "Your search body, with {{query}} where the text goes.")
    ] = None,
    fields: Annotated[
        str | None,
        Option(
            envvar="EXPANDER_FIELDS",
            help="The fields to expand, and without a template to search, as title^2,text.",
        ),
    ] = None,
    mode: flags.Mode = "balanced",
    rules: flags.RulesFile = None,
    feedback: Annotated[bool, Option("--feedback", envvar="EXPANDER_FEEDBACK", help="Use feedback.")] = False,
    relax: Annotated[
        bool, Option("--relax", envvar="EXPANDER_RELAX", help="Relax searches with few hits.")
    ] = False,
    from_language: flags.From = None,
    to_language: flags.To = None,
    compare: Annotated[
        list[str] | None,
        _create_option(
            "compare",
            "Also audit a set-up that differs in mode, rules, feedback, relax, model or home. Repeatable.",
            metavar="SETTING=VALUE",
        ),
    ] = None,
    out: Annotated[
        Path | None, _create_option("out", "Write the HTML page, JSON and suggested rules to this directory.")
    ] = None,
    limit: Annotated[
        int | None, _create_option("limit", "Audit only this many of the most frequent queries.", min=1)
    ] = None,
    query_column: Annotated[
        str | None, _create_option("query-column", "The log's column or key for the text.")
    ] = None,
    count_column: Annotated[
        str | None, _create_option("count-column", "The log's column or key for the count.")
    ] = None,
    title_field: Annotated[
        str | None, _create_option("title-field", "The field to show for a document.")
    ] = None,
    concurrency: Annotated[
        int, _create_option("concurrency", "How many requests may be in flight.", min=1, max=32)
    ] = 3,
    url: connection.Url = None,
    cloud_id: connection.CloudId = None,
    api_key: connection.ApiKey = None,
    username: connection.Username = None,
    password: connection.Password = None,
    ca_certs: connection.CaCerts = None,
    model: flags.Model = None,
    home: flags.Home = None,
    json: flags.Json = False,
) -> None:
    """Report what expansion does to a query log. It only reads from the cluster."""
    settings = [_SetupSettings(mode, rules or [], feedback, relax, model, home)]
    if compare:
        settings.append(_override_settings(settings[0], compare))
    query_template = (
        QueryTemplate.read(template, keep_keys=("aggs", "aggregations", "ext")) if template else None
    )
    frequencies = read_query_log(query_log, query_column, count_column)
    if limit:
        frequencies = Counter(dict(frequencies.most_common(limit)))
    if out:
        _write_files(out, {})
    setups = [_load_setup(item, settings, from_language, to_language) for item in settings]
    engine = Engine(
        url, cloud_id=cloud_id, api_key=api_key, username=username, password=password, ca_certs=ca_certs
    )
    with engine, show_progress() as progress:
        report = audit_queries(
            frequencies,
            engine,
            index,
            setups,
            template=query_template,
            fields=fields,
            title_field=title_field,
            concurrency=concurrency,
            progress=progress,
        )
    if out:
        contents = {
            "report.html": render_page(report).encode(),
            "report.json": msgspec.json.encode(report),
            "suggested-rules.txt": format_rules_file(report).encode(),
        }
        _write_files(out, contents)
    if json:
        print_json(report)
    else:
        _print_report(report, out)


def _override_settings(settings: _SetupSettings, pairs: list[str]) -> _SetupSettings:
    overrides: dict[str, Any] = {}
    for pair in pairs:
        match pair.partition("="):
            case "mode", "=", value:
                overrides["mode"] = value.lower()
            case "rules", "=", value:
                overrides["rules"] = [
                    *overrides.get("rules", ()),
                    *([Path(value).expanduser()] if value else ()),
                ]
            case ("feedback" | "relax") as name, "=", value if value.lower() in _SWITCH_VALUES:
                overrides[name] = _SWITCH_VALUES[value.lower()]
            case "model", "=", value if value:
                overrides["model"] = value
            case "home", "=", value if value:
                overrides["home"] = Path(value).expanduser()
            case _:
                raise InputError(
                    f"Cannot parse --compare {pair!r}. Write mode=precise, rules=FILE, rules= (for none), "
                    "feedback=true, relax=true, model=NAME or home=DIRECTORY."
                )
    return msgspec.structs.replace(settings, **overrides)


def _load_setup(
    settings: _SetupSettings,
    all_settings: list[_SetupSettings],
    from_language: str | None,
    to_language: str | None,
) -> AuditSetup:
    """Load a set-up, and name it by its mode, rules and switches, and what differs from the other."""
    name_parts = [settings.mode, *map(str, settings.rules)]
    name_parts += [name for name in ("feedback", "relax") if getattr(settings, name)]
    for name in ("model", "home"):
        if len({getattr(item, name) for item in all_settings}) > 1:
            name_parts.append(f"{name} {getattr(settings, name) or 'default'}")
    keywords = {"mode": settings.mode, "feedback": settings.feedback, "relax": settings.relax}
    options = parse_keyword_options(keywords | {"from_language": from_language, "to_language": to_language})
    expander = Expander.load(settings.home, rules=settings.rules, model=settings.model)
    return AuditSetup(" + ".join(name_parts), expander, options)


def _write_files(output_directory: Path, contents: dict[str, bytes]) -> None:
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            (output_directory / name).write_bytes(content)
    except OSError as error:
        raise InputError(
            f"Cannot write to {output_directory}: {error.strerror}. Choose another --out."
        ) from error


def _print_report(report: AuditReport, output_directory: Path | None) -> None:
    report_tables = [
        tables.build_summary_table(report),
        tables.build_query_table(report, _TERMINAL_ROW_COUNT),
        tables.build_word_table(report, _TERMINAL_ROW_COUNT),
    ]
    if report.comparison:
        report_tables.append(tables.build_difference_table(report.comparison, _TERMINAL_ROW_COUNT))
    for title, columns, rows in report_tables:
        if rows:
            print_table(columns, ([cell[:70] for cell in row] for row in rows), title=title)
            print()
    if report.comparison and not report.comparison.differences:
        print("The two set-ups return the same results.")
    for note in report.notes:
        print(note)
    print(f"Suggested rules: {len(report.suggested_rules):,}.", end=" ")
    if output_directory:
        print(f"See {output_directory / 'suggested-rules.txt'} and {output_directory / 'report.html'}.")
    else:
        print("Add --out DIRECTORY to write them, with an HTML report.")
