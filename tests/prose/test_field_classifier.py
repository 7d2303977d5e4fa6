import random

import pytest

from expander.lexicon.first_use import open_lexicon
from expander.prose.field_classifier import classify_field, iter_texts
from expander.prose.fields import create_common_word_test

rng = random.Random(0)
QUALITIES = ["red", "small", "wooden", "folding", "heavy", "cordless", "soft", "round", "steel", "outdoor"]
THINGS = ["sofa", "table", "drill", "lamp", "hammer", "chair", "kettle", "ladder", "basket", "mirror"]
ROOMS = ["kitchen", "garden", "office", "garage", "bedroom", "workshop", "porch", "cellar", "attic", "hall"]
TITLES = [f"{rng.choice(QUALITIES)} {rng.choice(THINGS)}" for _ in range(100)]
LONG_TITLES = [f"{' '.join(rng.sample(QUALITIES, 3))} {rng.choice(THINGS)}" for _ in range(100)]
SENTENCES = [f"A {title} for the {rng.choice(ROOMS)} that is easy to clean." for title in LONG_TITLES[:4]]
STATUSES = ["open", "waiting for the customer to send the parcel back to us", "closed"] * 30
COMPANIES = [f"{quality} {room} supplies" for quality in QUALITIES for room in ROOMS]
GROUPS = [" ".join(rng.sample(ROOMS, 9)) for _ in range(100)]


@pytest.fixture(scope="module")
def is_common(home):
    return create_common_word_test(open_lexicon(home))


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("title", TITLES),
        ("title", THINGS),
        ("title_de", TITLES),
        ("name", TITLES),
        ("productName", TITLES),
        ("product.title", TITLES * 5),
        ("artikel", LONG_TITLES),
        ("blurb", SENTENCES),
        ("customer_reviews", SENTENCES),
        ("body", SENTENCES[:1]),
        ("body", ["这是一个很好的沙发，非常舒服。", "木桌子适合放在厨房里。"]),
    ],
)
def test_prose_is_recognized_even_when_short(field, values, is_common):
    assert classify_field(field, values, is_common).prose


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("status", STATUSES),
        ("phase", STATUSES),
        ("review_status", SENTENCES),
        ("status_text", ["open", "closed", "on hold"] * 30),
        ("statusDescription", STATUSES),
        ("tenant", ["acme"]),
        ("tenant.name", COMPANIES),
        ("tenantName", COMPANIES),
        ("clinic_name", COMPANIES),
        ("clinic", COMPANIES),
        ("categories", LONG_TITLES),
        ("seen_by", GROUPS),
        ("seen_by", GROUPS[:3]),
        ("title", ["Mr", "Mrs", "Dr"] * 30),
        ("job_title", TITLES),
        ("name", ["Ngozi Okafor", "Piotr Kowalski", "Mei Tanaka"]),
        ("title", [f"AB-{number}-XL" for number in range(50)]),
        ("text", []),
    ],
)
def test_labels_and_ids_are_never_prose(field, values, is_common):
    assert not classify_field(field, values, is_common).prose


def test_strings_are_found_under_objects_lists_and_dotted_names():
    document = {"a": {"b": ["x", None, 3]}, "a.b": "y", "c": [{"d": "z"}], "e": True}
    assert list(iter_texts(document)) == [("a.b", "x"), ("a.b", "y"), ("c.d", "z")]
