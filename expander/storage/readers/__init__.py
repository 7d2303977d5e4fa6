"""Readers of users' files as they are really saved: JSON Lines, JSON, CSV and TSV, gzipped or not."""

from expander.storage.readers.documents import Document, read_documents
from expander.storage.readers.lines import check_rereadable, read_first_line, read_lines
from expander.storage.readers.tables import Row, find_column_name, read_rows

__all__ = [
    "Document",
    "Row",
    "check_rereadable",
    "find_column_name",
    "read_documents",
    "read_first_line",
    "read_lines",
    "read_rows",
]
