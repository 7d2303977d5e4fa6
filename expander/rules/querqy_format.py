"""Parses the inputs and instructions of Querqy's common rules. Escapes arrive masked (`mask_escapes`)."""

import math
import re
from typing import Any

import msgspec

from expander.errors import InputError
from expander.rules.model import Instruction, InstructionTerm, QuerqyRule, RuleInput
from expander.rules.solr_format import WarningSink, mask_escapes, unmask_escapes
from expander.rules.tokenizer import normalize_phrase

INSTRUCTION = re.compile(
    r"(SYNONYM|UP|DOWN|FILTER|DELETE|DECORATE)\s*+(?:\(([^()]*)\))?\s*+(?::\s*(.*)|$)", re.IGNORECASE
)
_OPERATOR = re.compile(r"(?<![^\s()])(AND|OR|NOT)(?![^\s()])")
_BOOLEAN_SYNTAX = re.compile(r"((?<![^\s()])(?:AND|OR|NOT)(?![^\s()])|[()])")
_PRECEDENCE = {"(": 0, "OR": 1, "AND": 2, "NOT": 3}
_FIELD_PREFIX = re.compile(r"(?:\{([^{}]+)\}|([^\W\d][\w.]*)):(?=[^\s/])")
_MIN_SYNONYM_WEIGHT = 0.01


class UnsupportedRuleError(InputError):
    """Valid Querqy syntax that cannot apply here. The parser reports the line and continues."""


def parse_input(line: str) -> QuerqyRule:
    """Return a rule without instructions for the text before `=>`."""
    if not _OPERATOR.search(line):
        return QuerqyRule((_parse_literal(line),), ())
    inputs: list[RuleInput] = []
    postfix: list[int | str] = []
    operators: list[str] = []
    expects_operand = True
    for token in filter(None, map(str.strip, _BOOLEAN_SYNTAX.split(f"({line})"))):
        if expects_operand == (token in ("AND", "OR", ")")) or (postfix and not operators):
            raise InputError(f"Unexpected `{unmask_escapes(token)}` in the boolean input.")
        expects_operand = token in _PRECEDENCE
        if token in ("(", "NOT"):
            operators.append(token)
        elif token in ("AND", "OR", ")"):
            while _PRECEDENCE[operators[-1]] >= _PRECEDENCE.get(token, 1):
                postfix.append(operators.pop())
            if token == ")":
                operators.pop()
            else:
                operators.append(token)
        else:
            postfix.append(len(inputs))
            inputs.append(_parse_literal(token))
    if operators:
        raise InputError("The boolean input has an unclosed `(`.")
    rule = QuerqyRule(tuple(inputs), (), tuple(postfix))
    if len(inputs) == 1 and not rule.evaluate_condition({0}):
        raise UnsupportedRuleError("A boolean input is evaluated only if one of its terms occurs.")
    return rule


def parse_instruction(line: str, rule: QuerqyRule) -> Instruction:
    """Parse one unmasked instruction line of `rule`, which may end in a comment."""
    match = INSTRUCTION.fullmatch(line) or INSTRUCTION.fullmatch(line.partition("#")[0].strip())
    if not match:
        raise InputError("Expected SYNONYM, UP, DOWN, FILTER, DELETE or DECORATE, as in `UP(10): apple`.")
    kind: Any = match[1].upper()
    parameter, source = (match[2] or "").strip(), match[3] or ""
    value = mask_escapes(source).partition("#")[0].strip()
    if kind in ("SYNONYM", "DELETE") and rule.condition:
        raise UnsupportedRuleError(f"{kind} cannot follow a boolean input.")
    if kind == "DELETE":
        return _parse_delete(value, rule.inputs[0])
    if not value:
        raise InputError(f"Expected a value after `{kind}:`.")
    if kind == "DECORATE":
        return Instruction(kind, unmask_escapes(value), name=parameter)
    weight = _parse_weight(parameter)
    if kind == "SYNONYM":
        if any(map(_FIELD_PREFIX.match, value.split())):
            raise UnsupportedRuleError("A synonym applies to all searched fields, so it cannot name one.")
        text = unmask_escapes(" ".join(value.lower().split()))
        return Instruction(kind, text, min(max(weight, _MIN_SYNONYM_WEIGHT), 1.0))
    if value.startswith("*"):
        return Instruction(kind, weight=weight, raw_query=_parse_raw_query(source[1:].strip()))
    return Instruction(kind, weight=weight, terms=tuple(map(_parse_term, value.split())))


def merge_replacement(instructions: list[Instruction], warn: WarningSink) -> tuple[Instruction, ...]:
    """DELETE changes the text before synonyms match it, so it must insert the same rule's SYNONYM itself."""
    synonyms = [instruction.text for instruction in instructions if instruction.kind == "SYNONYM"]
    deletions = [instruction for instruction in instructions if instruction.kind == "DELETE"]
    if not synonyms or not deletions:
        return tuple(instructions)
    others = tuple(instruction for instruction in instructions if instruction.kind != "DELETE")
    if len(synonyms) == 1 and any(not deletion.text for deletion in deletions):
        return (*others, Instruction("DELETE", replacement=synonyms[0]))
    warn("DELETE is ignored. It can replace a whole input with one SYNONYM only.")
    return others


def _parse_literal(text: str) -> RuleInput:
    text = text.strip()
    anchored_start, anchored_end = text.startswith('"'), text.endswith('"')
    text = text.removeprefix('"').removesuffix('"').strip()
    wildcard = text.endswith("*")
    text = text.removesuffix("*")
    if "*" in text or (wildcard and not text[-1:].strip()):
        raise UnsupportedRuleError("A wildcard must follow the last term's prefix. Escape a literal `*`.")
    if any(map(_FIELD_PREFIX.match, text.split())):
        raise UnsupportedRuleError("The input names a field, and the terms of a query have none.")
    if not (key := normalize_phrase(unmask_escapes(text))):
        raise UnsupportedRuleError("The input is empty, and an empty query has no text clause.")
    return RuleInput(key.lower(), anchored_start, anchored_end, wildcard)


def _parse_delete(value: str, rule_input: RuleInput) -> Instruction:
    """The instruction's text is the key to delete, or empty for the whole input."""
    if any(map(_FIELD_PREFIX.match, value.split())):
        raise UnsupportedRuleError("DELETE names a field, and the terms of a query have none.")
    key = normalize_phrase(unmask_escapes(value.replace("*", "$1")).lower())
    input_terms = (rule_input.key + "$1" * rule_input.wildcard).split()
    if not set(key.split()) <= set(input_terms):
        raise UnsupportedRuleError(f"DELETE names `{unmask_escapes(value)}`, which is not in the input.")
    return Instruction("DELETE", "" if set(key.split()) == set(input_terms) else key)


def _parse_weight(parameter: str) -> float:
    try:
        weight = float(parameter or 1)
    except ValueError:
        weight = math.nan
    if not 0 <= weight <= 1e9:
        raise InputError(f"The weight `{parameter}` is not a number from 0 to 1e9.")
    return weight


def _parse_term(token: str) -> InstructionTerm:
    negated = token.startswith("-") and len(token) > 1
    token = token[1:] if token[0] in "+-" and len(token) > 1 else token
    if match := _FIELD_PREFIX.match(token):
        fields = tuple(filter(None, (match[1] or match[2]).split(",")))
        return InstructionTerm(unmask_escapes(token[match.end() :]), fields, negated)
    return InstructionTerm(unmask_escapes(token), (), negated)


def _parse_raw_query(source: str) -> dict[str, Any]:
    if not source.startswith("{") or source.startswith("{!"):
        raise UnsupportedRuleError(
            'The raw query is in Solr\'s syntax. Write it as JSON, as in `* {"term": {"color": "red"}}`.'
        )
    # Querqy requires `\#` for a literal `#`; a comment may follow the closing brace.
    source = source.replace("\\#", "#")
    try:
        query = msgspec.json.decode(re.sub(r"(?<=\})\s*#[^\"]*$", "", source), type=dict[str, dict[str, Any]])
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"The raw query is not a JSON query: {error}.") from error
    if len(query) != 1:
        raise InputError(f"The raw query has {len(query)} top-level keys; expected one query type.")
    return query
