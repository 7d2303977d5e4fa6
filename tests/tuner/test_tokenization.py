import random
from itertools import pairwise

import numpy as np

from expander.text.index_tokenizer import tokenize_index_terms
from expander.tuner.tokenization import tokenize_corpus


def test_the_words_are_those_that_the_profile_splits_a_text_into():
    fragments = [*map(chr, range(128)), *"éİß’\u0301\u00a0\u2003😀\ud800", "word", "3.5", "o'clock", "x" * 65]
    rng = random.Random(0)
    texts = ["".join(rng.choices(fragments, k=rng.randrange(30))) for _ in range(500)]
    texts += [" ".join("abcdefgh" * n + end for n in range(4) for end in ("", "x", "y"))] * 700
    words, tokens, bounds = tokenize_corpus(texts)
    assert tokens.dtype == bounds.dtype == np.int32
    assert [[words[word_id] for word_id in tokens[start:end]] for start, end in pairwise(bounds)] == [
        [word for word in tokenize_index_terms(text.lower()) if len(word) <= 64] for text in texts
    ]
