"""Whether a log's times are numbers or dates, and whether the options suit them."""

from trace_jax.logs.loaded_rows import Rows
from trace_jax.logs.times.clocks import split_times
from trace_jax.logs.times.dates import read_dates
from trace_jax.logs.times.numbers import read_numbers
from trace_jax.logs.times.result import ORDER_ONLY, TimeOptions, Times
from trace_jax.logs.times.samples import NUMBER, kind_of_column
from trace_jax.logs.times.zones import find_zone
from trace_jax.terminal.errors import InputError


def read_times(rows: Rows, options: TimeOptions) -> Times | None:
    """None for a log with no time column. With a unit, 20240131 is a number."""
    if not rows.has("time"):
        _refuse_options(options, "the log has no time column (--time-column)")
        if rows.has("end"):
            raise InputError("--end-column needs the column of start times too. Name it with --time-column.")
        return None
    cells = rows.sample("time")
    kind, digits = kind_of_column(cells)
    if not options.format and (kind == "number" or (options.unit and all(map(NUMBER.fullmatch, cells)))):
        _refuse_options(options._replace(unit=None), "the times are plain numbers")
        times = read_numbers(rows, options.unit)
    else:
        _check_date_options(options)
        starts = split_times(rows, "time", digits, options.format)
        end_digits = kind_of_column(rows.sample("end"))[1] if rows.has("end") else None
        ends = split_times(rows, "end", end_digits, options.format) if rows.has("end") else None
        times = read_dates(rows, starts, ends, options)
    if times.durations is not None:
        rows.reject(times.durations < 0, "end", "which is before its start. Mend it, or leave it empty")
    elif rows.has("end") and times.unit == ORDER_ONLY:
        raise InputError('End times need dates that leave no doubt. Use --time-format, or pass --end-column "".')
    return times


def _check_date_options(options: TimeOptions) -> None:
    if options.unit not in (None, "s"):
        raise InputError(
            "--time-unit names the unit of times that are plain numbers, but the times are dates. Leave it out."
        )
    if options.zone and not find_zone(options.zone):
        raise InputError(f"--time-zone {options.zone[:80]!r} is unknown. Give a name such as Europe/Berlin or UTC.")
    if options.year is not None and not (isinstance(options.year, int) and 1000 <= options.year <= 9000):
        raise InputError(f"--year takes a year of four digits, not {options.year!r}.")


def _refuse_options(options: TimeOptions, reason: str) -> None:
    for name, value in options._asdict().items():
        if value is not None:
            raise InputError(f"--{'time-' * (name != 'year')}{name} does not apply: {reason}. Leave it out.")
