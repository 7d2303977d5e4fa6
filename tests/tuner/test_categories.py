import random
from collections import Counter

import pytest

from expander.errors import InputError
from expander.lexicon.first_use import open_lexicon
from expander.lexicon.hierarchy import Hierarchy
from expander.tuner.categories import (
    CategorySet,
    CorpusNoun,
    PerformanceFactors,
    select_category_set,
    sweep_category_sets,
)
from expander.tuner.evaluation import (
    PruningPerformance,
    ReferenceWord,
    evaluate_categories,
    fit_factor_weights,
)
from tests.support.lexicons import TinyWordnet


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """A root over `animal` (cat, dog), `tool` (saw, axe) and `rare`; `robot` is under animal and saw."""
    tiny, ids = TinyWordnet(), {}
    parents = {"root": None, "animal": "root", "tool": "root", "rare": "root", "robot": "animal"}
    for name, parent in (parents | {"cat": "animal", "dog": "animal", "saw": "tool", "axe": "tool"}).items():
        ids[name] = tiny.add_synset(name, parent=ids.get(parent))
    tiny.wordnet.concepts[ids["robot"]].relations["hypernym"].append(ids["saw"])
    return Hierarchy(open_lexicon(tiny.compile(tmp_path_factory.mktemp("tree")))), ids


@pytest.fixture(scope="module")
def sets(tree):
    hierarchy, ids = tree
    words = [(30, "cat dog"), (20, "dog axe"), (25, "saw"), (20, "axe"), (5, "rare")]
    return sweep_category_sets(
        hierarchy, [CorpusNoun(count, [ids[name] for name in names.split()]) for count, names in words]
    )


def test_factors_are_those_worked_out_by_hand(tree, sets):
    _, ids = tree
    (middle,) = [item for item in sets if set(item.shares) == {ids["animal"], ids["tool"]}]
    assert middle.shares == {ids["tool"]: pytest.approx(0.65), ids["animal"]: pytest.approx(0.5)}
    # Four of five words are covered; one has two senses under `animal`; one reaches both categories.
    assert middle.factors[1:] == pytest.approx((4 / 5, 3 / 4, 4 / 5))
    assert middle.compute_score() == pytest.approx(middle.factors.generality + 0.4 + 0.75 + 0.8)


def test_the_sweep_gives_distinct_balanced_sets_up_to_the_root(tree, sets):
    assert list(sets[-1].shares) == [tree[1]["root"]]
    assert len({frozenset(item.shares) for item in sets}) == len(sets)
    assert all(0.4 * item.bound <= share <= item.bound for item in sets for share in item.shares.values())
    assert max(item.factors.generality for item in sets) == 1


def test_depth_is_the_mean_over_all_paths(tree):
    hierarchy, ids = tree
    assert [hierarchy.get_depth(ids[name]) for name in ("root", "cat", "robot")] == [1, 3, 3.5]


def test_pruning_keeps_senses_under_a_category_by_any_path_or_else_all(tree):
    hierarchy, ids = tree
    assert hierarchy.prune_senses([ids["cat"], ids["robot"], ids["tool"]], {ids["tool"]}) == [
        ids["robot"],
        ids["tool"],
    ]
    assert hierarchy.prune_senses([ids["cat"], ids["dog"]], {ids["tool"]}) == [ids["cat"], ids["dog"]]


def test_the_best_set_of_ten_to_twenty_is_chosen_unless_another_is_asked_for():
    sets = [
        CategorySet(
            number, 0.1, dict.fromkeys(map(str, range(size)), 0.1), PerformanceFactors(generality, 0, 0, 0)
        )
        for number, (size, generality) in enumerate([(30, 1.0), (20, 0.5), (10, 0.6), (3, 1.0)], 1)
    ]
    assert select_category_set(sets).number == 3
    assert select_category_set([sets[0], sets[3]]).number == 4
    assert select_category_set(sets, 1).number == 1
    assert select_category_set([]) is None
    with pytest.raises(InputError, match="the sweep found 4"):
        select_category_set(sets, 5)


def test_evaluation_counts_only_words_that_lose_some_senses(tree):
    hierarchy, ids = tree
    cat, dog, saw = ids["cat"], ids["dog"], ids["saw"]
    reference = {
        "pruned": ReferenceWord([cat, dog, saw], Counter({saw: 3, cat: 1})),
        "untouched": ReferenceWord([cat, dog], Counter({cat: 50})),
    }
    tools = CategorySet(1, 1, {ids["tool"]: 1}, PerformanceFactors(0, 0, 0, 0))
    assert evaluate_categories(hierarchy, tools, reference) == pytest.approx((3 / 4, 2 / 3))


def test_the_fit_recovers_the_weights_behind_a_performance():
    rng, true_weights = random.Random(0), PerformanceFactors(2, 1, -1, 4)
    sets = [CategorySet(n, 0, {}, PerformanceFactors(*(rng.random() for _ in range(4)))) for n in range(20)]
    fitted = fit_factor_weights(
        sets, [PruningPerformance(item.compute_score(true_weights), 0.3) for item in sets]
    )
    assert [weight / fitted.coverage for weight in fitted] == pytest.approx(true_weights)


def test_reuters_meets_the_papers_figures_on_semcor(home, shared_data):
    from benchmarks import semcor
    from benchmarks.categories import compute_context_scores, evaluate_scores, read_reuters
    from expander.tuner.corpus import read_corpus
    from expander.tuner.lemmas import find_lemmas, list_nouns

    lexicon, corpus = open_lexicon(home), read_corpus(read_reuters())
    hierarchy, lemmas = Hierarchy(lexicon), find_lemmas(lexicon.get_vocabulary(), corpus)
    reference = {
        w: uses for w, uses in semcor.read_reference_words(lexicon, semcor.ECONOMIC).items() if w in lemmas
    }
    chosen = select_category_set(sweep_category_sets(hierarchy, list_nouns(lemmas)))
    precision, reduction = evaluate_categories(hierarchy, chosen, reference)
    assert 10 <= len(chosen.shares) <= 20
    assert precision >= 0.67
    assert 0.35 <= reduction <= 0.4
    assert evaluate_scores(compute_context_scores(lexicon, corpus), reference).precision >= 0.86
