"""Profiles built directly from texts, with no engine."""

from expander.lexicon import Lexicon
from expander.profile import ProfileMetadata, ProfileRegistry
from expander.storage.home import get_lexicon_path
from expander.tuner.corpus import read_corpus
from expander.tuner.saving import build_section, write_profile
from expander.tuner.sense_learning import learn_senses
from expander.tuner.vectors import encode_documents, fit_vectors


def analyze_unstemmed(words):
    """Emulate the `standard` analyzer on single words."""
    return [[word] for word in words]


def make_profile(
    home, texts, name="shop", *, analyzers=(), language="en", indices=None, encoder=None, **about
):
    """Store the profile of `texts`. It has no sense priors, and has vectors with an `encoder`."""
    corpus, lexicon = read_corpus(texts, analyzers, language), Lexicon(get_lexicon_path(home))
    defaults = {
        "documents": corpus.documents,
        "sampled": corpus.documents,
        "created": "",
        "fields": ("body",),
    }
    metadata = ProfileMetadata(
        name=name,
        indices=indices or (name,),
        language=language,
        encoder=encoder and encoder.identity,
        **defaults | about,
    )
    vectors = fit_vectors(corpus, encode_documents(corpus, encoder)) if encoder and corpus.documents else None
    senses = learn_senses(lexicon, corpus)._replace(priors={})
    section = build_section(metadata.fields, corpus, lexicon, senses, vectors)
    return write_profile(ProfileRegistry(home).get_path(name), metadata, [section], lexicon)
