import json
from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from expander.search.json_codec import MAX_DEPTH, decode_json, encode_json, exceeds_max_depth

NUMBERS = st.from_regex(r"-?[1-9][0-9]{0,24}(\.[0-9]{1,24})?([eE][-+]?[0-9]{1,3})?", fullmatch=True)
TEXTS = st.text(st.sampled_from('[]{}"\\aé\u2028😀\n'), max_size=6)
VALUES = st.recursive(
    NUMBERS | TEXTS.map(json.dumps) | st.sampled_from(["true", "null"]),
    lambda children: (
        st.lists(children, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(TEXTS, children, max_size=3).map(
            lambda pairs: "{" + ", ".join(f"{json.dumps(key)}: {value}" for key, value in pairs.items()) + "}"
        )
    ),
    max_leaves=8,
)
SEEDED = settings(derandomize=True, deadline=None, max_examples=60, database=None)


@SEEDED
@given(VALUES)
def test_a_body_is_encoded_losslessly(value):
    raw = f'{{"a": {value}}}'.encode()
    encoded = encode_json(decode_json(raw))
    assert json.loads(encoded, parse_float=Decimal) == json.loads(raw, parse_float=Decimal)


@SEEDED
@given(TEXTS, st.integers(MAX_DEPTH - 2, MAX_DEPTH + 2))
def test_depth_counts_brackets_outside_strings_only(text, depth):
    raw = ("[" * depth + json.dumps(text * 50) + "]" * depth).encode()
    assert exceeds_max_depth(raw) == (depth > MAX_DEPTH)
