"""The offline builder, which turns a wordnet into a lexicon. Serving never imports it."""
