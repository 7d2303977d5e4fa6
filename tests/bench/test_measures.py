import math
import sys

import numpy as np
import pytest
from scipy.stats import ttest_rel

from expander.bench import Collection, Query, Ranking
from expander.bench.measures import compare_rankings, correct_holm, parse_measures, run_paired_t_test
from expander.errors import InputError


def make_ranking(document_ids, seconds=0.0):
    return Ranking({key: -float(rank) for rank, key in enumerate(document_ids)}, seconds=seconds)


def test_the_first_chosen_measure_is_compared():
    collection = Collection("c", [Query("1", "one")], {"1": {"a": 2.5, "b": 1}})
    rankings = {"plain": [make_ranking(["x", "b", "y", "a"])], "other": [make_ranking(["b", "a"])]}
    plain, other = compare_rankings(collection, rankings, {}, 100, measure_names="RR(rel=2), p@2").results
    assert plain.measures == {"RR(rel=2)": 0.25, "p@2": 0.5}
    assert (other.per_query, other.change, other.map) == ({"1": 0.5}, 1, 1)


@pytest.mark.parametrize("name", ["accuracy!", "Foo@10", "P", "nDCG@0", "nDCG(rel=2)@10"])
def test_an_unknown_measure_is_refused(name):
    with pytest.raises(InputError, match="such as nDCG@10"):
        parse_measures([name], 1)


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "ir_measures", None)
    with pytest.raises(InputError, match=r"pip install 'expander\[bench\]'"):
        parse_measures(None, 1)


def test_measures_follow_their_definitions_and_an_empty_result_scores_zero():
    judgments = {"1": {"a": 3, "b": 0.5, "c": 0}, "2": {"a": 1}}
    collection = Collection("c", [Query("1", "one"), Query("2", "two")], judgments)
    rankings = {
        "plain": [make_ranking(["a", "b"], 0.001), make_ranking([], 0.003)],
        "other": [make_ranking(["x", "a"], 0.001), make_ranking(["a"], 0.001)],
    }
    plain, other = compare_rankings(collection, rankings, {}, 100).results
    second_rank_discount = 1 / math.log2(3)
    assert (plain.ndcg, plain.map, plain.recall, plain.empty, plain.median_ms) == (0.5, 0.5, 0.5, 1, 2)
    assert other.per_query == pytest.approx(
        {"1": 3 * second_rank_discount / (3 + 0.5 * second_rank_discount), "2": 1}
    )
    assert (other.map, other.helped, other.hurt) == (0.75, 1, 1)
    assert other.change == pytest.approx(other.ndcg / plain.ndcg - 1)
    assert [loss.text for loss in other.worst] == ["one"]


def test_the_t_test_agrees_with_scipy():
    before, after = np.random.default_rng(0).random((2, 30))
    assert run_paired_t_test(after - before) == pytest.approx(ttest_rel(after, before).pvalue)
    assert run_paired_t_test(np.zeros(5)) == run_paired_t_test(np.ones(1)) == 1


def test_holm_corrects_step_by_step():
    corrected = correct_holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.9})
    assert corrected == pytest.approx({"a": 0.04, "c": 0.09, "b": 0.09, "d": 0.9})
