"""Building a profile's tables from a corpus, and writing the file."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

from msgspec import Raw
from msgspec.structs import replace
from numpy.typing import NDArray

from expander.lexicon import Lexicon
from expander.profile import Profile, ProfileMetadata
from expander.profile.model import FORMAT, KIND, LanguageSection, ProfileHeader, format_table_name
from expander.profile.reader import open_profile_store
from expander.storage.file_format import Store, write_store
from expander.tuner.cooccurrence import StemClassBuilder
from expander.tuner.corpus import Corpus
from expander.tuner.names import BrandCounts, compute_name_shares
from expander.tuner.precompute import precompute_selections
from expander.tuner.sense_learning import SenseStatistics
from expander.tuner.tables import build_postings, build_spelling_index, count_quantities, count_term_pairs
from expander.tuner.vectors import FittedVectors

type Tables = dict[str, Mapping[str, Any]]


class SectionData(NamedTuple):
    """The content of a profile for one language."""

    header: LanguageSection
    tables: Tables
    arrays: dict[str, NDArray[Any]]


def build_section(
    fields: tuple[str, ...],
    corpus: Corpus,
    lexicon: Lexicon,
    senses: SenseStatistics,
    vectors: FittedVectors | None = None,
    brands: BrandCounts | None = None,
) -> SectionData:
    """Build the tables of the `fields` of one language."""
    tables: Tables = {
        "pairs": count_term_pairs(corpus),
        "quantities": count_quantities(corpus),
        "words": corpus.stats,
        "families": StemClassBuilder(corpus, lexicon).build_stem_classes(),
        "clues": senses.sense_stems,
        "postings": build_postings(corpus),
        "spellings": build_spelling_index(corpus),
        "name_shares": compute_name_shares(corpus, brands),
        "priors": senses.priors,
    }
    if vectors:
        tables["term_rows"] = vectors.term_rows
    header = LanguageSection(corpus.language, fields, corpus.analysis)
    return SectionData(header, tables, vectors.arrays if vectors else {})


def write_profile(
    path: Path, about: ProfileMetadata, sections: Sequence[SectionData], lexicon: Lexicon
) -> Profile:
    """Write the file atomically and open it. The first of `sections` is that of `about.language`."""
    primary, *secondary = sections
    tables, arrays = dict(primary.tables), dict(primary.arrays)
    for section in secondary:
        language = section.header.language
        tables |= {format_table_name(name, language): table for name, table in section.tables.items()}
        arrays |= {format_table_name(name, language): values for name, values in section.arrays.items()}
    header = ProfileHeader(about, primary.header.analysis, tuple(s.header for s in secondary))
    unsaved_profile = Profile(path, cast(Store, _InMemoryStore(header, tables)))
    tables |= precompute_selections(unsaved_profile, tables["words"], lexicon)
    rows = {name: table.items() for name, table in tables.items()}
    write_store(path, kind=KIND, version=FORMAT, meta=header, tables=rows, arrays=arrays)
    return Profile(path)


class _InMemoryStore:
    """Presents unsaved tables as a `Store`, so that the profile can be read before it is published."""

    format = FORMAT

    def __init__(self, header: ProfileHeader, tables: Tables) -> None:
        self._header, self._tables = header, tables

    def __contains__(self, name: str) -> bool:
        return name in self._tables

    def read_metadata(self, record_type: type) -> ProfileHeader:
        return self._header

    def get_table(self, name: str, record_type: type) -> Mapping[str, Any]:
        return self._tables[name]


def replace_weights(profile: Profile, weights: Mapping[str, float]) -> Profile:
    """Rewrite a profile's file with `weights` as its `about.weights`, and open the new file."""
    store = open_profile_store(profile.path)
    header = store.read_metadata(ProfileHeader)
    write_store(
        profile.path,
        kind=KIND,
        version=store.format,
        meta=replace(header, about=replace(header.about, weights=dict(weights))),
        tables={name: store.get_table(name, Raw).items() for name in store.table_names},
        arrays={name: store.get_array(name) for name in store.array_names},
    )
    return Profile(profile.path)
