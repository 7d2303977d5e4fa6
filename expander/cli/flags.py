"""Flags that several commands share. Every setting is a flag and an `EXPANDER_*` variable."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from expander.expansion import model


def create_option(name: str, help: str, *, prefix: str = "EXPANDER", **settings: Any) -> Any:
    """Return the flag `--some-name`, with the environment variable `<prefix>_SOME_NAME`."""
    return Option(f"--{name}", envvar=f"{prefix}_{name.upper().replace('-', '_')}", help=help, **settings)


Home = Annotated[Path | None, create_option("home", "The directory for lexicons, profiles and models.")]
Json = Annotated[bool, create_option("json", "Write JSON alone to standard output.")]
Index = Annotated[str | None, create_option("index", "Use this index's profile and rules.")]
RulesFile = Annotated[
    list[Path] | None, create_option("rules", "A rules, Solr synonyms or Querqy file. Repeatable.")
]
Model = Annotated[
    str | None,
    create_option(
        "model",
        "The sentence encoder. The default is sentence-transformers/all-MiniLM-L6-v2.",
        metavar="NAME|DIRECTORY|none",
    ),
]
Mode = Annotated[model.Mode, create_option("mode", "How much to add.", case_sensitive=False)]
From = Annotated[str | None, create_option("from", "The language of the queries, or auto.", metavar="LANG")]
To = Annotated[str | None, create_option("to", "The language of the documents.", metavar="LANG")]
