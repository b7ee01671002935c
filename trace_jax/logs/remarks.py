"""What a user should know about how a log was read: rows joined or left out, duplicates and wild times."""

import numpy as np

from trace_jax.arrays.distinct import distinct
from trace_jax.logs.event_log import EventLog
from trace_jax.logs.times import ORDER_ONLY

# A time is wild if it lies this many spans outside the span of the middle nine tenths.
WILD_SPANS = 20
MIN_WILD_SECONDS = 30 * 86_400


def count_duplicates(log: EventLog) -> int:
    """The events with the type, the sequence and the time of an earlier one."""
    if log.times is None:
        return 0
    ties_previous = np.append(False, log.times[1:] == log.times[:-1])
    ties_previous[log.starts[:-1]] = False
    (tied,) = np.nonzero(ties_previous | np.append(ties_previous[1:], False))
    codes = np.cumsum(~ties_previous[tied], dtype=np.int64) * len(log.event_names) + log.events[tied]
    return len(codes) - len(distinct(codes))


def count_wild_times(log: EventLog) -> int:
    if log.times is None or log.time_unit == ORDER_ONLY:
        return 0
    low, high = np.quantile(log.times[:: 1 + log.num_events // 100_000], [0.05, 0.95], method="nearest")
    margin = max(WILD_SPANS * (high - low), MIN_WILD_SECONDS * (log.time_unit == "s"))
    return int(((log.times < low - margin) | (log.times > high + margin)).sum()) if margin else 0


def remarks(log: EventLog) -> list[str]:
    """A sentence for each count that is not 0."""
    reading = log.reading
    sentences = {
        "The newest row comes first, so tied events are taken from the bottom up.": reading.newest_first,
        "Joined {:,} rows to the events that they end or go on with, by {state!r}.": reading.num_joined_rows,
        "Left out {:,} clears of alarms that were raised before the log starts.": reading.num_stray_clears,
        "Joined {:,} lines with no time to the entries above them.": reading.num_continued_lines,
        "Left out {:,} bad rows.": reading.num_skipped_rows,
        "Kept {:,} duplicates, with the type, sequence and time of another event.": count_duplicates(log),
        "Kept {:,} events with wild times, far from all the others.": count_wild_times(log),
    }
    return [sentence.format(count, state=reading.state_column) for sentence, count in sentences.items() if count]
