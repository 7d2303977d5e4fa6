"""`expander check`."""

from typing import Annotated

import typer

from expander.cli import connection, flags
from expander.cli.output import print_json, print_table
from expander.cli.serve import Fields, Indices, RuleSets, parse_rule_sets
from expander.storage.name_lists import split_names
lazy from expander.engine import Engine
lazy from expander.library import Expander
lazy from expander.service.diagnosis import diagnose_index

app = typer.Typer()


@app.command()
def check(
    index: Annotated[str, typer.Argument(help="An index, alias or pattern.")],
    fields: Fields = None,
    indices: Indices = None,
    model: flags.Model = None,
    rules: flags.RulesFile = None,
    rule_sets: RuleSets = None,
    url: connection.Url = None,
    cloud_id: connection.CloudId = None,
    api_key: connection.ApiKey = None,
    username: connection.Username = None,
    password: connection.Password = None,
    ca_certs: connection.CaCerts = None,
    home: flags.Home = None,
    json: flags.Json = False,
) -> None:
    """Report whether the proxy will expand an index, and if not, why. Exit with 1 if it will not."""
    expander = Expander.load(
        home, model=model, rules=rules, rule_sets=parse_rule_sets(rule_sets), fields=",".join(fields or ())
    )
    with Engine(
        url,
        api_key=api_key,
        username=username,
        password=password,
        cloud_id=cloud_id,
        ca_certs=ca_certs,
        timeout=30,
    ) as engine:
        findings = list(diagnose_index(engine, expander, index, split_names(",".join(indices or ())), model))
    expands = all(finding.status != "problem" for finding in findings)
    if json:
        print_json({"index": index, "expands": expands, "findings": findings})
    else:
        print_table(("Check", "Status", "Detail"), [(f.subject, f.status, f.detail) for f in findings])
        print(f"\nSearches of {index} will {'' if expands else 'not '}be expanded.")
    raise typer.Exit(0 if expands else 1)
