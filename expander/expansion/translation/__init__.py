"""Cross-lingual search: the dictionary, and the terms that it looks up."""
