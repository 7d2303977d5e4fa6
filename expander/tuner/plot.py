"""Plotting the performance factors and the score of each category set."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import MaxNLocator

from expander.errors import InputError
from expander.tuner.categories import PREFERRED_SET_SIZES, CategorySet

_FORMATS = (".png", ".svg", ".pdf")
_FACTOR_LABELS = ("generality", "coverage", "discrimination", "1 / ambiguity")


def validate_plot_path(path: Path) -> None:
    """Raise InputError if the plot cannot be written to `path`. Call it before the long tuning run."""
    if find_spec("matplotlib") is None:
        raise InputError("Plots need matplotlib. Run `pip install matplotlib`.")
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot draw {path}. End its name in one of: {', '.join(_FORMATS)}.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot draw {path}: there is no directory {path.parent}.")


def plot_sweep(sets: Sequence[CategorySet], chosen: CategorySet, path: Path, *, title: str = "") -> None:
    validate_plot_path(path)
    figure = Figure(figsize=(9, 8), layout="constrained")
    factor_axes, score_axes, size_axes = figure.subplots(3, sharex=True, height_ratios=(3, 2, 2))
    numbers = [category_set.number for category_set in sets]
    for position, name in enumerate(_FACTOR_LABELS):
        factor_axes.plot(numbers, [category_set.factors[position] for category_set in sets], label=name)
    factor_axes.set(ylabel="factor", ylim=(0, 1.05))
    factor_axes.legend(ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)

    score_axes.plot(numbers, [category_set.compute_score() for category_set in sets], color="black")
    score_axes.plot(
        chosen.number, chosen.compute_score(), "o", color="black", label=f"chosen: set {chosen.number}"
    )
    score_axes.set(ylabel="score")
    score_axes.legend(frameon=False)

    size_axes.plot(numbers, [len(category_set.shares) for category_set in sets], color="black")
    size_axes.axhspan(PREFERRED_SET_SIZES[0], PREFERRED_SET_SIZES[-1], color="0.9")
    size_axes.set(ylabel="categories", yscale="log", xlabel="set, from specific to general")
    size_axes.yaxis.set_major_formatter("{x:.0f}")
    size_axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in (factor_axes, score_axes, size_axes):
        axes.axvline(chosen.number, color="0.5", linestyle=":")
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(title, parse_math=False)
    try:
        figure.savefig(path, dpi=120)
    except OSError as error:
        raise InputError(f"Cannot write the plot {path}: {error.strerror}.") from error
