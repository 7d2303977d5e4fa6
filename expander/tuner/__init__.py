"""Learning a profile from an index: its prose fields, word statistics, domain categories and sense priors."""

from expander.tuner.tuning import Tuning, tune_documents, tune_index

__all__ = ["Tuning", "tune_documents", "tune_index"]
