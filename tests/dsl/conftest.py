from itertools import count

import pytest

from expander import Expander
from tests.support.lexicons import build_tiny_lexicon
from tests.support.searches import Searcher

TEXT = {"type": "text"}


@pytest.fixture(scope="module")
def make_searcher(engine, make_index, tmp_path_factory):
    """Return a function that makes a `Searcher` of documents and a lexicon. A bare string is a `body`."""
    numbers = count()

    def create_searcher(
        documents, synonyms=(), siblings=(), *, mappings=None, settings=None, fields=("title", "body")
    ):
        documents = {
            number: {"body": d} if isinstance(d, str) else d for number, d in enumerate(documents, 1)
        }
        index = make_index(documents, mappings or {"title": TEXT, "body": TEXT}, settings)
        home = build_tiny_lexicon(tmp_path_factory.mktemp(f"home{next(numbers)}"), synonyms, siblings)
        return Searcher(engine, index, Expander.load(home, fields=fields, model="none"))

    return create_searcher
