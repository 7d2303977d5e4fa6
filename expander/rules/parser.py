"""Parses a rules file: Solr synonym lines, Querqy rules and directives, in any mix."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from expander.errors import InputError
from expander.rules.model import MAX_SYNONYMS, Instruction, PinValidator, QuerqyRule
from expander.rules.querqy_format import (
    INSTRUCTION,
    UnsupportedRuleError,
    merge_replacement,
    parse_input,
    parse_instruction,
)
from expander.rules.rule_set import Rules
from expander.rules.section import RuleSection, release_gil
from expander.rules.solr_format import (
    mask_escapes,
    parse_weight,
    split_items,
    split_mapping,
    strip_comment,
    unmask_escapes,
)
from expander.rules.tokenizer import normalize_phrase, normalize_rule_key
from expander.text.stop_words import get_stop_words

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_DIRECTIVE = re.compile(r"@(\w+)(?:[\s:]+(.*))?$")
_DIRECTIVES = ("index", "block", "protect", "pin")
_PROPERTY = re.compile(r"""@["']?([\w.-]+)["']?\s*:\s*(.*)""")
_MAX_ERRORS = 10
_MAX_WARNINGS = 1_000
_LINES_BETWEEN_GIL_RELEASES = 16


def parse_rules(text: str, *, name: str = "rules", check_pin: PinValidator | None = None) -> Rules:
    """Parse a whole file. Raises InputError that lists the invalid lines by number, with `name` as prefix."""
    return _RulesParser(name, check_pin).parse_text(text)


@dataclass
class _OpenRule:
    """A Querqy rule whose instructions are being read."""

    line_number: int
    rule: QuerqyRule | None = None
    """None if the input is invalid or unsupported."""
    instructions: list[Instruction] = field(default_factory=list)
    has_instruction_line: bool = False
    in_property_block: bool = False


class _RulesParser:
    def __init__(self, name: str, check_pin: PinValidator | None) -> None:
        self._name = name
        self._check_pin = check_pin
        self._section = RuleSection()
        self._sections: dict[tuple[str, ...], RuleSection] = {(): self._section}
        self._open_rule: _OpenRule | None = None
        self._line_number = 0
        self._errors: list[str] = []
        self._warnings: list[str] = []

    def parse_text(self, text: str) -> Rules:
        for self._line_number, line in enumerate(_iter_lines(text), 1):
            try:
                self._parse_line(line)
            except UnsupportedRuleError as error:
                self._add_warning(f"Ignored. {error}")
            except InputError as error:
                self._errors.append(self._format_message(self._line_number, str(error)))
            if self._line_number % _LINES_BETWEEN_GIL_RELEASES == 0:
                release_gil()
        self._close_rule()
        if self._errors:
            raise InputError("\n".join(_truncate_messages(self._errors, _MAX_ERRORS)))
        return Rules(list(self._sections.values()), _truncate_messages(self._warnings, _MAX_WARNINGS))

    def _format_message(self, line_number: int, message: str) -> str:
        return f"{self._name}, line {line_number}: {message}"

    def _add_warning(self, message: str, line_number: int = 0) -> None:
        self._warnings.append(self._format_message(line_number or self._line_number, message))

    def _parse_line(self, source: str) -> None:
        line = strip_comment(mask_escapes(source))
        if not line or (self._open_rule and self._parse_rule_body(self._open_rule, source)):
            return
        self._close_rule()
        match = _DIRECTIVE.match(line)
        if match and match[1].lower() in _DIRECTIVES:
            self._parse_directive(match[1].lower(), match[2] or "")
        elif match and "," not in line and "=>" not in line:
            raise InputError(f"Unknown directive @{match[1]}. Use @index, @block, @protect or @pin.")
        elif line.endswith("=>") and line.count("=>") == 1 and line != "=>":
            self._open_rule = _OpenRule(self._line_number)
            self._open_rule.rule = parse_input(line.removesuffix("=>"))
        elif "=>" not in line and (match := INSTRUCTION.fullmatch(line)) and match[1].isupper() and match[3]:
            raise UnsupportedRuleError(f"{match[1]} must follow a Querqy input line, as in `notebook =>`.")
        else:
            self._parse_synonyms(line)

    def _parse_rule_body(self, open_rule: _OpenRule, line: str) -> bool:
        """Parse an instruction or a property. Returns False if `line` is neither, which ends the rule."""
        if open_rule.in_property_block or line.startswith("@{"):
            open_rule.in_property_block = not strip_comment(line).endswith("}@")
            return True
        if (match := _PROPERTY.fullmatch(line)) and match[1].lower() not in _DIRECTIVES:
            if match[1] in ("enabled", "active") and match[2].startswith("false"):
                self._add_warning(f"@{match[1]} has no effect, so the rule applies. Comment it out.")
            return True
        if line.endswith("=>") or not INSTRUCTION.fullmatch(line.partition("#")[0].strip()):
            if re.match(r"[A-Z]+(\([^()]*\))?\s*:\s", line) and "=>" not in line:
                open_rule.has_instruction_line = True
                raise InputError("Expected SYNONYM, UP, DOWN, FILTER, DELETE or DECORATE.")
            return False
        open_rule.has_instruction_line = True
        if open_rule.rule:
            open_rule.instructions.append(parse_instruction(line, open_rule.rule))
        return True

    def _close_rule(self) -> None:
        open_rule, self._open_rule = self._open_rule, None
        if open_rule is None:
            return
        try:
            if open_rule.in_property_block:
                raise InputError("The rule's `@{` has no closing `}@`.")
            if not open_rule.has_instruction_line:
                raise InputError("Expected a word after `=>`, or a Querqy instruction on the next line.")
            if open_rule.rule and open_rule.instructions:
                warn = partial(self._add_warning, line_number=open_rule.line_number)
                instructions = merge_replacement(open_rule.instructions, warn)
                self._section.add_querqy_rule(replace(open_rule.rule, instructions=instructions))
        except InputError as error:
            self._errors.append(self._format_message(open_rule.line_number, str(error)))

    def _parse_synonyms(self, line: str) -> None:
        input_items, output_items = split_mapping(line, self._add_warning)
        inputs = [parse_weight(item) for item in input_items]
        outputs = inputs if output_items is None else [parse_weight(item) for item in output_items]
        if not inputs:
            return
        if output_items is None and len(inputs) == 1:
            raise UnsupportedRuleError(
                "The line has one item, so it can never fire. Separate items with commas."
            )
        if len(outputs) > MAX_SYNONYMS:
            self._add_warning(
                f"The line has {len(outputs):,} synonyms; only the first {MAX_SYNONYMS} are added."
            )
        synonyms = tuple((text.lower(), weight) for text, weight in outputs[:MAX_SYNONYMS])
        keys = [normalize_phrase(text) for text, _ in inputs]
        if all(text in get_stop_words("en") for text, _ in synonyms) and all(map(str.isalnum, keys)):
            self._add_warning("The line can never fire in English, because stop words are not added.")
        try:
            self._section.add_synonyms(filter(None, keys), synonyms)
        except InputError as error:
            raise UnsupportedRuleError(str(error)) from error

    def _parse_directive(self, directive: str, arguments: str) -> None:
        if directive == "index":
            patterns = tuple(map(unmask_escapes, split_items(arguments.lower(), "an index name or pattern")))
            patterns = () if patterns == ("*",) else patterns
            self._section = self._sections.setdefault(patterns, RuleSection(patterns))
        elif directive == "block":
            self._parse_block(arguments)
        elif directive == "protect":
            self._add_inputs(split_items(arguments, "a name to protect"), self._section.protected)
        else:
            word, _, arguments = (part.strip() for part in arguments.replace("=>", "=").partition("="))
            items = split_items(arguments, "a word and its sense, as in `@pin baseball = ball`")
            word, senses = unmask_escapes(word), tuple(map(unmask_escapes, items))
            if self._check_pin:
                self._check_pin(word, senses)
            self._section.pins[normalize_rule_key(word)] = senses

    def _parse_block(self, arguments: str) -> None:
        typed, added = split_mapping(arguments, self._add_warning)
        if added is None:
            typed, added = ["*"], split_items(arguments, "a word to block")
        if "*" in typed and "*" in added:
            raise UnsupportedRuleError(
                "`*` can stand on one side of `=>` only. To add only rules, use `--mode literal`."
            )
        if "*" in added:
            self._add_inputs(typed, self._section.synonyms_only)
        added_keys = [key.lower() for item in added if item != "*" for key in _list_directive_keys(item)]
        if "*" in typed:
            self._section.blocked.update(added_keys)
        elif added_keys:
            typed_keys = (key.lower() for item in typed for key in _list_directive_keys(item))
            self._section.add_block(typed_keys, added_keys)

    def _add_inputs(self, items: list[str], destination: set[str]) -> None:
        for key in (key for item in items for key in _list_directive_keys(item)):
            try:
                self._section.add_input(key)
            except InputError as error:
                self._add_warning(f"One name is ignored. {error}")
            else:
                destination.add(key)


def _iter_lines(text: str) -> Iterator[str]:
    """Split lazily, because `str.splitlines` would hold the GIL for the whole file."""
    return (match[1].strip() for match in _LINE.finditer(text))


def _list_directive_keys(item: str) -> set[str]:
    """A directive only restricts, so it also covers the bare words: `@protect Yahoo!` protects `yahoo`."""
    text = unmask_escapes(item)
    return {normalize_phrase(text), normalize_phrase(normalize_rule_key(text))} - {""}


def _truncate_messages(messages: list[str], limit: int) -> list[str]:
    return messages if len(messages) <= limit else [*messages[:limit], f"and {len(messages) - limit:,} more"]
