"""The health report of one worker."""

from collections import Counter
from collections.abc import Hashable
from typing import Literal

from msgspec import Struct

from expander.encoder import get_unavailable_reason
from expander.service.state import State
from expander.storage.home import find_home
from expander.storage.integrity import list_storage_problems


class ProfileHealth(Struct):
    """The profiles that were tuned with one encoder. Their names would disclose index names."""

    encoder: str | None
    count: int


class HealthReport(Struct):
    languages: tuple[str, ...]
    rules: Literal["none", "current", "stale"]
    encoder: str | None
    profiles: list[ProfileHealth]
    warnings: list[str]


def check_health(state: State, credentials: Hashable) -> HealthReport:
    """It reads nothing from the cluster. `credentials` are the caller's."""
    warnings = list_storage_problems(find_home(state.settings.home))
    if not state.policy:
        return HealthReport((), "none", None, [], warnings)
    expander = state.expander
    warnings += state.policy.monitor.list_warnings(credentials)
    if not expander.encoder and (reason := get_unavailable_reason(state.settings.model)):
        warnings.append(reason)
    is_stale = any(rules_file.error for rules_file in expander.rules_files)
    rules: Literal["none", "current", "stale"] = (
        "stale" if is_stale else "current" if expander.rules_files else "none"
    )
    encoder = expander.encoder.identity if expander.encoder else None
    if warning_count := sum(len(rules_file.warnings) for rules_file in expander.rules_files):
        warnings.append(f"{warning_count} rules cannot apply as written. `expander check` lists them.")
    counts = Counter(profile.about.encoder for profile in expander.profiles)
    profiles = [ProfileHealth(identity, count) for identity, count in counts.items()]
    if expander.encoder and (
        count := sum(not item.get_vectors(expander.encoder) for item in expander.profiles)
    ):
        warnings.append(f"{count} profiles have no vectors for this encoder. Run `expander tune` again.")
    return HealthReport(expander.lexicon.about.languages, rules, encoder, profiles, warnings)
