"""Tokenizers, stems, stop words, compounds, numbers and units."""
