"""From a search body to its rewrite, in one pass and with no I/O."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from time import monotonic
from typing import Any

from msgspec.structs import astuple, replace

from expander.dsl import Fields, Rewrite, rewrite_body
from expander.dsl.rule_actions import RuleActions, match_actions
from expander.encoder import Encoder
from expander.errors import InputError
from expander.expansion.model import Expansion, Mode, TextQuery
from expander.expansion.pipeline import ExpansionPipeline
from expander.lexicon import Lexicon
from expander.profile import Profile, ProfileRegistry
from expander.rules import Rules, RuleSet, RulesFile, RulesPaths
from expander.search.cache import RepeatCache, ThreadSafeCache
from expander.search.index_metadata import IndexMetadata
from expander.search.options import AUTO_LANGUAGE, Options, parse_keyword_options
from expander.search.scope import SearchScope
from expander.storage.json_types import Json
from expander.storage.name_lists import Names, parse_field_names, split_names
lazy from expander.expansion.translation.language_detection import detect_language
lazy from expander.senses.choices import resolve_senses

MAX_CLAUSES = 900
"""Engines reject a query of over 1,024 clauses."""
MODE_OFF_NOTE = "Not expanded: the mode is off."

_MAX_CACHED_WORDS = 20_000
"""Typed and added words, summed over the cached expansions."""
_MAX_CACHED_CLAUSES = 15_000
_CHARACTERS_PER_WORD = 32
_NO_RULES = Rules().get_rule_set()


class RewritePlan(Rewrite, frozen=True):
    expansions_by_query: Mapping[TextQuery, Expansion] = {}
    """Each text's expansion before the clause budget."""
    relaxations: tuple[Any, ...] = ()
    decorations: tuple[Any, ...] = ()


def build_plan(
    body: Json, fields: Fields, expand: Callable[[TextQuery], Expansion], max_clauses: int
) -> RewritePlan:
    expansions: dict[TextQuery, Expansion] = {}

    def record_expansion(query: TextQuery) -> Expansion:
        expansion = expansions[query] = expand(query)
        return expansion

    rewrite = rewrite_body(body, fields, record_expansion, max_clauses=max_clauses)
    return RewritePlan(*astuple(rewrite), expansions)  # type: ignore[call-arg]


def apply_rule_actions(plan: RewritePlan, actions: RuleActions | None, original_body: Json) -> RewritePlan:
    """Add the UP, DOWN, FILTER and DECORATE instructions to a plan for `actions.body`."""
    if not actions:
        return plan
    body = actions.apply(plan.body)
    return replace(
        plan,
        body=body,
        changed=plan.changed or body is not plan.body or actions.body is not original_body,
        notes=(*plan.notes, *actions.notes),
        decorations=tuple(actions.decorations),
    )


class RewriterCaches:
    """Everything that references a profile or rules. A reload replaces it, which frees the old ones."""

    def __init__(self, version: tuple[object, ...], *, has_encoder: bool) -> None:
        # A rewrite that ran the encoder is worth storing at once.
        cache_type = ThreadSafeCache if has_encoder else RepeatCache
        self.version = version
        self.scopes: ThreadSafeCache[SearchScope] = ThreadSafeCache(2048)
        self.pipelines: ThreadSafeCache[ExpansionPipeline] = ThreadSafeCache(32)
        self.plans = cache_type(_MAX_CACHED_CLAUSES, _estimate_plan_size)
        self.taggers: ThreadSafeCache[Any] = ThreadSafeCache(8)
        self.expansions = cache_type(_MAX_CACHED_WORDS, _estimate_word_count)


def _estimate_word_count(expansion: Expansion) -> int:
    word_count = len(expansion.context) + sum([1 + len(word.additions) for word in expansion.words])
    return 1 + max(word_count, len(expansion.text) // _CHARACTERS_PER_WORD)


def _estimate_plan_size(plan: RewritePlan) -> int:
    """Count the added clauses, plus a constant for the caller's own body."""
    return 10 + sum(map(_estimate_word_count, plan.expansions)) * len(plan.fields)


class Rewriter:
    """Holds the lexicon, encoder, profiles and rules, and rewrites bodies with them. It is thread-safe."""

    def __init__(
        self,
        lexicon: Lexicon,
        profiles: ProfileRegistry,
        *,
        encoder: Encoder | None = None,
        rules: RulesPaths | None = None,
        rule_sets: Mapping[str, RulesPaths] | None = None,
        fields: Names = None,
        mode: Mode = "balanced",
        max_clauses: int = MAX_CLAUSES,
    ) -> None:
        self.lexicon = lexicon
        self.profiles = profiles
        self.encoder = encoder
        validate_pin = partial(_validate_pin, lexicon)
        self.rules = RulesFile(rules, validate_pin) if rules else None
        self.rule_sets = {name: RulesFile(paths, validate_pin) for name, paths in (rule_sets or {}).items()}
        self.rules_files = [*filter(None, [self.rules]), *self.rule_sets.values()]
        self.fields = parse_field_names(fields)
        self.mode = parse_keyword_options({"mode": mode}).mode or "balanced"
        self.max_clauses = max_clauses
        self.caches = RewriterCaches((), has_encoder=bool(encoder))
        self.reload_check_interval = 0.0
        """Seconds between checks for changed profiles, each of which is a system call."""
        self._next_reload_check = 0.0

    def resolve_scope(
        self,
        index: Names,
        mappings: Mapping[str, Any] | None = None,
        *,
        fields: Names = None,
        is_explicit: bool = True,
        use_profile: bool = True,
        aliases: Mapping[str, Any] | None = None,
    ) -> SearchScope:
        """Return the fields and the profile for a search of `index`, given its `_mapping` response.

        Unless `is_explicit`, only fields that the operator or the profile names are expanded.
        """
        names = split_names(index)
        indices = tuple(mappings) if mappings else names
        candidates = self.profiles.list_matching(indices, aliases) if use_profile else []
        profile = next((item for item in candidates if _fits_mappings(item, indices, mappings)), None)
        note = ""
        if candidates and not profile:
            note = (
                "The profile no longer applies: none of its fields is a text field in its language. "
                "Run `expander tune` again."
            )
        patterns = parse_field_names(fields) or (*self.fields, *(profile.about.fields if profile else ()))
        allowed = patterns if patterns or not is_explicit else None
        languages = profile.about.field_languages if profile else {}
        if mappings is None:
            resolved = _get_unmapped_fields(allowed, tuple(languages.items()))
        else:
            resolved = Fields(allowed, dict(mappings), languages)
        return SearchScope(names, indices, profile, resolved, note, self.lexicon.about.languages)

    def get_scope(
        self, metadata: IndexMetadata, fields: tuple[str, ...], is_explicit: bool, use_profile: bool
    ) -> SearchScope:
        """A cached `resolve_scope`, since large mappings are slow to parse."""
        scopes, key = self.refresh_caches().scopes, (metadata, fields, is_explicit, use_profile)
        return scopes.get(key) or scopes.put(
            key,
            self.resolve_scope(
                metadata.index,
                metadata.mappings,
                fields=fields,
                is_explicit=is_explicit,
                use_profile=use_profile and not metadata.is_filtered,
                aliases=metadata.aliases,
            ),
        )

    def get_rules(self, scope: SearchScope, options: Options) -> RuleSet:
        rules_file = self.rules if options.rule_set is None else self.rule_sets.get(options.rule_set)
        if rules_file is None and options.rule_set is not None:
            remedy = "Define it with --rule-set NAME=FILE."
            if self.rule_sets:
                remedy = f"Use one of: {', '.join(self.rule_sets)}."
            raise InputError(f"Unknown rule_set {options.rule_set!r}. {remedy}")
        return rules_file.get_rules().get_rule_set(scope.indices, scope.names) if rules_file else _NO_RULES

    def get_pipeline(
        self, scope: SearchScope, options: Options, field_language: str | None = None
    ) -> ExpansionPipeline:
        """Return the expansion pipeline for a search's languages, profile and rules."""
        profile_language = scope.profile.about.language if scope.profile else None
        target = options.to_language or field_language or profile_language
        if target and not options.from_language and not options.to_language:
            # A field's language need not be in the lexicon: the rules still apply.
            source = target
        else:
            source = self.lexicon.get_vocabulary(options.from_language).language
            target = self.lexicon.get_vocabulary(target or source).language
        profile = scope.profile and (
            scope.profile.get_language_profile(target) if profile_language else scope.profile
        )
        key = source, target, profile, self.get_rules(scope, options)
        pipelines = self.caches.pipelines
        return pipelines.get(key) or pipelines.put(
            key, ExpansionPipeline(self.lexicon, *key, encoder=self.encoder)
        )

    def expand_query(
        self, scope: SearchScope, options: Options, query: TextQuery, *, include_rejected: bool = False
    ) -> Expansion:
        expansions = self.caches.expansions
        key = query, scope.profile, self.get_rules(scope, options), options.cache_key
        if not include_rejected and (expansion := expansions.get(key)):
            return expansion
        mode = options.mode or self.mode
        language = query.language or (scope.profile.about.language if scope.profile else None)
        if options.from_language == AUTO_LANGUAGE:
            target = options.to_language or language or self.lexicon.language
            source = detect_language(self.lexicon, query.text, default=target)
            options = replace(options, from_language=None if source == target else source)
            if source != target:
                options = replace(options, to_language=target)
        expansion = self.get_pipeline(scope, options, language).expand(
            query, mode, senses=options.senses, strict=options.strict, include_rejected=include_rejected
        )
        return expansion if include_rejected else expansions.put(key, expansion)

    def plan_rewrite(self, body: Json, scope: SearchScope, options: Options) -> RewritePlan:
        """Rewrite a body that has no `ext.expander`. Errors propagate: there is no fallback."""
        if (options.mode or self.mode) == "off":
            return RewritePlan(body, notes=(MODE_OFF_NOTE,))
        self.refresh_caches()
        actions = match_actions(body, scope.fields, self.get_rules(scope, options))
        expand = partial(self.expand_query, scope, options)
        plan = build_plan(actions.body if actions else body, scope.fields, expand, self.max_clauses)
        return apply_rule_actions(plan, actions, body)

    def refresh_caches(self) -> RewriterCaches:
        """Replace the caches if a profile or a rules file has been reloaded."""
        if (now := monotonic()) >= self._next_reload_check:
            self._next_reload_check = now + self.reload_check_interval
            version = self.profiles.generation, *[rules_file.generation for rules_file in self.rules_files]
            if version != self.caches.version:
                self.caches = RewriterCaches(version, has_encoder=bool(self.encoder))
        return self.caches


def _fits_mappings(profile: Profile, indices: Sequence[str], mappings: Mapping[str, Any] | None) -> bool:
    """A profile follows its name to new indices while one of its fields is text in the same language."""
    if not mappings or set(indices) <= set(profile.about.indices):
        return True
    about = profile.about
    for name, language in Fields(about.fields, dict(mappings)).list_expandable_fields().items():
        tuned_language = about.field_languages.get(name, about.language)
        if language == tuned_language or None in (language, tuned_language):
            return True
    return False


def _validate_pin(lexicon: Lexicon, word: str, senses: tuple[str, ...]) -> None:
    """Raise InputError unless `senses` are senses of `word` in some language of the lexicon."""
    default_language, *other_languages = lexicon.about.languages
    for language in other_languages:
        with suppress(InputError):
            resolve_senses(lexicon, word, senses, language=language)
            return
    resolve_senses(lexicon, word, senses, language=default_language)


@lru_cache(256)
def _get_unmapped_fields(patterns: tuple[str, ...] | None, languages: tuple[tuple[str, str], ...]) -> Fields:
    return Fields(patterns, None, dict(languages))
