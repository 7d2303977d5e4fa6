"""Coordinate ascent over the ranking weights."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from benchmarks.fitting.table import FeatureTable
from expander.expansion.features import CANDIDATE_FEATURES, TERM_FEATURES
from expander.weights import DEFAULT_WEIGHTS, Weights

INITIAL_WEIGHTS = DEFAULT_WEIGHTS._replace(
    term=frozendict.fromkeys(TERM_FEATURES, 0.0),
    candidate=frozendict.fromkeys(CANDIDATE_FEATURES, 0.0) | {"bias": -1.5},
    phrase=frozendict.fromkeys(DEFAULT_WEIGHTS.phrase, 0.0) | {"bias": -1.5},
)
"""Every fit starts here, so a fit without a collection does not depend on that collection."""

_SCALES = {"term": 0.15, "candidate": 1.2, "phrase": 0.5}
"""How far each model's weights are expected to move. Steps and the L2 penalty are in these units."""
_PENALTY = 0.0002
_FULL_WEIGHT_QUERY_COUNT = 200
"""A collection with fewer queries has a lower weight, because its figure is noisier."""
_ROUND_COUNT = 5


def fit_weights(tables: Sequence[FeatureTable], initial_weights: Weights = INITIAL_WEIGHTS) -> Weights:
    table_weights = np.sqrt([min(1.0, table.size / _FULL_WEIGHT_QUERY_COUNT) for table in tables])
    initial_values = initial_weights.to_dict()

    def to_weights(point: NDArray[np.float64], digits: int = 9) -> Weights:
        moves = zip(initial_values.items(), point.tolist(), strict=True)
        return initial_weights.override(
            {
                name: round(value + _SCALES[name.partition(".")[0]] * move, digits)
                for (name, value), move in moves
            }
        )

    def compute_objective(point: NDArray[np.float64]) -> float:
        weights = to_weights(point)
        return float(
            np.average([table.compute_gain(weights) for table in tables], weights=table_weights)
            - _PENALTY * point @ point
        )

    def search_line(
        point: NDArray[np.float64], value: float, step: NDArray[np.float64]
    ) -> tuple[NDArray[np.float64], float]:
        """Return the best of three points on a line and the vertex of the parabola through them."""
        values = {0.0: value, 1.0: compute_objective(point + step), -1.0: compute_objective(point - step)}
        curvature, slope = values[1] + values[-1] - 2 * value, (values[1] - values[-1]) / 2
        vertex = float(np.clip(-slope / curvature if curvature < 0 else 3 * np.sign(slope), -3, 3))
        if abs(vertex) > 0.1:
            values[vertex] = compute_objective(point + vertex * step)
        length = max(values, key=values.__getitem__)
        return point + length * step, values[length]

    point = np.zeros(len(initial_values))
    value = compute_objective(point)
    for _ in range(_ROUND_COUNT):
        start = point
        for axis in np.eye(len(point)):
            point, value = search_line(point, value, 0.4 * axis)
        # Features are correlated, so the round's total move is a good direction too.
        point, value = search_line(point, value, point - start)
    return to_weights(point, digits=2)
