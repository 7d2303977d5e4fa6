"""`expander templates`: index templates that suit expansion."""

import re
from pathlib import Path
from typing import Annotated

import typer

from expander.cli.connection import ApiKey, CaCerts, CloudId, Password, Url, Username
from expander.cli.flags import Json
from expander.cli.output import print_json, print_table
from expander.errors import InputError
lazy from expander.dsl.analyzers import LANGUAGE_ANALYZERS
lazy from expander.engine import Engine, EngineError, templates
lazy from expander.storage.name_lists import split_names
lazy from expander.storage.readers import read_lines

app = typer.Typer(name="templates", help="Install index templates that suit expansion.", no_args_is_help=True)

_SYNONYMS_REMEDY = "Use rules from `expander export synonyms`. A --synonyms-path must exist on every node."


@app.command("install")
def install_templates(
    pattern: Annotated[
        str | None,
        typer.Option(envvar="EXPANDER_PATTERN", help="Apply the templates to new indices of these names."),
    ] = None,
    language: Annotated[
        str, typer.Option(envvar="EXPANDER_LANGUAGE", help="The documents' language.")
    ] = "en",
    synonyms: Annotated[
        Path | None,
        typer.Option(
            envvar="EXPANDER_SYNONYMS", help="Search with this file from `expander export synonyms`."
        ),
    ] = None,
    synonyms_set: Annotated[
        str | None,
        typer.Option(envvar="EXPANDER_SYNONYMS_SET", help="Search with this Elasticsearch synonyms set."),
    ] = None,
    synonyms_path: Annotated[
        str | None,
        typer.Option(
            envvar="EXPANDER_SYNONYMS_PATH", help="Search with this file in each node's config directory."
        ),
    ] = None,
    prefix: Annotated[
        str, typer.Option(envvar="EXPANDER_PREFIX", help="The start of the templates' names.")
    ] = "expander",
    url: Url = None,
    cloud_id: CloudId = None,
    api_key: ApiKey = None,
    username: Username = None,
    password: Password = None,
    ca_certs: CaCerts = None,
    as_json: Json = False,
) -> None:
    """Install component templates, and with --pattern an index template. Existing indices do not change."""
    language = language.lower()
    if language not in LANGUAGE_ANALYZERS:
        raise InputError(f"The engine has no analyzer for {language!r}. Use {', '.join(LANGUAGE_ANALYZERS)}.")
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]*", prefix):
        raise InputError(f"The prefix {prefix!r} is not valid. Use lower-case letters, digits and hyphens.")
    synonym_source_count = sum(map(bool, (synonyms, synonyms_set, synonyms_path)))
    if synonym_source_count > 1:
        raise InputError("Give only one of --synonyms, --synonyms-set and --synonyms-path.")
    if synonym_source_count and language != "en":
        raise InputError("The synonyms template is for English. Add the rules to an analyzer of your own.")

    # The engine uses the first dynamic template that matches a new field, so the catch-all comes last.
    components = {
        f"{prefix}-tags": templates.read_template("tags"),
        f"{prefix}-languages": templates.read_template("languages"),
        f"{prefix}-text-{language}": templates.build_text_template(LANGUAGE_ANALYZERS[language]),
    }
    patterns = split_names(pattern)
    label = re.sub(r"[^a-z0-9]+", "-", " ".join(patterns).lower()).strip("-")
    if synonym_source_count:
        # Rules are pruned for one index, so each pattern has its own.
        components[f"{prefix}-synonyms-{label}".rstrip("-")] = templates.build_synonyms_template(
            rules=_read_rules(synonyms) if synonyms else None, synonyms_set=synonyms_set, path=synonyms_path
        )
    indices = {f"{prefix}-{label or 'all'}": templates.build_index_template(patterns, list(components))}
    with Engine(
        url, cloud_id=cloud_id, api_key=api_key, username=username, password=password, ca_certs=ca_certs
    ) as engine:
        if synonyms_set:
            templates.require_synonyms_set(engine, synonyms_set)
        try:
            results = templates.install_templates(engine, components, indices if patterns else {})
        except EngineError as error:
            if error.status == 400 and f"{prefix}-synonyms" in str(error):
                raise InputError(f"{error} {_SYNONYMS_REMEDY}") from error
            raise
    if as_json:
        print_json(results)
        return
    print_table(("Template", "Result"), results.items())
    if patterns:
        print(f"New indices that match {pattern} use them.")
    else:
        print(
            "List them, in this order, under composed_of in your index template, or run again with --pattern."
        )


def _read_rules(path: Path) -> list[str]:
    rules = [rule for line in read_lines(path) if (rule := line.strip()) and not rule.startswith("#")]
    if not rules or rules[0].startswith("{"):
        raise InputError(f"{path} holds no rules in Solr's format. Write it with `expander export synonyms`.")
    return rules
