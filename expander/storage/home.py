"""The home directory, which holds the lexicon, the profiles and the encoder."""

import os
from pathlib import Path

lazy from platformdirs import user_data_path


def find_home(home: str | os.PathLike[str] | None = None) -> Path:
    """Return `home`, else `EXPANDER_HOME`, else the platform's user data directory."""
    if configured_path := home or os.environ.get("EXPANDER_HOME"):
        return Path(configured_path).expanduser()
    return user_data_path("expander", appauthor=False)


def get_lexicon_path(home: Path) -> Path:
    return home / "lexicon.bin"


def get_profile_directory(home: Path) -> Path:
    return home / "profiles"
