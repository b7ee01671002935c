"""The form in which every format hands over its rows."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from types import MappingProxyType
from typing import NamedTuple

from trace_jax.logs.limits import MAX_CELL_BYTES

SKIP_ADVICE = "--skip-bad-rows leaves such rows of a log out."


class Table(NamedTuple):
    """Rows of any format, as pieces of SQL. Columns go by number, so that no name from a file is an identifier.

    Attributes:
        rows: what follows FROM. It gives the rows in file order.
        cells: each column as text: '' where it is empty, and NULL where it holds a list or a record.
        place: where the row with this index is, as the start of a sentence: "Line 7".
        is_blank: true of the rows to skip.
        has_title: whether any text stands above the header.
        explaining_errors: a context in which a query that meets a malformed row says where it is.
        may_repeat_header: whether files of this format can be joined end to end, each with its header.
        usual_columns: the columns that the format itself gives a role, in place of the standard names.
        messages: the column of messages that are still to be merged into templates.
        num_skipped: the malformed rows that were left out.
        num_continued: the lines that belong to the entry above them.
    """

    header: list[str]
    rows: str
    cells: list[str]
    place: Callable[[int], str]
    is_blank: str = "false"
    has_title: bool = False
    explaining_errors: Callable[[], AbstractContextManager[None]] = nullcontext
    may_repeat_header: bool = False
    usual_columns: Mapping[str, list[str]] = MappingProxyType({})
    messages: str | None = None
    num_skipped: int = 0
    num_continued: int = 0

    def text(self, column: int) -> str:
        """The cell without its surrounding spaces, or NULL unless it is one value within the limit."""
        cell = self.cells[column]
        return f"CASE WHEN strlen({cell}) <= {MAX_CELL_BYTES} THEN clean({cell}) END"
