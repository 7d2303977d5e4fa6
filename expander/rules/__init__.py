"""The operator's rules: Solr synonyms, Querqy's common rules, and directives."""

from expander.rules.file import RulesFile, RulesPaths
from expander.rules.formatting import format_block_rule, format_synonym_rule
from expander.rules.model import RuleMatch
from expander.rules.parser import parse_rules
from expander.rules.rule_set import Rules, RuleSet

__all__ = [
    "RuleMatch",
    "RuleSet",
    "Rules",
    "RulesFile",
    "RulesPaths",
    "format_block_rule",
    "format_synonym_rule",
    "parse_rules",
]
