"""Text to Expansion: words, senses, alternatives, translations, feedback and weights. No I/O."""
