"""A private DuckDB database in a temporary folder, and the form in which every format hands it a table."""

import errno
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from trace_jax.cmi.engine.cores import num_cores
from trace_jax.logs.limits import MAX_CELL_BYTES
from trace_jax.terminal.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MEMORY_LIMIT = "1GB"
MAX_THREADS = 4
SETUP = r"""
    SET TimeZone = 'UTC';
    SET Calendar = 'gregorian';
    SET enable_progress_bar = false;
    -- Guessing the type of a pandas column from a sample would turn 7 into 7.0.
    SET pandas_analyze_sample = 0;
    SET enable_external_access = false;
    CREATE MACRO clean(cell) AS regexp_replace(cell, '^[\s\pZ\x00]+|[\s\pZ\x00]+$', '', 'g');
    -- Texts that look the same are one name: accents composed or not, and spaces that break or do not.
    CREATE MACRO name_key(name) AS replace(nfc_normalize(name), chr(160), ' ');
"""


class Table(NamedTuple):
    """Rows of any format, as pieces of SQL. Columns go by number, so that no name from a file is an identifier.

    Attributes:
        rows: what follows FROM. It gives the rows in file order.
        cells: each column as text: '' where it is empty, and NULL where it holds a list or a record.
        place: where the row with this index is, as the start of a sentence: "Line 7".
        is_blank: true of the rows to skip.
        has_title: whether any text stands above the header.
        explaining_errors: a context in which a query that meets a malformed row says where it is.
    """

    header: list[str]
    rows: str
    cells: list[str]
    place: Callable[[int], str]
    is_blank: str = "false"
    has_title: bool = False
    explaining_errors: Callable[[], AbstractContextManager[None]] = nullcontext

    def text(self, column: int) -> str:
        """The cell without its surrounding spaces, or NULL unless it is one value within the limit."""
        cell = self.cells[column]
        return f"CASE WHEN strlen({cell}) <= {MAX_CELL_BYTES} THEN clean({cell}) END"


class Database(NamedTuple):
    connection: "DuckDBPyConnection"
    scratch: Path

    def rows(self, query: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, parameters).fetchall()

    def first(self, query: str, *parameters: Any) -> tuple[Any, ...] | None:
        return next(iter(self.rows(f"{query} LIMIT 1", *parameters)), None)


@contextmanager
def open_database(source: object) -> Iterator[Database]:
    """It opens only the copies in its own folder, so a user's path is never taken for a pattern or a URL."""
    # Python 3.12 has no lazy imports, and the GPU machines that run it have no DuckDB.
    import duckdb

    label = repr(str(source)) if isinstance(source, Path) else "The data frame"
    try:
        with tempfile.TemporaryDirectory(prefix="trace-jax-") as folder, duckdb.connect(config=_config(folder)) as db:
            db.execute("SET allowed_directories = ?", [[folder]])
            db.execute(SETUP)
            yield Database(db, Path(folder))
    except (duckdb.Error, OSError, MemoryError) as error:
        if isinstance(error, duckdb.OutOfMemoryException | MemoryError) or os.strerror(errno.ENOSPC) in str(error):
            raise InputError(
                f"{label} needs more memory or temporary disk space than there is. Free some, or set TMPDIR."
            ) from error
        detail = str(error).partition("\n")[0][:300]
        raise InputError(f"{label} could not be read: {detail!r}") from error
    except RuntimeError as error:
        # This is how DuckDB reports Ctrl-C.
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from error
        raise


def _config(folder: str) -> dict[str, Any]:
    return {
        "temp_directory": str(Path(folder) / "spill"),
        "memory_limit": MEMORY_LIMIT,
        "threads": min(MAX_THREADS, num_cores()),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }


def literal(text: str) -> str:
    """SQL for exactly this text."""
    return f"decode(unhex('{text.encode().hex()}'))"


def file_arguments(path: Path) -> str:
    """A DuckDB reader's first arguments. Left alone, it takes a folder named key=value for a column."""
    return f"{literal(str(path))}, hive_partitioning = false"
