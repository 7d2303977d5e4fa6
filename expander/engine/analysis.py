"""Analyzing many texts in few requests to `_analyze`."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any

from expander.engine.errors import EngineError

_BATCH_CHARACTERS = 40_000
"""About 7,000 words. The engines reject a request that produces over 10,000 tokens."""

type _SendBatch = Callable[[list[str]], dict[str, Any]]


def analyze_texts(send: _SendBatch, texts: Sequence[str]) -> list[list[str]]:
    return [terms for batch in _split_batches(texts) for terms in _analyze_batch(send, batch)]


def _split_batches(texts: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    character_count = 0
    for text in texts:
        if batch and character_count + len(text) > _BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
        batch.append(text)
        character_count += len(text) + 1
    if batch:
        yield batch


def _analyze_batch(send: _SendBatch, texts: list[str]) -> list[list[str]]:
    try:
        tokens = send(texts)["tokens"]
    except EngineError as error:
        # The number of tokens depends on the analyzer, so only the engine can detect the overflow.
        if "max_token_count" not in str(error):
            raise
        if len(texts) > 1:
            half = len(texts) // 2
            return _analyze_batch(send, texts[:half]) + _analyze_batch(send, texts[half:])
        head, _, tail = texts[0][: len(texts[0]) // 2].rpartition(" ")
        if not head:
            raise
        remainder = tail + texts[0][len(texts[0]) // 2 :]
        return [_analyze_batch(send, [head])[0] + _analyze_batch(send, [remainder])[0]]
    # Offsets count UTF-16 units and continue across the batch, with a gap of one between texts.
    end_offsets = list(accumulate(len(text.encode("utf-16-le")) // 2 + 1 for text in texts))
    terms: list[list[str]] = [[] for _ in texts]
    for token in tokens:
        terms[bisect_right(end_offsets, token["start_offset"])].append(token["token"])
    return terms
