"""The HTML report: one self-contained file with no scripts."""

from collections.abc import Mapping, Sequence

lazy from jinja2 import Environment, PackageLoader, StrictUndefined

_MAX_BARS = 400
"""More bars would be narrower than a pixel."""


def render_report(report: object, summary_columns: Sequence[str]) -> str:
    environment = Environment(
        loader=PackageLoader("expander.bench", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("page.html")
    return template.render(report=report, summary_columns=summary_columns, list_changes=_list_changes)


def _list_changes(
    texts: Mapping[str, str], before: Mapping[str, float], after: Mapping[str, float]
) -> list[tuple[float, str]]:
    """Return each query's change and text, best first, downsampled evenly to `_MAX_BARS`."""
    changes = sorted(((after[key] - before[key], text) for key, text in texts.items()), reverse=True)
    if len(changes) <= _MAX_BARS:
        return changes
    return [changes[position * (len(changes) - 1) // (_MAX_BARS - 1)] for position in range(_MAX_BARS)]
