"""What an analyzer's definition or name shows: its language, and whether it indexes prefixes."""

import re

from expander.storage.json_types import Json

LANGUAGE_ANALYZERS = {
    "ar": "arabic",
    "bg": "bulgarian",
    "bn": "bengali",
    "ca": "catalan",
    "cs": "czech",
    "da": "danish",
    "de": "german",
    "el": "greek",
    "en": "english",
    "es": "spanish",
    "et": "estonian",
    "eu": "basque",
    "fa": "persian",
    "fi": "finnish",
    "fr": "french",
    "ga": "irish",
    "gl": "galician",
    "hi": "hindi",
    "hu": "hungarian",
    "hy": "armenian",
    "id": "indonesian",
    "it": "italian",
    "lt": "lithuanian",
    "lv": "latvian",
    "nl": "dutch",
    "no": "norwegian",
    "pt": "portuguese",
    "ro": "romanian",
    "ru": "russian",
    "sv": "swedish",
    "th": "thai",
    "tr": "turkish",
}
"""The analyzers that are built into both engines, by language code."""

_LANGUAGE_CODES = {name: code for code, name in LANGUAGE_ANALYZERS.items()} | {
    "brazilian": "pt",
    "kstem": "en",
    "kuromoji": "ja",
    "nori": "ko",
    "polish": "pl",
    "porter": "en",
    "smartcn": "zh",
    "ukrainian": "uk",
}
_PREFIX_NAME = re.compile(r"(?<![a-z])(edge(n?gram)?|autocomplete|typeahead|prefix|\dgram)(?![a-z])")
_NAME_PART = re.compile(r"[a-z]+")


def detect_analyzer_language(name: str, analysis: Json | None = None) -> str | None:
    """Return the language of an analyzer, from its definition in the index's `analysis` or from its name."""
    analysis = analysis or {}
    definition = analysis.get("analyzer", {}).get(name, {})
    hints = [definition.get("language"), definition.get("type"), definition.get("tokenizer")]
    for filter_name in _list_filters(definition):
        token_filter = analysis.get("filter", {}).get(filter_name)
        if token_filter is None:
            hints.append(filter_name)
        elif token_filter.get("type") in ("stemmer", "snowball"):
            hints.append(token_filter.get("language") or token_filter.get("name") or "english")
    for hint in (*hints, name):
        for part in _NAME_PART.findall(str(hint).lower()):
            if part in _LANGUAGE_CODES:
                return _LANGUAGE_CODES[part]
    return None


def is_prefix_analyzer(name: str, analysis: Json) -> bool:
    """Return whether an analyzer emits edge n-grams. Its name decides if `analysis` does not define it."""
    definition = analysis.get("analyzer", {}).get(name)
    if definition is None:
        return is_prefix_name(name)
    components = [("tokenizer", definition.get("tokenizer"))]
    components += [("filter", filter_name) for filter_name in _list_filters(definition)]
    return any(
        analysis.get(section, {}).get(component, {}).get("type", component) in ("edge_ngram", "edgeNGram")
        for section, component in components
    )


def is_prefix_name(name: str) -> bool:
    """Return whether `name` is conventional for an analyzer or a multi-field that indexes prefixes."""
    return bool(_PREFIX_NAME.search(name.lower()))


def _list_filters(definition: Json) -> list[str]:
    filters = definition.get("filter", [])
    return [filters] if isinstance(filters, str) else filters
