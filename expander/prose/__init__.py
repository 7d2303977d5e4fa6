"""Classifying document fields as prose or labels. The tuner and the tagger read only prose."""
