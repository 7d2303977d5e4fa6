"""The service's settings. Each is a flag of `expander serve`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from expander.expansion.model import Mode
from expander.search.rewriter import MAX_CLAUSES

LogLevel = Literal["debug", "info", "warning", "error"]


@dataclass(frozen=True, kw_only=True)
class Settings:
    home: Path | None = None
    model: str | None = None
    rules: tuple[Path, ...] = ()
    rule_sets: dict[str, tuple[Path, ...]] = field(default_factory=dict)
    fields: tuple[str, ...] = ()
    indices: tuple[str, ...] = ()
    mode: Mode = "balanced"
    max_clauses: int = MAX_CLAUSES
    feedback: bool = False
    relax: bool = False
    shadow: bool = False
    variants: tuple[str, ...] = ()

    host: str = "127.0.0.1"
    port: int = 9280
    workers: int = 1
    tls_cert: Path | None = None
    tls_key: Path | None = None
    max_body: int = 10 * 2**20
    grace: int = 25
    precompute: bool = False
    log_level: LogLevel = "info"

    upstream: tuple[str, ...] = field(default=(), repr=False)
    cloud_id: str | None = None
    api_key: str | None = field(default=None, repr=False)
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_certs: Path | None = None
    timeout: float = 300
    mappings_ttl: float = 5
    adapt_clients: bool = False

    @property
    def connected(self) -> bool:
        """Whether there is a cluster to proxy."""
        return bool(self.upstream or self.cloud_id)
