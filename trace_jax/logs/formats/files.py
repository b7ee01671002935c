"""Finding the files that a user names: in folders, in zip files, or on standard input."""

import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from trace_jax.logs.database import Database
from trace_jax.logs.limits import MAX_FILES, MAX_PACKED_RATIO, MAX_STREAM_BYTES, PACKED_ALLOWANCE_BYTES
from trace_jax.terminal.errors import InputError, MissingFileError

# A path, or a data frame of pandas, polars or Arrow.
Source = Any
# How many of the columns that the caller looks for are among these names.
type CountKnown = Callable[[list[str]], int]

STANDARD_INPUT = "-"
PACKINGS = {".gz": "gzip", ".zst": "compression.zstd", ".bz2": "bz2", ".xz": "lzma"}


class Request(NamedTuple):
    """What a format needs to know of the user's options."""

    count_known: CountKnown
    encoding: str | None = None
    skips_bad_rows: bool = False
    time_format: str | None = None
    names_columns: bool = False


class File(NamedTuple):
    """A file on the disk, or the `member` of that zip file. Its `name` gives its format."""

    path: Path
    name: str
    encoding: str | None = None
    member: str | None = None

    @property
    def packing(self) -> str | None:
        """The module that unpacks it."""
        return PACKINGS.get(PurePosixPath(self.name.lower()).suffix)

    @property
    def suffix(self) -> str:
        name = PurePosixPath(self.name.lower())
        return PurePosixPath(name.stem).suffix if self.packing else name.suffix


def locate(source: Source, what: str) -> Source:
    """The path of a file that exists, or the data frame."""
    if isinstance(source, str | os.PathLike):
        if not os.path.isfile(source):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            raise MissingFileError(f"There is no {what} file at {str(source)[:500]!r}.")
        return Path(source)
    if not (hasattr(source, "columns") or hasattr(source, "__arrow_c_stream__")):
        raise InputError(f"The {what} must be a path or a data frame, not a {type(source).__name__}.")
    return source


def as_file(path: Path, encoding: str | None = None) -> File:
    return File(path, os.fsencode(path).decode(errors="replace"), encoding)


def find_sources(database: Database, source: Source | Sequence[Source], encoding: str | None) -> list[Source]:
    """Each `File` or data frame of a log. Among several files, the empty ones are passed over."""
    found: list[Source] = []
    for each in source if isinstance(source, list | tuple) else [source]:
        for one in _expanded(database, each, encoding):
            found += _members(one) if isinstance(one, File) and one.name.lower().endswith(".zip") else [one]
            if len(found) > MAX_FILES:
                raise InputError(f"The log has more files than the limit of {MAX_FILES:,}. Join some.")
    places = [(one.path.resolve(), one.member) for one in found if isinstance(one, File)]
    if len(set(places)) < len(places):
        twice = max(places, key=places.count)[0]
        raise InputError(f"{str(twice)!r} is named twice, so its events would count twice. Name it once.")
    if not found:
        raise InputError("The log has no files.")
    return [one for one in found if not isinstance(one, File) or one.path.stat().st_size] or found[:1]


def check_unpacked_size(unpacked: int, packed: int) -> None:
    if unpacked > PACKED_ALLOWANCE_BYTES + MAX_PACKED_RATIO * packed:
        raise InputError(
            f"The file unpacks to more than {MAX_PACKED_RATIO} times its size, which is the limit. "
            "If you trust it, unpack it first."
        )


def zip_contents(path: Path) -> list[zipfile.ZipInfo]:
    """A zip file never gives more bytes than it lists, so its list is enough to check."""
    try:
        with zipfile.ZipFile(path) as archive:
            contents = [info for info in archive.infolist() if not info.is_dir()]
    except zipfile.BadZipFile as error:
        raise InputError("The file is damaged, cut short, locked or not of the kind that its suffix says.") from error
    check_unpacked_size(sum(info.file_size for info in contents), path.stat().st_size)
    return contents


def _expanded(database: Database, source: Source, encoding: str | None) -> Iterator[Source]:
    if not isinstance(source, str | os.PathLike):
        yield locate(source, "log")
    elif os.fspath(source) == STANDARD_INPUT:
        yield File(_kept(database, sys.stdin.buffer), "standard input", encoding)
    elif os.path.isdir(source):  # noqa: PTH112
        paths = (
            path for path in Path(source).rglob("*") if path.is_file() and _is_shown(path.relative_to(source).parts)
        )
        yield from (as_file(path, encoding) for path in sorted(paths, key=lambda path: _natural(str(path))))
    elif os.path.exists(source) and Path(source).is_fifo():  # noqa: PTH110
        with Path(source).open("rb") as pipe:
            yield as_file(Path(source), encoding)._replace(path=_kept(database, pipe))
    else:
        yield as_file(locate(source, "log"), encoding)


def _kept(database: Database, stream: Any) -> Path:
    """A copy of a stream, which can then be read more than once."""
    with (copy := database.new_file()).open("wb") as file:
        while block := stream.read(2**20):
            if file.tell() > MAX_STREAM_BYTES:
                raise InputError(f"The input is longer than the limit of {MAX_STREAM_BYTES:,} bytes.")
            file.write(block)
    return copy


def _members(archive: File) -> list[File]:
    names = [info.filename for info in zip_contents(archive.path) if info.file_size]
    shown = sorted((name for name in names if _is_shown(PurePosixPath(name).parts)), key=_natural)
    return [archive._replace(name=f"{archive.name}/{name}", member=name) for name in shown]


def _is_shown(parts: Sequence[str]) -> bool:
    """Not what systems and tools leave beside the data."""
    return not any(part.startswith((".", "~$")) or part in ("__MACOSX", "Thumbs.db", "desktop.ini") for part in parts)


def _natural(name: str) -> str:
    """So that part-2 comes before part-10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)
