"""Errors that a user can act on. Each message names the bad value and the remedy."""


class ExpanderError(Exception):
    """The root of Expander's errors."""


class InputError(ExpanderError, ValueError):
    """An option, a text or a file is not valid, or is past a limit."""


class UnknownSenseError(InputError):
    """A chosen sense is not one of the word's senses."""


class StoreError(ExpanderError):
    """A lexicon or a profile is missing, damaged, or written by a later release."""


class LimitError(InputError):
    """A text is too long to expand. A search with such a text goes to the engine unexpanded."""
