"""Seeded generators of documents and queries for property tests."""

import random

from tests.support.searches import build_match

SYNONYMS = [("sofa", "couch"), ("rug", "carpet"), ("fridge", "ice box"), ("raptor", "bird of prey")]
SYNONYMS += [("violin", "fiddle")]
SIBLINGS = [("violin", "viola")]
TYPED_WORDS = ["sofa", "rug", "fridge", "raptor", "violin", "green", "lamp"]
ALTERNATIVES = {word: [other] for word, other in SYNONYMS} | {"violin": ["fiddle", "viola"]}
WORDS = [*TYPED_WORDS, *(other for others in ALTERNATIVES.values() for other in others), "the", "ice", "box"]
MAPPINGS = {
    "title": {"type": "text", "fields": {"raw": {"type": "keyword"}}},
    "body": {"type": "text", "analyzer": "english"},
    "owner": {"type": "text"},
    "tag": {"type": "keyword"},
    "price": {"type": "integer"},
    "reviews": {"type": "nested", "properties": {"text": {"type": "text"}}},
}
EXPANDED_FIELDS = ("title", "body", "reviews.text")


def generate_documents():
    rng = random.Random(1)

    def generate_text(max_word_count):
        return " ".join(rng.choices(WORDS, k=rng.randint(1, max_word_count)))

    return [
        {
            "title": generate_text(4),
            "body": generate_text(6),
            "owner": generate_text(1),
            "tag": generate_text(1),
            "price": rng.randint(1, 50),
            "reviews": [{"text": generate_text(2)} for _ in range(rng.randint(0, 3))],
        }
        for _ in range(180)
    ]


DOCUMENTS = generate_documents()


def generate_query_string(rng, simple):
    def generate_operand(depth):
        word = rng.choice(WORDS)
        choices = [word, word, word, f'"{word} {rng.choice(WORDS)}"', f"{word.split()[0][:3]}*", f"{word}~1"]
        if depth:
            choices += [f"({generate_expression(depth - 1)})"] * 2
        if not simple:
            choices += [f"{word}^3", f"{rng.choice(['title', 'owner', 'tag'])}:{word}"]
        return rng.choice(["", "", "", "-", "" if simple else "+"]) + rng.choice(choices)

    def generate_expression(depth):
        separators = [" ", " + ", " | "] if simple else [" ", " AND ", " OR "]
        return generate_operand(depth) + "".join(
            rng.choice(separators) + generate_operand(depth) for _ in range(rng.randint(1, 2))
        )

    return generate_expression(1)


def generate_text_clause(rng, field=None):
    text = " ".join(rng.sample(WORDS, rng.randint(1, 4)))
    kind = "match" if field else rng.choice(["match", "multi_match", "query_string", "simple_query_string"])
    operator = "operator" if kind in ("match", "multi_match") else "default_operator"
    match_options = [
        {},
        {},
        {operator: "and"},
        {"minimum_should_match": rng.choice([2, "75%", "-1", "2<50%"])},
    ]
    parameters = rng.choice(match_options) | rng.choice([{}, {}, {"boost": 3}, {"analyzer": "standard"}])
    if operator == "operator":
        parameters |= rng.choice([{}, {}, {}, {"zero_terms_query": "all"}])
    if kind == "match":
        parameters |= rng.choice([{}, {}, {"fuzziness": "AUTO"}])
        return build_match(text, field or rng.choice(["title", "body", "owner", "tag"]), **parameters)
    fields = [["title", "body"], ["title^3", "owner"], ["body", "tag"], ["t*"], ["*"], ["title"]]
    parameters["fields"] = rng.choice(fields)
    if kind == "multi_match":
        parameters["type"] = rng.choice(["best_fields", "most_fields", "cross_fields"])
    elif rng.random() < 0.7:
        text = generate_query_string(rng, simple=kind == "simple_query_string")
    return {kind: {"query": text, **parameters}}


def generate_repeated_filter(rng):
    text = " ".join(rng.sample(WORDS, 2))
    return {"bool": {"must": build_match(text, "title"), "filter": build_match(text, "body", operator="and")}}


def generate_query(rng, depth):
    if not depth or rng.random() < 0.2:
        return generate_text_clause(rng) if rng.random() < 0.85 else {"term": {"tag": rng.choice(WORDS)}}

    def generate_children(min_count=0):
        return [generate_query(rng, depth - 1) for _ in range(rng.randint(min_count, 2))]

    price = {
        "field_value_factor": {"field": "price"},
        "boost_mode": rng.choice(["sum", "multiply", "replace"]),
    }
    score_mode = rng.choice(["avg", "max", "sum", "min", "none"])
    return rng.choice(
        [
            {"bool": {"must": generate_children(), "should": generate_children(1)}},
            {
                "bool": {
                    "should": generate_children(2) + generate_children(),
                    "minimum_should_match": rng.randint(1, 2),
                }
            },
            {
                "bool": {
                    "must": generate_children(1),
                    rng.choice(["filter", "must_not"]): generate_text_clause(rng),
                }
            },
            generate_repeated_filter(rng),
            {"dis_max": {"queries": generate_children(1), "tie_breaker": 0.3}},
            {"function_score": {"query": generate_query(rng, depth - 1), **price}},
            {"script_score": {"query": generate_query(rng, depth - 1), "script": {"source": "_score + 1"}}},
            {
                "boosting": {
                    "positive": generate_children(1)[0],
                    "negative": generate_text_clause(rng),
                    "negative_boost": 0.5,
                }
            },
            {
                "nested": {
                    "path": "reviews",
                    "query": generate_text_clause(rng, "reviews.text"),
                    "score_mode": score_mode,
                }
            },
        ]
    )
