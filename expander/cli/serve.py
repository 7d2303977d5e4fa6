"""`expander serve`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from expander.cli.connection import ApiKey, CaCerts, CloudId, Password, Username, create_cluster_option
from expander.cli.flags import Home, Model, RulesFile, create_option
from expander.errors import InputError
from expander.expansion.model import Mode
from expander.service.settings import LogLevel, Settings
from expander.storage.name_lists import split_names
lazy from expander import service

app = typer.Typer()

_create_listener_option = partial(create_option, rich_help_panel="Listener")


Names = list[str] | None
Fields = Annotated[
    Names,
    create_option("fields", "The text fields to expand, such as title,body or *_text.", metavar="NAMES"),
]
Indices = Annotated[
    Names,
    create_option("indices", "Expand only on indices that match these patterns.", metavar="NAMES"),
]
RuleSets = Annotated[
    Names,
    create_option("rule-set", "Rules that the option rule_set selects. Repeatable.", metavar="NAME=FILE"),
]


def parse_rule_sets(pairs: Names) -> dict[str, tuple[Path, ...]]:
    rule_sets: dict[str, tuple[Path, ...]] = {}
    for pair in pairs or ():
        name, _, path = pair.partition("=")
        if not name or not path:
            raise InputError(f"Cannot parse --rule-set {pair!r}. Write NAME=FILE, as in sale=sale-rules.txt.")
        rule_sets[name] = (*rule_sets.get(name, ()), Path(path))
    return rule_sets


@app.command()
def serve(
    upstream: Annotated[
        Names, create_cluster_option("upstream", "A node's URL. Repeat it, or use commas.", metavar="URL")
    ] = None,
    fields: Fields = None,
    indices: Indices = None,
    mode: Annotated[
        Mode,
        create_option("mode", "The default: off, literal, precise, balanced or broad.", metavar="MODE"),
    ] = Settings.mode,
    feedback: Annotated[
        bool, create_option("feedback", "Re-rank with feedback, unless a search sets the option.")
    ] = False,
    relax: Annotated[
        bool, create_option("relax", "Relax searches with too few hits, unless they set the option.")
    ] = False,
    model: Model = None,
    rules: RulesFile = None,
    rule_sets: RuleSets = None,
    variants: Annotated[
        Names, create_option("variants", "The variant names that label metrics.", metavar="NAMES")
    ] = None,
    max_clauses: Annotated[
        int, create_option("max-clauses", "The clause budget of one search.", min=1)
    ] = Settings.max_clauses,
    shadow: Annotated[
        bool, create_option("shadow", "Compute and count rewrites, but send originals.")
    ] = False,
    home: Home = None,
    host: Annotated[str, _create_listener_option("host", "The address to listen on.")] = Settings.host,
    port: Annotated[int, _create_listener_option("port", "The port.", min=0, max=65535)] = Settings.port,
    workers: Annotated[
        int, _create_listener_option("workers", "Worker processes. Use one per core.", min=1)
    ] = Settings.workers,
    tls_cert: Annotated[
        Path | None, _create_listener_option("tls-cert", "Serve HTTPS with this PEM file.")
    ] = None,
    tls_key: Annotated[Path | None, _create_listener_option("tls-key", "The certificate's key.")] = None,
    max_body: Annotated[
        int,
        _create_listener_option("max-body", "The largest body to expand, in decompressed bytes.", min=1),
    ] = Settings.max_body,
    grace: Annotated[
        int,
        _create_listener_option("grace", "Seconds that requests may take to finish at shutdown.", min=1),
    ] = Settings.grace,
    precompute: Annotated[
        bool,
        typer.Option(
            envvar="EXPANDER_PRECOMPUTE", help="Store missing sense vectors in a background process."
        ),
    ] = True,
    log_level: Annotated[
        LogLevel,
        _create_listener_option(
            "log-level",
            "debug (each request), info, warning or error.",
            case_sensitive=False,
            metavar="LEVEL",
        ),
    ] = Settings.log_level,
    cloud_id: CloudId = None,
    api_key: ApiKey = None,
    username: Username = None,
    password: Password = None,
    ca_certs: CaCerts = None,
    timeout: Annotated[
        float, create_cluster_option("timeout", "The read timeout for a node, in seconds.", min=0.01)
    ] = Settings.timeout,
    mappings_ttl: Annotated[
        float, create_cluster_option("mappings-ttl", "Seconds to cache mappings and aliases.", min=0)
    ] = Settings.mappings_ttl,
    adapt_clients: Annotated[
        bool, create_cluster_option("adapt-clients", "Let Elastic's own clients talk to OpenSearch.")
    ] = False,
) -> None:
    """Serve the API and the playground, and with --upstream proxy a cluster."""
    arguments = dict(locals())
    for name in ("upstream", "fields", "indices", "variants"):
        arguments[name] = split_names(",".join(arguments[name] or ()))
    arguments |= {"rules": tuple(rules or ()), "rule_sets": parse_rule_sets(rule_sets)}
    service.serve(Settings(**arguments))
