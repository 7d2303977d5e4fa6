import pytest

from expander import Expander


@pytest.fixture
def load_rules(home, tmp_path):
    """Return a function that writes a rules file and loads an Expander with it."""

    def load_expander(text, encoding="utf-8", **options):
        (tmp_path / "rules.txt").write_bytes(text.encode(encoding))
        return Expander.load(home, rules=tmp_path / "rules.txt", model="none", **options)

    return load_expander
