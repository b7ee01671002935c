"""The rows of all of a log's files, as text in the table `loaded`, and which of them are kept."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np

from trace_jax.logs.database import Database
from trace_jax.logs.table import SKIP_ADVICE, Table
from trace_jax.terminal.errors import InputError

# The column of `loaded` for each role.
COLUMNS = {"sequence": "sequence", "event": "event", "time": "time", "end": "end_", "state": "state"}
SAMPLE_SIZE = 300
# A file is newest first if nearly all of its steps in time go back. The rows at its top are enough to tell.
MIN_STEPS_BACK, MIN_SHARE_BACK, MAX_ROWS_TO_TELL = 2, 0.9, 500_000


class Part(NamedTuple):
    """One file's rows. The label is empty if it is the only one."""

    table: Table
    label: str
    start: int
    stop: int


@dataclasses.dataclass
class Rows:
    """A row is an index into `loaded`. Blank and bad rows keep their index, so that every row can be placed.

    Attributes:
        names: the file's name for each role's column, or "" if there is none.
    """

    database: Database
    parts: list[Part]
    names: dict[str, str]
    skips_bad_rows: bool
    is_kept: np.ndarray
    num_skipped: int = 0
    is_newest_first: bool = False

    def has(self, role: str) -> bool:
        return bool(self.names[role])

    def values(self, sql: str, table: str = "loaded") -> np.ndarray:
        """An expression that is never NULL, for each row of `loaded` or of a table that was made from it."""
        return self.database.arrays(f"SELECT {sql} FROM {table}")[0]

    def ids(self, table: str, column: str, numbered: str, missing: int = -1) -> np.ndarray:
        """For each row, the `id` of its `cell` in the table `numbered`."""
        ids = np.full(len(self.is_kept), missing, np.int32)
        join = f"FROM {table} AS t JOIN {numbered} AS n ON n.cell = t.{column}"
        rows, found = self.database.arrays(f"SELECT t.rowid::UINTEGER, n.id {join}")
        ids[rows] = found
        return ids

    def numbered(self, role: str) -> np.ndarray:
        """Each row's id in the table `{role}_ids`, which has the names in sorted order."""
        self.database.rows(f"""
            CREATE TABLE {role}_ids AS
            SELECT cell, key, (dense_rank() OVER (ORDER BY try_cast(key AS BIGINT), key) - 1)::INTEGER AS id
            FROM (SELECT cell, name_key(cell) AS key FROM (SELECT DISTINCT {COLUMNS[role]} AS cell FROM loaded))
        """)
        return self.ids("loaded", COLUMNS[role], f"{role}_ids")

    def names_of(self, role: str) -> np.ndarray:
        """The name of each id. It stays as typed, unless it was typed in several ways."""
        name = "coalesce(if(count(*) = 1, min(cell), min(key)), '')"
        return self.database.arrays(f"SELECT {name} FROM {role}_ids GROUP BY id ORDER BY id")[0]

    @functools.cached_property
    def sequences(self) -> np.ndarray:
        return self.numbered("sequence")

    def sample(self, role: str) -> list[str]:
        """Cells from all over the column."""
        kept = np.flatnonzero(self.is_kept)
        chosen = ", ".join(map(str, kept[:: 1 + len(kept) // SAMPLE_SIZE]))
        query = f"SELECT coalesce({COLUMNS[role]}, '') FROM loaded WHERE rowid IN ({chosen}) ORDER BY rowid"
        return [cell for (cell,) in self.database.rows(query)]

    def first(self, where: np.ndarray) -> int | None:
        """The first kept row of which it is true."""
        where = where & self.is_kept
        return int(where.argmax()) if where.any() else None

    def part_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted([part.stop for part in self.parts], rows, "right")

    def place(self, row: int) -> str:
        part = self.parts[int(self.part_of(np.array(row)))]
        return part.table.place(int(row) - part.start) + f" of {part.label!r}" * bool(part.label)

    def quote(self, row: int, role: str) -> str:
        """The start of a sentence about a cell."""
        [(cell,)] = self.database.rows(f"SELECT {COLUMNS[role]} FROM loaded WHERE rowid = {row}")
        what = "a list, a record or a long text" if cell is None else repr(cell[:80]) if cell else "nothing"
        return f"{self.place(row)} has {what} in the {role} column {self.names[role]!r}"

    def reject(self, is_bad: np.ndarray, role: str, complaint: str) -> None:
        """Stops at the first bad row, or leaves them all out if the user asked for that and any row is left."""
        if (row := self.first(is_bad)) is None:
            return
        rest = self.is_kept & ~is_bad
        if not (self.skips_bad_rows and rest.any()):
            raise InputError(f"{self.quote(row, role)}, {complaint}." + f" {SKIP_ADVICE}" * bool(rest.any()))
        self.num_skipped += int(self.is_kept.sum() - rest.sum())
        self.is_kept = rest

    def oldest_first(self, times: np.ndarray) -> np.ndarray:
        """The kept rows in file order, but from the bottom up in a file that has its newest row first."""
        parts = [part.start + np.flatnonzero(self.is_kept[part.start : part.stop]) for part in self.parts]
        backwards = [self._runs_backwards(rows[:MAX_ROWS_TO_TELL], times) for rows in parts]
        self.is_newest_first = any(backwards)
        return np.concatenate([rows[:: -1 if back else 1] for rows, back in zip(parts, backwards, strict=True)])

    def _runs_backwards(self, rows: np.ndarray, times: np.ndarray) -> bool:
        """Steps within a sequence decide, since a file may list sequences one way and their events the other."""
        grouped = rows[np.argsort(self.sequences[rows], kind="stable")]
        steps = np.diff(times[grouped])[np.diff(self.sequences[grouped]) == 0]
        steps = steps if steps.any() else np.diff(times[rows])
        return bool((steps < 0).sum() >= max(MIN_STEPS_BACK, MIN_SHARE_BACK * np.count_nonzero(steps)))
