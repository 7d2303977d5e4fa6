"""The public `Expander` class."""

import os
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from expander.dsl.clauses import CLAUSE_PARAMETERS
from expander.encoder import ModelSource, load_encoder
from expander.errors import InputError
from expander.expansion.model import Expansion, Mode, TextQuery
from expander.lexicon import WordClass
from expander.lexicon.first_use import open_lexicon
from expander.lexicon.morphology import find_readings
from expander.profile import ProfileRegistry
from expander.rules import RulesPaths
from expander.search.options import NO_OPTIONS, parse_keyword_options, split_options
from expander.search.rewriter import MAX_CLAUSES, Rewriter
from expander.search.scope import SearchScope
from expander.storage.home import find_home
from expander.storage.json_types import Json
from expander.storage.name_lists import Names
from expander.text.words import normalize_key
lazy from expander.search.client_driver import ClientSearcher
lazy from expander.senses.choices import Choice
lazy from expander.tagging import Tag, Tagger

_QUERY_TYPES = {*CLAUSE_PARAMETERS, "bool", "dis_max", "function_score", "nested"}


class Expander(Rewriter):
    """Expands texts and search bodies. It is thread-safe.

    `expand`, `rewrite` and `search` take the keyword options `mode`, `senses`, `strict`, `from_language`,
    `to_language` and `rule_set`. `search` also takes `feedback`, `relax`, `explain` and `summary`.
    """

    @classmethod
    def load(
        cls,
        home: str | os.PathLike[str] | None = None,
        *,
        model: ModelSource = None,
        rules: RulesPaths | None = None,
        rule_sets: Mapping[str, RulesPaths] | None = None,
        fields: Names = None,
        mode: Mode = "balanced",
        max_clauses: int = MAX_CLAUSES,
    ) -> Expander:
        """Open the lexicon and profiles in `home`, by default `EXPANDER_HOME`. First use compiles a lexicon.

        `model` is the encoder's name or directory, or "none". `rules` is one rules file or several, and
        `rule_sets` names alternatives to them. `fields` are the fields to expand, and `mode` is the default.
        """
        home_directory = find_home(home)
        return cls(
            open_lexicon(home_directory),
            ProfileRegistry(home_directory),
            encoder=load_encoder(model, home_directory),
            rules=rules,
            rule_sets=rule_sets,
            fields=fields,
            mode=mode,
            max_clauses=max_clauses,
        )

    def expand(
        self, text: str, *, index: Names | SearchScope = None, include_rejected: bool = False, **options: Any
    ) -> Expansion:
        """Return the expansion of `text` under the profile and rules of `index`.

        With `include_rejected`, each word also lists the candidates that were rejected, and why.
        """
        scope, query = self._get_index_scope(index), TextQuery(_require_text(text))
        expansion = self.expand_query(
            scope, parse_keyword_options(options), query, include_rejected=include_rejected
        )
        if scope.names and not scope.profile:
            note = (
                f"No profile covers {','.join(scope.names)}. Run `expander tune` to weigh words by the index."
            )
            return replace(expansion, notes=(*expansion.notes, note))
        return expansion

    def senses(
        self,
        word: str,
        *,
        index: Names | SearchScope = None,
        language: str | None = None,
        every: bool = False,
        context: str = "",
    ) -> list[Choice]:
        """Return the meanings to offer a searcher, likeliest first. `every` adds rare and offensive ones.

        `context` is a query that contains `word`. The probabilities then take its other words into account.
        """
        scope = self._get_index_scope(index)
        profile_language = scope.profile.about.language if scope.profile else None
        if language is None and profile_language in self.lexicon.about.languages:
            language = profile_language
        pipeline = self.get_pipeline(scope, NO_OPTIONS, self.lexicon.get_vocabulary(language).language)
        return pipeline.list_choices(_require_text(word), _require_text(context), every=every)

    def classes(
        self, word: str | None = None, *, language: str | None = None, pos: str | None = None
    ) -> list[WordClass]:
        """Return a word's classes, or all of them."""
        if pos not in (None, "n", "v", "a", "r"):
            raise InputError(f"Unknown part of speech {pos!r}. Use n, v or a.")
        vocabulary = self.lexicon.get_vocabulary(language)
        if word is None:
            word_classes = [
                word_class
                for word_class in self.lexicon.classes.values()
                if not language or word_class.language == vocabulary.language
            ]
        else:
            key = normalize_key(_require_text(word))
            ids = dict.fromkeys(name for _, entry in find_readings(vocabulary, key) for name in entry.classes)
            word_classes = [self.lexicon.classes[name] for name in ids]
        return [word_class for word_class in word_classes if pos in (None, word_class.pos)]

    def tag(self, text: str, *, index: Names | SearchScope = None, language: str | None = None) -> list[Tag]:
        """Return each noun of a text with its class and senses."""
        key = self._get_index_scope(index).profile, language
        taggers = self.caches.taggers
        tagger: Tagger = taggers.get(key) or taggers.put(
            key, Tagger(self.lexicon, *key, encoder=self.encoder)
        )
        return tagger.tag(_require_text(text))

    def rewrite(
        self,
        body: Mapping[str, Any],
        *,
        index: Names = None,
        fields: Names = None,
        mappings: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Json:
        """Return a new, expanded search body. It shares the parts that did not change with `body`.

        With no `fields` and no profile, the body's only text is expanded. `mappings` is the engine's
        `_mapping` response. Without it, the fields are assumed to be `text`.
        """
        if not isinstance(body, Mapping):
            raise InputError(f'The body is a {type(body).__name__}. Pass a dict such as {{"query": ...}}.')
        if len(body) == 1 and body.keys() <= _QUERY_TYPES:
            raise InputError(f'The body is a bare {next(iter(body))} clause. Wrap it in {{"query": ...}}.')
        plain_body, embedded_options = split_options(dict(body))
        scope = self.resolve_scope(index, mappings, fields=fields)
        return self.plan_rewrite(
            plain_body, scope, parse_keyword_options(options, defaults=embedded_options)
        ).body

    def search(self, client: Any, *, index: Names = None, fields: Names = None, **arguments: Any) -> Any:
        """Run an expanded search, and return what `client.search` does. With an async client, await it.

        `client` is from `elasticsearch` or `opensearch-py`, and `arguments` are those of its `search`, plus
        Expander's options. If rewriting fails or the engine rejects the rewrite, the original is sent.
        """
        return self._client_searcher.search(self, client, index, fields, arguments)

    @cached_property
    def _client_searcher(self) -> ClientSearcher:
        return ClientSearcher()

    def _get_index_scope(self, index: Names | SearchScope) -> SearchScope:
        self.refresh_caches()
        return index if isinstance(index, SearchScope) else self.resolve_scope(index)


def _require_text(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"Expected a str, and got a {type(text).__name__}.")
    return text
