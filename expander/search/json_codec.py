"""Lossless JSON decoding and encoding of search bodies."""

import json
import re
from itertools import accumulate
from typing import Any

import msgspec

from expander.storage.json_types import Json

MAX_DEPTH = 100

_NOT_BRACKETS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[^\[\]{}"]++', re.DOTALL)


class _ExactFloat(float):
    """A number whose text a float does not preserve: `1.10`, `1e400`, or one with many digits."""

    __slots__ = ("text",)
    text: str


def _parse_float(text: str) -> float:
    if repr(value := float(text)) == text:
        return value
    number = _ExactFloat(value)
    number.text = text
    return number


def _build_object(pairs: list[tuple[str, Any]]) -> Json:
    if len(members := dict(pairs)) != len(pairs):
        raise ValueError("It has a duplicate key.")
    return members


def _reject_constant(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON.")


def _encode_exact_float(number: _ExactFloat) -> msgspec.Raw:
    return msgspec.Raw(number.text)


# Only the standard library's parser reports duplicate keys, which the engine rejects.
_decoder = json.JSONDecoder(
    object_pairs_hook=_build_object, parse_float=_parse_float, parse_constant=_reject_constant
)
encode_json = msgspec.json.Encoder(enc_hook=_encode_exact_float).encode


def decode_json(raw: bytes) -> Json:
    """Return a JSON object that `encode_json` serializes with the same meaning, or raise ValueError."""
    try:
        body = _decoder.decode(raw.decode())
    except RecursionError:
        raise ValueError(f"It is nested more than {MAX_DEPTH} deep.") from None
    if not isinstance(body, dict):
        raise ValueError("It is not an object.")
    if b"\\ud" in raw or b"\\uD" in raw:
        encode_json(body)  # Raises for a lone surrogate.
    return body


def exceeds_max_depth(raw: bytes) -> bool:
    if raw.count(b"{") + raw.count(b"[") <= MAX_DEPTH:
        return False
    increments = (1 if bracket in b"[{" else -1 for bracket in _NOT_BRACKETS.sub(b"", raw))
    return any(depth > MAX_DEPTH for depth in accumulate(increments))
