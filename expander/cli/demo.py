"""`expander demo`: load documents, tune, show one search, and serve the playground."""

import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlencode

import typer
from typer import Option
lazy from rich.console import Console

from expander.cli import connection, flags
from expander.errors import InputError
lazy from expander import service
lazy from expander.bench.temporary_home import create_temporary_home
lazy from expander.demo.example import DemoExample, ExampleFinder, HitSummary
lazy from expander.demo.loading import CATALOGUE, DemoCorpus, inspect_corpus, is_catalogue_index, load_corpus
lazy from expander.encoder import load_encoder
lazy from expander.engine import Engine
lazy from expander.lexicon.first_use import open_lexicon
lazy from expander.library import Expander
lazy from expander.local import ensure_engine
lazy from expander.profile import ProfileRegistry
lazy from expander.service.server import open_listener
lazy from expander.storage.home import find_home
lazy from expander.storage.name_lists import parse_field_names
lazy from expander.storage.progress import show_progress
lazy from expander.tuner import tune_index

app = typer.Typer()

_DEFAULT_PORT = 9280


@app.command("demo")
def run_demo(
    docs: Annotated[
        Path | None,
        Option(envvar="EXPANDER_DEMO_DOCS", help="Load this JSON Lines or CSV file, not the sample."),
    ] = None,
    fields: Annotated[
        str | None, Option(envvar="EXPANDER_DEMO_FIELDS", help="Your file's prose fields, as title,body.")
    ] = None,
    index: Annotated[
        str | None,
        Option(envvar="EXPANDER_DEMO_INDEX", help="The index to create: shop, or docs for a file."),
    ] = None,
    host: Annotated[str, Option(envvar="EXPANDER_HOST", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None,
        Option(envvar="EXPANDER_PORT", min=0, max=65535, help=f"By default {_DEFAULT_PORT}, or a free one."),
    ] = None,
    serve: Annotated[
        bool,
        Option(
            envvar="EXPANDER_DEMO_SERVE",
            help="With --no-serve and --url, the demo ends at once, and the index and its profile stay.",
        ),
    ] = True,
    url: connection.Url = None,
    cloud_id: connection.CloudId = None,
    api_key: connection.ApiKey = None,
    username: connection.Username = None,
    password: connection.Password = None,
    ca_certs: connection.CaCerts = None,
    home: flags.Home = None,
    model: flags.Model = None,
) -> None:
    """Try Expander on a sample catalogue, or on a file of yours.

    With no --url, it runs an OpenSearch of its own. What it creates is removed when it stops.
    """
    port = _choose_port(host, port) if serve else 0
    home = find_home(home)
    corpus = inspect_corpus(docs, open_lexicon(home), parse_field_names(fields)) if docs else CATALOGUE
    index = index or ("docs" if docs else "shop")
    is_persistent = bool(url or cloud_id) and not serve
    credentials: dict[str, Any] = {
        "cloud_id": cloud_id,
        "api_key": api_key,
        "username": username,
        "password": password,
        "ca_certs": ca_certs,
    }

    # SIGTERM must clean up, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        # On first use, compiling the lexicon and installing the engine each take about half a minute.
        with ThreadPoolExecutor(1) as pool:
            compilation = pool.submit(open_lexicon, home)
            # From the user's home, so that the download outlasts a temporary one.
            encoder = load_encoder(model, home)
            address = None if cloud_id else stack.enter_context(ensure_engine(url))
            compilation.result()
        model = str(encoder.directory) if encoder else "none"
        engine = stack.enter_context(Engine(address, **credentials))
        if not is_persistent:
            # A profile of the sample must not outlive it, or it would apply to a real index of that name.
            home = stack.enter_context(create_temporary_home(home))
        index_cleanup = stack.enter_context(ExitStack())
        if _ensure_loaded(engine, index, corpus):
            index_cleanup.callback(engine.delete_index, index)
        _ensure_tuned(engine, index, corpus, home, model)
        if is_persistent:
            # Only after tuning, because an index left by a failed run would block the next run.
            index_cleanup.pop_all()
        example = ExampleFinder(engine, Expander.load(home, model=model), index, corpus).find_best_example()
        if example:
            _print_example(example)
        else:
            print(
                "The lexicon knows none of these words. For another language: expander build --language LANG"
            )
        if serve:
            proxy = f"http://{f'[{host}]' if ':' in host else host}:{port}"
            query_string = urlencode({"index": index} | ({"q": example.word} if example else {}))
            print(f"\nPlayground:         {proxy}/_expander/?{query_string}")
            print(f"Expanded searches:  {proxy}/{index}/_search")
            print(f"The engine itself:  {engine.url}")
            print("Press Ctrl-C to stop.", flush=True)
            upstream = (address,) if address else ()
            service.serve(
                service.Settings(
                    home=home,
                    model=model,
                    upstream=upstream,
                    host=host,
                    port=port,
                    log_level="warning",
                    **credentials,
                )
            )


def _choose_port(host: str, requested_port: int | None) -> int:
    """Check that the port is available before the slow steps."""
    try:
        listener = open_listener(host, _DEFAULT_PORT if requested_port is None else requested_port)
    except InputError:
        if requested_port is not None:
            raise
        listener = open_listener(host, 0)
    with listener:
        return int(listener.getsockname()[1])


def _ensure_loaded(engine: Engine, index: str, corpus: DemoCorpus) -> bool:
    """Return whether the index is new."""
    if engine.index_exists(index):
        if corpus == CATALOGUE and is_catalogue_index(engine, index):
            return False
        raise InputError(
            f"{engine.url} already has an index {index!r}, and the demo changes no index of yours. "
            "Name a new one with --index."
        )
    with show_progress() as progress:
        count = load_corpus(engine, index, corpus, progress)
    print(
        f"Loaded {count:,} documents into {index}, to search by {', '.join(corpus.fields)}.", file=sys.stderr
    )
    return True


def _ensure_tuned(engine: Engine, index: str, corpus: DemoCorpus, home: Path, model: str) -> None:
    if ProfileRegistry(home).get_path(index).exists():
        print(f"Keeping the profile that {index} already has. `expander tune` replaces it.", file=sys.stderr)
        return
    with show_progress() as progress:
        tune_index(
            engine,
            index,
            home=home,
            model=model,
            fields=corpus.fields,
            language=corpus.language,
            progress=progress,
        )


def _print_example(example: DemoExample) -> None:
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 110)

    def print_hits(heading: str, hits: HitSummary, marker: str = "") -> None:
        console.print(f"\n{heading}", style="bold")
        for rank, text in enumerate(hits.texts, 1):
            line = " ".join("".join(c if c.isprintable() else " " for c in text[:500]).split())
            console.print(
                f"  {marker or rank} {line}", no_wrap=True, overflow="ellipsis", style=marker and "green"
            )

    word, added = example.word, ", ".join(example.added[:6]) or "nothing"
    print_hits(f'Plain: "{word}" finds {example.plain.total:,}', example.plain)
    print_hits(
        f"Expanded: those, and {example.new_hits.total:,} more (adding {added})", example.new_hits, "+"
    )
    for label, hits in example.senses:
        print_hits(f'Refined to "{word}" as {label}', hits)
