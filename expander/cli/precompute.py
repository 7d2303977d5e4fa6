"""`expander precompute`"""

from itertools import batched
from typing import Annotated

from typer import Option, Typer

from expander.cli import flags
from expander.encoder import get_unavailable_reason
from expander.errors import InputError
from expander.library import Expander
from expander.senses.vector_cache import get_vector_cache, list_ambiguous_senses, list_word_forms
from expander.storage.progress import show_progress, track_progress

app = Typer()

_SENSE_BATCH_SIZE, _WORD_BATCH_SIZE = 4_000, 30_000
"""Vectors are stored after each batch, so an interrupted run resumes."""


@app.command()
def precompute(
    limit: Annotated[
        int | None,
        Option(envvar="EXPANDER_LIMIT", min=1, help="Encode only this many of the commonest words' senses."),
    ] = None,
    model: flags.Model = None,
    home: flags.Home = None,
) -> None:
    """Encode words and their senses in advance, so that no search waits for them."""
    expander = Expander.load(home, model=model)
    if not expander.encoder:
        raise InputError(
            get_unavailable_reason(model) or "The model is `none`. Name an encoder with --model."
        )
    vectors = get_vector_cache(expander.lexicon, expander.encoder)
    sense_ids = list_ambiguous_senses(expander.lexicon)[:limit]
    words = [] if limit else list_word_forms(expander.lexicon)
    common_words, rare_words = words[:_WORD_BATCH_SIZE], words[_WORD_BATCH_SIZE:]
    with show_progress() as progress:
        # A search waits longest for a gloss, so only the commonest words precede the senses.
        vectors.precompute((), track_progress(common_words, "Encoding words", None, progress))
        tracked_ids = track_progress(sense_ids, "Encoding senses", len(sense_ids), progress)
        for batch in batched(tracked_ids, _SENSE_BATCH_SIZE, strict=False):
            vectors.precompute(batch)
            vectors.save()  # Raises the StoreError that `precompute` suppresses.
        tracked_words = track_progress(rare_words, "Encoding rarer words", len(rare_words), progress)
        for batch in batched(tracked_words, _WORD_BATCH_SIZE, strict=False):
            vectors.precompute((), batch)
    if not limit:
        vectors.mark_complete()
    print(f"Stored the vectors of {len(sense_ids):,} senses in {vectors.path}.")
