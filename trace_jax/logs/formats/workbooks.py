"""Excel workbooks. A sheet becomes the CSV file that Excel would save, with its dates written in full."""

import csv
import datetime as dt
import re
import zipfile
from pathlib import Path
from typing import Any

from trace_jax.logs.database import Database
from trace_jax.logs.formats.delimited import open_delimited
from trace_jax.logs.formats.files import File, Request, zip_contents
from trace_jax.logs.formats.text import unpacked_copy
from trace_jax.logs.limits import MAX_SHEET_CELLS
from trace_jax.logs.table import Table
from trace_jax.terminal.errors import InputError


def open_sheets(database: Database, file: File, request: Request) -> dict[str, Table]:
    """The visible sheets that name the most of the wanted columns, by their names."""
    # Python 3.12 has no lazy imports, and the GPU machines that run it lack this package.
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    copy, tables = unpacked_copy(database, file), {}
    _check_sizes(copy)
    try:
        with copy.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            for name in (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible):
                if (sheet := book.get_sheet_by_name(name, load_merged_cells=False)).height:
                    tables[name] = open_delimited(database, _as_csv(database, sheet), request)
    except CalamineError as error:
        raise InputError(
            f"The file is damaged or no workbook ({error!s:.200}). Save the table as CSV UTF-8."
        ) from error
    if not tables:
        raise InputError("The workbook is empty.")
    most = max(request.count_known(table.header) for table in tables.values())
    best = {name: table for name, table in tables.items() if request.count_known(table.header) == most}
    if most and len({tuple(table.header) for table in best.values()}) > 1:
        raise InputError(f"The events could be on the sheet {' or '.join(map(repr, best))}. Save the right one alone.")
    return best


def _check_sizes(path: Path) -> None:
    """A sheet is held whole, with its empty cells, so one stray cell far away can fill the memory."""
    names = [info.filename for info in zip_contents(path) if "worksheets/" in info.filename]
    with zipfile.ZipFile(path) as archive:
        for name in names:
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d+)"', sheet.read(4096))
            width = corner and sum(26**place * (letter - 64) for place, letter in enumerate(corner[1][::-1]))
            if corner and width and width * int(corner[2]) > MAX_SHEET_CELLS:
                raise InputError(f"A sheet spans more cells than the limit of {MAX_SHEET_CELLS:,}. Save it as CSV.")


def _as_csv(database: Database, sheet: Any) -> File:
    with (path := database.new_file()).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(map(_text, row) for row in sheet.iter_rows())
    return File(path, "sheet.csv")


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value.total_seconds() if isinstance(value, dt.timedelta) else value)
