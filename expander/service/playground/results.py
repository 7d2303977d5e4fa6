"""Runs a plain and an expanded search as the caller, and aligns their hits."""

import asyncio
from typing import NamedTuple

from msgspec import Struct

from expander.search.steps import build_path
from expander.service.playground.highlighting import Highlighter, Highlights, Segment
from expander.service.request_context import Caller
from expander.storage.json_types import Json

_PAGE_SIZE = 10
_NEW_HIT_COUNT = 4
_RANK_DEPTH = 100

type DocumentKey = tuple[str, str]
"""A document's index and id."""


class DisplayedHit(Struct):
    index: str
    id: str
    rank: int | None
    """None is below `_RANK_DEPTH`."""
    plain_rank: int | None
    in_both_lists: bool
    title: list[Segment]
    passages: list[list[Segment]]


class ResultList(Struct):
    total: int
    is_exact: bool
    hits: list[DisplayedHit]


class _HitList(NamedTuple):
    total: Json
    highlights: dict[DocumentKey, Highlights]
    """In rank order."""

    def get_rank(self, key: DocumentKey) -> int | None:
        return list(self.highlights).index(key) + 1 if key in self.highlights else None


async def fetch_result_lists(
    context: Caller, index: str, highlighter: Highlighter, plain_body: Json, expanded_body: Json
) -> tuple[ResultList, ResultList]:
    """Return the first page of each search. The expanded list ends with its first new hits."""

    async def fetch_hits(body: Json, size: int = _RANK_DEPTH) -> _HitList:
        response = await context.request_json(
            "POST", build_path(index, "_search"), body | {"size": size, "_source": False}
        )
        hits = response["hits"]
        return _HitList(
            hits["total"], {(h["_index"], h["_id"]): h.get("highlight", {}) for h in hits["hits"]}
        )

    async def fetch_highlights(query: Json, keys: list[DocumentKey]) -> dict[DocumentKey, Highlights]:
        restricted = {"bool": {"must": query, "filter": {"ids": {"values": [key[1] for key in keys]}}}}
        return (await fetch_hits({"query": restricted, "highlight": highlighter.build_request()})).highlights

    plain_query, expanded_query = plain_body["query"], expanded_body["query"]
    plain, expanded, new = await asyncio.gather(
        fetch_hits(plain_body),
        fetch_hits(expanded_body),
        fetch_hits({"query": {"bool": {"must": expanded_query, "must_not": plain_query}}}, _NEW_HIT_COUNT),
    )
    plain_keys = list(plain.highlights)[:_PAGE_SIZE]
    expanded_keys = list(dict.fromkeys([*list(expanded.highlights)[:_PAGE_SIZE], *new.highlights]))
    # Each query highlights the documents of both lists, which also shows which of them it does not match.
    plain_matches, expanded_matches = await asyncio.gather(
        fetch_highlights(plain_query, plain_keys + expanded_keys),
        fetch_highlights(expanded_query, plain_keys + expanded_keys),
    )

    def build_list(
        hits: _HitList, keys: list[DocumentKey], matches: dict[DocumentKey, Highlights]
    ) -> ResultList:
        displayed_hits = [
            DisplayedHit(
                *key,
                hits.get_rank(key),
                plain.get_rank(key),
                key in plain_matches and key in expanded_matches,
                *highlighter.parse_highlights(matches.get(key, {}), plain_matches.get(key, {})),
            )
            for key in keys
        ]
        return ResultList(hits.total["value"], hits.total["relation"] == "eq", displayed_hits)

    return build_list(plain, plain_keys, plain_matches), build_list(expanded, expanded_keys, expanded_matches)
