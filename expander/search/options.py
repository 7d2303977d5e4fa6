"""The options of one search."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any
lazy from hashlib import blake2b

import msgspec

from expander.errors import InputError
from expander.expansion.model import MODES, Mode

MAX_REFINED_WORDS = 32
AUTO_LANGUAGE = "auto"

_JSON_NAMES = {"from_language": "from", "to_language": "to"}
_Name = Annotated[str, msgspec.Meta(max_length=64)]
_Senses = Annotated[list[str], msgspec.Meta(max_length=100)]


class Options(
    msgspec.Struct,
    frozen=True,
    forbid_unknown_fields=True,
    omit_defaults=True,
    rename=_JSON_NAMES,
):
    """The object under `ext.expander`, and in the `X-Expander` header."""

    mode: Mode | None = None
    """None is the operator's default."""
    senses: Annotated[dict[str, str | _Senses], msgspec.Meta(max_length=MAX_REFINED_WORDS)] = {}
    """For a word of the query, the senses to keep: ids, NLTK names or labels."""
    strict: bool = False
    """Exclude hits that have no indicator of a chosen sense."""
    from_language: str | None = None
    to_language: str | None = None
    feedback: bool | None = None
    """Re-rank the top hits by feedback. None is the operator's default."""
    relax: bool | None = None
    """Relax a search that has fewer than a page of hits. None is the operator's default."""
    summary: bool = False
    """Add a summary of the expansion to the response."""
    rule_set: _Name | None = None
    """The name of a rule set to apply instead of the default rules."""
    variant: _Name | None = None
    """The caller's label for an A/B test arm, reported in logs and metrics."""
    explain: bool = False
    scroll: bool = False
    """Expand a scroll too."""

    @property
    def cache_key(self) -> bytes:
        """A digest, since `senses` is neither hashable nor small."""
        return b"" if self is NO_OPTIONS else blake2b(msgspec.json.encode(self), digest_size=16).digest()


NO_OPTIONS = Options()


def parse_options(data: Any) -> Options:
    """Validate the decoded JSON of `ext.expander`."""
    try:
        return msgspec.convert(data, Options)
    except msgspec.ValidationError as error:
        if isinstance(data, Mapping) and data.get("mode") not in (None, *MODES):
            raise InputError(f"Unknown mode {data['mode']!r}. Use one of: {', '.join(MODES)}.") from error
        raise InputError(
            f"Invalid expander options: {error}. The options are "
            f"{', '.join(Options.__struct_encode_fields__)}, "
            'as in {"mode": "broad", "senses": {"baseball": "ball"}}.'
        ) from error


def override_options(options: Options, overrides: Any) -> Options:
    """Return `options` with the keys of the decoded JSON `overrides`, which may be None, replaced."""
    if overrides is None:
        return options
    if options is not NO_OPTIONS and isinstance(overrides, dict):
        overrides = msgspec.to_builtins(options) | overrides
    return parse_options(overrides)


def parse_keyword_options(keywords: Mapping[str, Any], *, defaults: Any = None) -> Options:
    """Validate a library call's keyword arguments. They override `defaults`, a body's `ext.expander`."""
    overrides = {_JSON_NAMES.get(name, name): value for name, value in keywords.items() if value is not None}
    return override_options(override_options(NO_OPTIONS, defaults), overrides or None)


def parse_senses(pairs: Iterable[str]) -> dict[str, list[str]]:
    """Parse the `WORD=SENSE` pairs of a command line or a URL."""
    senses: dict[str, list[str]] = {}
    for pair in pairs:
        word, _, sense = (part.strip() for part in pair.partition("="))
        if not word or not sense:
            raise InputError(f"Cannot parse the sense {pair!r}. Write WORD=SENSE, as in baseball=ball.")
        senses.setdefault(word, []).append(sense)
    return senses


def split_options(body: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    """Return a search body without `ext.expander`, which the engine would reject, and that key's value."""
    extensions = body.get("ext")
    if not isinstance(extensions, dict) or "expander" not in extensions:
        return body, None
    other_extensions = {name: value for name, value in extensions.items() if name != "expander"}
    stripped = {name: value for name, value in body.items() if name != "ext"}
    return {**stripped, "ext": other_extensions} if other_extensions else stripped, extensions["expander"]
