"""Measures what expansion does to a query log, without relevance judgments."""

from expander.audit.model import AuditReport
from expander.audit.query_log import read_query_log
from expander.audit.runner import audit_queries
from expander.audit.searches import AuditSetup

__all__ = ["AuditReport", "AuditSetup", "audit_queries", "read_query_log"]
