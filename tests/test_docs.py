"""The examples in the README and in docs/ run, against the sample catalogue on a real engine.

`console` blocks cannot run here, so only their flags are checked.
"""

import os
import re
import shlex
import sys
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_command

from expander.cli import COMMANDS
from expander.demo import load_catalogue
from expander.storage.home import get_lexicon_path
from tests.support.documentation import read_code_blocks, run_examples
from tests.support.serving import run_service

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
RELEASED_PAGES = sorted(ROOT.glob("tests/compatibility/examples/*.md"))
"""The examples that release 0.1.0 documented."""


def parametrize_pages(*languages, pages=PAGES):
    pages = [
        page for page in pages if not languages or any(b[0] in languages for b in read_code_blocks(page))
    ]
    names = [f"released-{page.stem}" if page in RELEASED_PAGES else page.name for page in pages]
    return pytest.mark.parametrize("page", pages, ids=names)


def list_example_pages():
    """Leave out a released page whose examples are all still documented, and the recipes.

    The recipes need other versions of our dependencies, so .ci/check_installs.py runs them.
    """
    current_blocks = {block for page in PAGES for block in read_code_blocks(page)}
    changed_pages = [page for page in RELEASED_PAGES if not current_blocks.issuperset(read_code_blocks(page))]
    return [page for page in PAGES if page.name != "recipes.md"] + changed_pages


@pytest.fixture(scope="module")
def shop(engine):
    if engine.index_exists("shop"):
        pytest.skip("The cluster has an index named shop already, and the examples would use it.")
    load_catalogue(engine, "shop")
    yield
    engine.delete_index("shop")


@parametrize_pages("python", "sh", pages=list_example_pages())
def test_the_examples_run(page, shop, engine_url, home, tmp_path, monkeypatch):
    page_home = tmp_path / "home"
    page_home.mkdir()
    get_lexicon_path(page_home).symlink_to(get_lexicon_path(home))
    (page_home / "vectors").symlink_to(home / "vectors")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EXPANDER_HOME", str(page_home))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    with run_service(home=page_home, upstream=engine_url, fields="title,description") as proxy_url:
        run_examples(page, {"http://localhost:9200": engine_url, "http://localhost:9280": proxy_url})


def list_flags(name):
    command = get_command(import_module(f"expander.cli.{name}").app)
    flags, queue = {"--help"}, [command]
    for command in queue:
        flags.update(flag for p in command.params for flag in (*p.opts, *p.secondary_opts))
        queue += getattr(command, "commands", {}).values()
    return flags


@parametrize_pages("console")
def test_the_commands_that_cannot_run_here_use_real_flags(page):
    text = "".join(text for language, _, text in read_code_blocks(page) if language == "console").replace(
        "\\\n", " "
    )
    for line in re.findall(r"^\$ (?:\w+=\S+ )*expander (.*)", text, re.MULTILINE):
        name, *words = shlex.split(line, comments=True)
        assert name in COMMANDS
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= list_flags(name), line
    for module in re.findall(r"-m (benchmarks[\w.]*)", text):
        path = ROOT / module.replace(".", "/")
        assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), module


@parametrize_pages()
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}, anchor
