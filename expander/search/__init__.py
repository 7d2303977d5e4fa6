"""The search pipeline: index resolution, rewriting, auxiliary queries, fallback and explanations."""
