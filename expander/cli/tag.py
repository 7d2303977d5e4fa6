"""`expander tag`: stream a file's nouns, with their classes and senses, as JSON Lines."""

import logging
import sys
from typing import Annotated, Literal

import msgspec
import typer
from typer import Argument, Option

from expander.cli import flags
from expander.errors import InputError
lazy from expander.encoder import load_encoder
lazy from expander.lexicon.first_use import open_lexicon
lazy from expander.profile import ProfileRegistry
lazy from expander.storage.home import find_home
lazy from expander.tagging import Tagger
lazy from expander.tagging.records import tag_file

app = typer.Typer()


@app.command()
def tag(
    file: Annotated[
        str, Argument(help="Plain text, JSON Lines or CSV. With - or none, standard input.")
    ] = "-",
    fields: Annotated[
        str | None,
        Option(
            envvar="EXPANDER_TAG_FIELDS", help="The fields to tag, as title,body. Default: those of prose."
        ),
    ] = None,
    format: Annotated[
        Literal["text", "jsonl", "csv"] | None,
        Option(envvar="EXPANDER_TAG_FORMAT", case_sensitive=False, help="If the file's name does not tell."),
    ] = None,
    index: Annotated[
        str | None, Option(envvar="EXPANDER_INDEX", help="Use this index's sense priors and categories.")
    ] = None,
    language: Annotated[
        str | None, Option(envvar="EXPANDER_TAG_LANGUAGE", metavar="LANG", help="The text's language.")
    ] = None,
    keep: Annotated[
        float,
        Option(envvar="EXPANDER_TAG_KEEP", min=0, max=1, help="The share of a noun's probability to keep."),
    ] = 0.9,
    prune: Annotated[
        Literal["priors", "categories"],
        Option(envvar="EXPANDER_TAG_PRUNE", case_sensitive=False, help="How to prune senses."),
    ] = "priors",
    model: flags.Model = None,
    context_limit: Annotated[
        int,
        Option(
            envvar="EXPANDER_TAG_CONTEXT_LIMIT",
            min=0,
            metavar="BYTES",
            help="Larger input is tagged without the encoder, which is much slower than priors.",
        ),
    ] = 2_000_000,
    home: flags.Home = None,
    _json: Annotated[bool, Option("--json", hidden=True, help="The output is JSON Lines anyway.")] = False,
) -> None:
    """Tag each noun with its class and senses, and write JSON Lines that are ready to index."""
    if file == "-" and sys.stdin.isatty():
        raise InputError("Name a file to tag, or pipe text in: echo 'a baseball' | expander tag")
    home_directory = find_home(home)
    profile = None
    if index:
        profiles = ProfileRegistry(home_directory)
        if not (profile := profiles.get(index) or profiles.find(index.split(","))):
            raise InputError(f"There is no profile for {index!r}. Run `expander tune {index}` first.")
    tagger = Tagger(
        open_lexicon(home_directory),
        profile,
        language,
        keep=keep,
        prune=prune,
        encoder=load_encoder(model, home_directory),
    )
    logger = logging.getLogger("expander")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)

    encode, output = msgspec.json.Encoder().encode, sys.stdout.buffer
    for record in tag_file(tagger, file, fields=fields, format=format, context_limit=context_limit):
        output.write(encode(record) + b"\n")
        if file == "-":
            output.flush()  # The process that writes to the pipe may be waiting for this record.
    output.flush()
