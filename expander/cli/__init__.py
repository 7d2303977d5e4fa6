"""The `expander` command.

Each command is the `app` of the module of its name. Only the one that runs is imported, which keeps start-up
short.
"""

import io
import os
import sys
from importlib import import_module
lazy from importlib.metadata import version

import typer

from expander.errors import ExpanderError
lazy from expander.storage.file_format import Store

COMMANDS = (
    "demo",
    "expand",
    "senses",
    "classes",
    "tag",
    "serve",
    "check",
    "tune",
    "precompute",
    "audit",
    "bench",
    "build",
    "export",
    "templates",
)
_SHORT_COMMANDS = ("expand", "senses", "classes")


def _show_version(is_requested: bool) -> None:
    if is_requested:
        print(version("expander"))
        raise typer.Exit


def _declare_global_options(
    _: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Sense-aware query expansion for Elasticsearch and OpenSearch."""


def _run_command(arguments: list[str]) -> None:
    app = typer.Typer(
        callback=_declare_global_options,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [name for name in COMMANDS if name in arguments[:1]] or COMMANDS:
        app.add_typer(import_module(f"expander.cli.{name}").app)
    try:
        app(arguments, prog_name="expander")
    finally:
        _flush_stdout()


def _flush_stdout() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would flush once more as it exits, and fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def main(arguments: list[str] | None = None) -> None:
    if arguments is None and sys.argv[1:] and sys.argv[1] in _SHORT_COMMANDS:
        Store.use_snapshots = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows gives a file or a pipe a legacy code page.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        _run_command(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        sys.exit(1)
    except OSError as error:
        sys.exit(f"Error: {error.filename or 'Reading or writing failed'}: {error.strerror or error}.")
    except UnicodeEncodeError:
        sys.exit("Error: An argument is not UTF-8 text. Set your terminal or script to UTF-8.")
    except ModuleNotFoundError as error:
        sys.exit(
            f"Error: This command needs the package {error.name}, which is not installed. Install Expander "
            "with its dependencies, or use the Docker image's `tools` target."
        )
    except ExpanderError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
