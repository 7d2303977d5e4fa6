"""The rules of one `@index` section.

Rules are stored as MessagePack in flat containers. A large file therefore creates few objects, so neither a
garbage collection nor freeing the section holds the GIL for long.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from time import sleep

import msgspec
from msgspec.structs import replace

from expander.rules.model import Instruction, InstructionMatch, QuerqyRule, Synonyms
from expander.rules.phrase_index import MultiMap, PhraseIndex, PhraseMatch
from expander.rules.tokenizer import RuleToken
from expander.text.languages import stem_words
from expander.text.words import strip_accents

_decode_synonyms = msgspec.msgpack.Decoder(Synonyms).decode
_decode_rule = msgspec.msgpack.Decoder(QuerqyRule).decode


def release_gil() -> None:
    """Let request threads run now. Each would otherwise wait for the 5 ms switch interval after every I/O."""
    sleep(0)


class RuleSection:
    def __init__(self, index_patterns: tuple[str, ...] = ()) -> None:
        self.index_patterns = index_patterns
        self.inputs = PhraseIndex()
        self.protected: set[str] = set()
        self.synonyms_only: set[str] = set()
        self.blocked: set[str] = set()
        self.pins: dict[str, tuple[str, ...]] = {}
        self.has_actions = False
        self.synonyms = MultiMap[str, bytes]()
        self.accented_tokens = MultiMap[str, str]()
        self.stem_indexes: dict[str, MultiMap[str, str]] = {}
        # Both sides of a `@block` map to its number, so that 500 by 500 words make 1,000 entries.
        self._blocks_by_typed = MultiMap[str, int]()
        self._blocks_by_added = MultiMap[str, int]()
        self._block_count = 0
        self._querqy_rules = MultiMap[str, bytes]()

    @property
    def has_blocks(self) -> bool:
        return bool(self.blocked or self._block_count)

    @property
    def is_empty(self) -> bool:
        return not (self.inputs.keys or self._querqy_rules.entries or self.pins or self.has_blocks)

    def add_input(self, key: str, *, wildcard: bool = False) -> None:
        self.inputs.add_key(key, wildcard=wildcard)
        if not key.isascii():
            for token in key.split():
                if (unaccented := strip_accents(token)).isascii():
                    self.accented_tokens.add_value(unaccented, token)

    def add_synonyms(self, keys: Iterable[str], synonyms: Synonyms) -> None:
        encoded = msgspec.msgpack.encode(synonyms)
        for key in keys:
            self.add_input(key)
            self.synonyms.add_value(key, encoded)

    def add_block(self, typed_keys: Iterable[str], added_keys: Iterable[str]) -> None:
        self._block_count += 1
        for key in typed_keys:
            self._blocks_by_typed.add_value(key, self._block_count)
        for key in added_keys:
            self._blocks_by_added.add_value(key, self._block_count)

    def add_querqy_rule(self, rule: QuerqyRule) -> None:
        encoded = msgspec.msgpack.encode(rule)
        self.has_actions |= any(instruction.kind != "SYNONYM" for instruction in rule.instructions)
        for rule_input in rule.inputs:
            self.add_input(rule_input.key, wildcard=rule_input.wildcard)
            self._querqy_rules.add_value(rule_input.key, encoded)

    def is_blocked(self, typed_key: str, added_key: str) -> bool:
        if added_key in self.blocked:
            return True
        numbers = self._blocks_by_added.get_values(added_key)
        return bool(numbers) and not set(self._blocks_by_typed.get_values(typed_key)).isdisjoint(numbers)

    def iter_line_synonyms(self, key: str) -> Iterator[tuple[str, float]]:
        for encoded in self.synonyms.get_values(key):
            yield from _decode_synonyms(encoded)

    def iter_synonyms(self) -> Iterator[tuple[str, Synonyms]]:
        """Yield each input with its synonyms, except inputs with an anchor or a wildcard."""
        for key in dict.fromkeys((*self.synonyms.entries, *self._querqy_rules.entries)):
            synonyms = list(self.iter_line_synonyms(key))
            for rule in map(_decode_rule, self._querqy_rules.get_values(key)):
                if not any(msgspec.structs.astuple(rule.inputs[0])[1:]):
                    synonyms += [(i.text, i.weight) for i in rule.instructions if i.kind == "SYNONYM"]
            if synonyms:
                yield key, tuple(synonyms)

    def iter_instructions(
        self, matches: Iterable[PhraseMatch], tokens: Sequence[RuleToken]
    ) -> Iterator[tuple[PhraseMatch, InstructionMatch]]:
        """Yield the instructions of the Querqy rules whose input holds, given the keys that occur."""
        rules: dict[bytes, QuerqyRule] = {}
        boolean_inputs: dict[bytes, dict[int, PhraseMatch]] = {}
        fired: list[tuple[QuerqyRule, PhraseMatch]] = []
        for match in matches:
            for encoded in self._querqy_rules.get_values(match.key):
                rule = rules.get(encoded) or rules.setdefault(encoded, _decode_rule(encoded))
                for position, rule_input in enumerate(rule.inputs):
                    if (
                        (rule_input.key, rule_input.wildcard) != (match.key, bool(match.wildcard_text))
                        or (rule_input.anchored_start and match.first > 0)
                        or (rule_input.anchored_end and match.last < len(tokens) - 1)
                    ):
                        continue
                    if rule.condition:
                        boolean_inputs.setdefault(encoded, {})[position] = match
                    else:
                        fired.append((rule, match))
        for encoded, matched_inputs in boolean_inputs.items():
            if rules[encoded].evaluate_condition(matched_inputs):
                fired.append((rules[encoded], next(iter(matched_inputs.values()))))
        for rule, match in fired:
            for instruction in rule.instructions:
                substituted = _substitute_wildcard(instruction, match.wildcard_text)
                yield match, InstructionMatch(substituted, tokens[match.first].start, tokens[match.last].end)

    def get_stem_index(self, language: str) -> MultiMap[str, str]:
        """Return the inputs' words by their Snowball stem. The index is built on first use."""
        if language not in self.stem_indexes:
            index = MultiMap[str, str]()
            for keys in batched(self.inputs.keys, 128, strict=False):
                words = [word for key in keys for word in key.split() if word.isalpha() and word.islower()]
                for stem, word in zip(stem_words(language, words), words, strict=False):
                    if word not in index.get_values(stem):
                        index.add_value(stem, word)
                release_gil()
            self.stem_indexes[language] = index
        return self.stem_indexes[language]


def _substitute_wildcard(instruction: Instruction, wildcard_text: str) -> Instruction:
    """Replace `$1` in terms. Raw queries and decorations stay as written, as in Querqy."""
    if not wildcard_text or instruction.kind == "DECORATE":
        return instruction
    terms = tuple(replace(term, text=term.text.replace("$1", wildcard_text)) for term in instruction.terms)
    text, replacement = (t.replace("$1", wildcard_text) for t in (instruction.text, instruction.replacement))
    return replace(instruction, text=text, terms=terms, replacement=replacement)
