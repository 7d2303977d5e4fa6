"""The stored profile of an index, and its look-ups."""

from expander.profile.model import Category, ProfileMetadata, StemClass, WordStats
from expander.profile.reader import Profile
from expander.profile.registry import ProfileRegistry
from expander.profile.vectors import ProfileVectors

__all__ = [
    "Category",
    "Profile",
    "ProfileMetadata",
    "ProfileRegistry",
    "ProfileVectors",
    "StemClass",
    "WordStats",
]
