import random

import pytest

from benchmarks.join import compare_all_pairs
from expander.builder import similarity
from expander.builder.classes import cluster_sets
from expander.builder.similarity import compute_jaccard, find_similar_pairs

THRESHOLDS = [0, 0.1, 1 / 3, 0.5, 0.6, 0.7, 0.75, 0.9, 1]


def run_join(features, threshold):
    blocks = find_similar_pairs(features, threshold)
    return [
        pair for block in blocks for pair in zip(block.first.tolist(), block.second.tolist(), strict=True)
    ]


def run_double_loop(features, threshold):
    return sorted(
        (a, b) for a, b in compare_all_pairs(features, list(range(len(features))), threshold) if a < b
    )


def generate_sets(seed):
    rng = random.Random(seed)
    return [frozenset(rng.sample("abcdefghijklmn", rng.randint(0, 12))) for _ in range(120)]


@pytest.mark.parametrize("threshold", THRESHOLDS)
def test_the_join_gives_the_double_loops_pairs_on_random_sets(threshold, monkeypatch):
    monkeypatch.setattr(similarity, "_PAIRS_PER_BLOCK", 5_000)
    for seed in range(3):
        features = generate_sets(seed)
        assert run_join(features, threshold) == run_double_loop(features, threshold)


def test_the_join_gives_the_double_loops_pairs_on_wordnet(expander):
    lexicon = expander.lexicon
    features = []
    for word in random.Random(1).sample(list(lexicon.get_vocabulary().entries), 6_000):
        nouns = [sense.id for sense in lexicon.get_vocabulary().entries[word].senses if sense.id[-1] == "n"]
        if len(nouns) > 1:
            features.append(frozenset(ancestor.id for id in nouns for ancestor in lexicon.iter_ancestors(id)))
    for threshold in (0.3, 0.75):
        pairs = run_join(features, threshold)
        assert len(pairs) > 20
        assert pairs == run_double_loop(features, threshold)


def test_a_score_equal_to_the_threshold_is_not_above_it():
    assert run_join([frozenset("abc"), frozenset("abcd")], 0.75) == []
    assert run_join([frozenset("abc"), frozenset("abcd")], 0.74) == [(0, 1)]


@pytest.mark.parametrize("features", [[], [frozenset()], [frozenset(), frozenset()], [frozenset("a")]])
def test_nothing_to_compare(features):
    assert run_join(features, 0) == []
    assert cluster_sets(features, 0) == []


@pytest.mark.parametrize("threshold", [0.3, 0.6, 0.75])
def test_clusters_follow_the_papers_steps(threshold, monkeypatch):
    monkeypatch.setattr(similarity, "_PAIRS_PER_BLOCK", 5_000)
    features = generate_sets(7)
    expected, assigned = [], set()
    for item, item_features in enumerate(features):
        similar = {
            index
            for index, other in enumerate(features)
            if index != item and compute_jaccard(item_features, other) > threshold
        }
        if similar and item not in assigned:
            expected.append(sorted({item} | similar - assigned))
            assigned.update(expected[-1])
    assert cluster_sets(features, threshold) == expected
