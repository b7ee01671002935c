"""A private DuckDB database in a temporary folder."""

import errno
import os
import tempfile
import uuid
from collections.abc import Generator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from trace_jax.cmi.engine.cores import num_cores
from trace_jax.terminal.errors import InputError, TraceError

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
    CREATE MACRO clean(cell) AS CASE
        -- Most cells start and end with a letter or a digit, and comparing is faster than a pattern.
        WHEN cell >= '!' AND cell < '~' AND right(cell, 1) BETWEEN '!' AND '~' THEN cell
        ELSE regexp_replace(cell, '^[\s\pZ\x00\x{feff}]+|[\s\pZ\x00]+$', '', 'g')
    END;
    -- Texts that look the same are one name: accents composed or not, and spaces that break or do not.
    CREATE MACRO name_key(name) AS replace(nfc_normalize(name), chr(160), ' ');
"""


class Database(NamedTuple):
    connection: "DuckDBPyConnection"
    scratch: Path

    def rows(self, query: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self.connection.execute(query, parameters).fetchall()

    def arrays(self, query: str) -> list[np.ndarray]:
        return [np.asarray(column) for column in self.connection.execute(query).fetchnumpy().values()]

    def new_file(self) -> Path:
        """A path that nothing has yet, in the folder that the database may read."""
        return self.scratch / uuid.uuid4().hex

    def first(self, query: str, *parameters: Any) -> tuple[Any, ...] | None:
        return next(iter(self.rows(f"{query} LIMIT 1", *parameters)), None)


@contextmanager
def open_database(source: object) -> Generator[Database]:
    """It opens only the copies in its own folder, so a user's path is never taken for a pattern or a URL."""
    # Python 3.12 has no lazy imports, and the GPU machines that run it have no DuckDB.
    import duckdb

    label = repr(str(source)) if isinstance(source, str | os.PathLike) else "The log"
    try:
        with tempfile.TemporaryDirectory(prefix="trace-jax-") as folder, duckdb.connect(config=_config(folder)) as db:
            db.execute("SET allowed_directories = ?", [[folder]])
            db.execute(SETUP)
            yield Database(db, Path(folder))
    except TraceError:
        raise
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
