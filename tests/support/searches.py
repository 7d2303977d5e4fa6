"""Running plain and expanded searches on one index, with no fallback to hide a rejected rewrite."""

from expander.search.options import parse_keyword_options


def build_match(text, field="body", **parameters):
    return {"match": {field: {"query": text, **parameters}}}


def get_scores(response):
    """Return the hits' scores by id, best first."""
    assert not response.get("error") and not response["_shards"]["failed"], response
    return {int(hit["_id"]): hit["_score"] for hit in response["hits"]["hits"]}


def list_ids(response):
    return [int(hit["_id"]) for hit in response["hits"]["hits"]]


class Searcher:
    def __init__(self, engine, index, expander):
        self.engine, self.index, self.expander = engine, index, expander
        self.mappings = engine.request("GET", f"/{index}")

    def plan_rewrite(self, body, **options):
        scope = self.expander.resolve_scope(self.index, self.mappings)
        return self.expander.plan_rewrite(body, scope, parse_keyword_options(options))

    def rewrite(self, body, **options):
        return self.plan_rewrite(body, **options).body

    def search(self, body, **options):
        return self.engine.search(self.index, self.rewrite({"size": 200} | body, **options))

    def get_hit_scores(self, query, **options):
        return get_scores(self.search({"query": query}, **options))

    def get_hit_ids(self, query, **options):
        return set(self.get_hit_scores(query, **options))

    def get_highlights(self, query, field="body", **options):
        """Return each hit's highlighted text."""
        highlight = {"fields": {field: {"number_of_fragments": 0}}, "pre_tags": ["["], "post_tags": ["]"]}
        hits = self.search({"query": query, "highlight": highlight}, **options)["hits"]["hits"]
        return {int(hit["_id"]): hit.get("highlight", {}).get(field, [""])[0] for hit in hits}
