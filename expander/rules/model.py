"""The records that parsing and matching rules produce."""

from collections.abc import Callable, Container, Iterable
from typing import Any, Literal

from msgspec import Struct

type Synonyms = tuple[tuple[str, float], ...]
"""(text, weight) pairs, with weights above 0 and up to 1."""
type VariantGetter = Callable[[str], Iterable[tuple[str, bool]]]
"""Returns a lower-case token's lemmas and other spellings, as (variant, is_plural) pairs."""
type PinValidator = Callable[[str, tuple[str, ...]], object]
"""Raises InputError unless the word has the senses."""

MAX_SYNONYMS = 256
"""For one input. The engine's default limit is 1,024 clauses for the whole query."""


class RuleMatch(Struct, frozen=True, gc=False):
    """What the rules specify for `text[start:end]`."""

    start: int
    end: int
    synonyms: Synonyms = ()
    """In lower case, highest weight first, without the typed text and without blocked words."""
    is_plural: bool = False
    """The text is the plural of the rule's input, so the synonyms' plurals apply too."""
    protected: bool = False
    """`@protect`: the span and the words inside it get only the rules' synonyms."""
    synonyms_only: bool = False
    """`@block word => *`: the span gets only the rules' synonyms."""


class InstructionTerm(Struct, frozen=True, array_like=True):
    """One term of an UP, DOWN or FILTER instruction."""

    text: str
    fields: tuple[str, ...] = ()
    """Empty for the fields that the query searches."""
    negated: bool = False


class Instruction(Struct, frozen=True, array_like=True):
    """One instruction of a Querqy rule."""

    kind: Literal["SYNONYM", "UP", "DOWN", "FILTER", "DELETE", "DECORATE"]
    text: str = ""
    weight: float = 1.0
    name: str = ""
    """The key of `DECORATE(key)`."""
    terms: tuple[InstructionTerm, ...] = ()
    raw_query: dict[str, Any] | None = None
    replacement: str = ""
    """For DELETE: the rule's SYNONYM, which is all that remains of a deleted input."""


class RuleInput(Struct, frozen=True, array_like=True):
    key: str
    anchored_start: bool = False
    anchored_end: bool = False
    wildcard: bool = False


class QuerqyRule(Struct, frozen=True, array_like=True):
    inputs: tuple[RuleInput, ...]
    instructions: tuple[Instruction, ...]
    condition: tuple[int | str, ...] = ()
    """A boolean input in postfix order: indices into `inputs`, and AND, OR and NOT."""

    def evaluate_condition(self, matched_inputs: Container[int]) -> bool:
        stack: list[bool] = []
        for item in self.condition:
            if item == "NOT":
                stack.append(not stack.pop())
            elif isinstance(item, str):
                stack.append((all if item == "AND" else any)((stack.pop(), stack.pop())))
            else:
                stack.append(item in matched_inputs)
        return stack[0]


class InstructionMatch(Struct, frozen=True):
    """An instruction whose rule's input matched `text[start:end]`, with `$1` substituted."""

    instruction: Instruction
    start: int
    end: int
