"""The records of a profile. Counts refer to the sample, not to the whole index."""

from msgspec import Struct, field

KIND = "profile"
FORMAT = 2
"""Format 2 added vectors, name shares, quantities and one section for each language."""

MAX_PAIR_GAP = 2
"""The maximum number of stop words between the two terms of a counted pair."""
MIN_DOCUMENT_FREQUENCY = 3
"""A word is suggested only if this many documents contain it, so that no single document's text leaks."""


class Category(Struct, frozen=True):
    """A synset that describes the index's domain."""

    id: str
    label: str
    share: float


class ProfileMetadata(Struct, frozen=True, kw_only=True):
    """The source of a profile. `expander tune --json` prints these keys."""

    name: str
    """The index, alias or pattern that was tuned."""
    indices: tuple[str, ...]
    """The concrete indices behind `name` at that time."""
    fields: tuple[str, ...]
    """The prose fields."""
    language: str | None
    """The language of most of the text."""
    documents: int
    """The number of documents in the index or file."""
    sampled: int
    created: str
    categories: tuple[Category, ...] = ()
    filtered: bool = False
    field_languages: dict[str, str] = {}
    """The language of each prose field, where it is known. Empty in format 1."""
    field_analyzers: dict[str, str] = {}
    """The name of each prose field's search analyzer. Empty in format 1 and for a file of documents."""
    encoder: str | None = None
    """The `Encoder.identity` that produced the vectors. None if there are none."""
    weights: dict[str, float] = {}
    """Overrides of the default ranking weights, fitted by `tune --judgments`."""


class AnalyzerMetadata(Struct, frozen=True):
    """How the sample's words were mapped to terms."""

    documents: int
    repetition: float
    """The mean frequency of a term in a document that contains it."""
    stemmer: str
    """The Snowball algorithm that defines the stem classes. Empty if the language has none."""
    stems: bool
    """Terms are that algorithm's stems, so a form that the sample lacks can still be counted."""
    analyzers_agree: bool = field(name="certain")
    """Words with the same term match one another in every field. False if the fields' analyzers differ or
    are unknown."""


class LanguageSection(Struct, frozen=True):
    """The fields of one secondary language. Its tables are named by `format_table_name`."""

    language: str | None
    fields: tuple[str, ...]
    analysis: AnalyzerMetadata


class ProfileHeader(Struct, frozen=True):
    about: ProfileMetadata
    analysis: AnalyzerMetadata
    sections: tuple[LanguageSection, ...] = ()


def format_table_name(name: str, section_language: str | None) -> str:
    """Return the stored name of a secondary language's table or array."""
    return f"{section_language}/{name}"


class WordStats(Struct, array_like=True, frozen=True, gc=False):
    """The counts of the term that a word is indexed as."""

    term: str
    df: int
    """The term's document frequency."""
    cf: int
    """The term's collection frequency."""
    form_df: int
    """The document frequency of this exact word form."""
    by_field: tuple[int, ...] = ()
    """If documents have several fields, the term's document frequency in the shortest and in the others."""


class StemClass(Struct, array_like=True, frozen=True, gc=False):
    """The words that share a stem, counted together whatever the analyzer does."""

    stem: str
    df: int
    cf: int
    lead_lift: float
    """The log ratio of its rate in documents' first words to that of all words."""
    forms: dict[str, str]
    """Its most frequent words, each with its lemma, which is empty if the lexicon lacks the word."""
    associates: dict[str, float]
    """The stems with the most similar document sets, with the cosine."""
    neighbors: dict[str, float]
    """Candidate words that co-occur with it more often than chance, with the log lift."""
    prefix_relatives: tuple[str, ...]
    """The neighbors that share its prefix but not its stem: `hypertensive` and `hypertension`."""
