"""Reading event logs, and the tables that go with them."""

from trace_jax.logs.event_log import Columns, EventLog
from trace_jax.logs.inspection import describe, description_text
from trace_jax.logs.reading import read_log
from trace_jax.logs.side_tables import Prior, read_known_edges, read_links, read_prior

__all__ = [
    "Columns",
    "EventLog",
    "Prior",
    "describe",
    "description_text",
    "read_known_edges",
    "read_links",
    "read_log",
    "read_prior",
]
