"""Reading event logs."""

from trace_jax.logs.event_log import Columns, EventLog
from trace_jax.logs.reading import read_log

__all__ = ["Columns", "EventLog", "read_log"]
