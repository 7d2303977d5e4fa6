"""The state of one worker."""

from expander.errors import StoreError
from expander.library import Expander
from expander.search.index_metadata import IndexResolver
from expander.search.model import SearchPolicy
from expander.service.cluster import Cluster
from expander.service.http_errors import HttpError
from expander.service.metrics import Metrics
from expander.service.settings import Settings
from expander.storage.home import find_home, get_lexicon_path
from expander.storage.integrity import report_problem

_RELOAD_CHECK_SECONDS = 0.05


class State:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.metrics = Metrics(settings.variants)
        self.cluster = Cluster(settings) if settings.connected else None
        self._expander = _load_expander(settings)
        self.policy = (
            None
            if self._expander is None
            else SearchPolicy(
                rewriter=self._expander,
                resolver=IndexResolver(
                    settings.mappings_ttl,
                    settings.indices,
                    has_service_credentials=bool(self.cluster and self.cluster.service_headers),
                ),
                feedback=settings.feedback,
                relax=settings.relax,
                shadow=settings.shadow,
                owns_bodies=True,
            )
        )
        """None if the lexicon is damaged. The proxy then forwards searches unexpanded."""

    @property
    def expander(self) -> Expander:
        if self._expander is None:
            raise create_no_lexicon_error()
        return self._expander

    def warm_up(self) -> None:
        """Load what the first search would otherwise wait for. Call it in the process that serves."""
        if self._expander:
            self._expander.reload_check_interval = _RELOAD_CHECK_SECONDS
            if self._expander.encoder:
                self._expander.encoder.encode("warm up")
            for rules_file in self._expander.rules_files:
                rules_file.get_rules()


def create_no_lexicon_error() -> HttpError:
    return HttpError(503, "expander_lexicon_exception", "The lexicon cannot be read. See /_expander/health.")


def _load_expander(settings: Settings) -> Expander | None:
    try:
        return Expander.load(
            settings.home,
            model=settings.model,
            rules=settings.rules,
            rule_sets=settings.rule_sets,
            fields=settings.fields,
            mode=settings.mode,
            max_clauses=settings.max_clauses,
        )
    except StoreError as error:
        lexicon_path = get_lexicon_path(find_home(settings.home))
        if not settings.connected or not lexicon_path.exists():
            raise
        report_problem(lexicon_path, f"{error} Searches are forwarded unexpanded until a restart.")
        return None
