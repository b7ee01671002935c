"""Streaming a file, packed or not, in blocks of bounded size."""

import codecs
import importlib
import io
import itertools
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from trace_jax.logs.database import Database
from trace_jax.logs.formats.files import File, check_unpacked_size
from trace_jax.logs.limits import MAX_EVENTS, MAX_HEADER_LINE, MAX_ROW_BYTES
from trace_jax.terminal.errors import InputError

BLOCK_BYTES = 2**18
# The csv module takes no more in one cell.
MAX_TOP_CHARACTERS = 100_000


def byte_blocks(file: File) -> Iterator[bytes]:
    with file.path.open("rb") as stored, ExitStack() as stack:
        size = 0
        stream: IO[bytes] = stored
        try:
            if file.member:
                stream = stack.enter_context(zipfile.ZipFile(stored).open(file.member))
            if file.packing:
                stream = stack.enter_context(importlib.import_module(file.packing).open(stream))
            while block := stream.read(BLOCK_BYTES):
                check_unpacked_size(size := size + len(block), stored.tell())
                yield block
        except Exception as error:  # Each packing has classes of its own.
            if isinstance(error, InputError) or not (file.member or file.packing):
                raise
            packing = (file.packing or "zip").removeprefix("compression.")
            raise InputError(
                f"The file is damaged, cut short or not {packing}: {error!s:.200}. Copy or pack it again."
            ) from error


def unpacked_copy(database: Database, file: File) -> Path:
    with (copy := database.new_file()).open("wb") as target:
        target.writelines(byte_blocks(file))
    return copy


def text_blocks(file: File, cut_after: str = "\n", *, clips_lines: bool = False) -> Iterator[tuple[int, str]]:
    """Text with "\\n" for each line end, cut only after the given characters, and each block's first line.

    A line past the limit is refused, or with `clips_lines` loses its middle.
    """
    blocks = byte_blocks(file)
    first = next(blocks, b"")
    decoder = io.IncrementalNewlineDecoder(_decoder(file, first), translate=True)
    line, rest = 1, ""
    for block in itertools.chain([first], blocks, [b""]):
        text = rest + _decoded(decoder, block, line, file)
        end = max(map(text.rfind, cut_after)) + 1 if block else len(text)
        text, rest = text[:end], text[end : end + MAX_ROW_BYTES if clips_lines else None]
        yield line, text
        line += text.count("\n")
        if line > MAX_EVENTS + MAX_HEADER_LINE + 1:
            raise InputError(f"The file has more lines than the limit of {MAX_EVENTS:,} events. Split it.")
        if len(rest) > MAX_ROW_BYTES:
            raise InputError(f"Line {line} is longer than the limit of {MAX_ROW_BYTES:,} bytes. Is this file a log?")


def top_lines(file: File, count: int = MAX_HEADER_LINE) -> list[str]:
    """The first lines, each cut short if it is very long."""
    lines: list[str] = []
    unfinished, size = "", 0
    for _, block in text_blocks(file, cut_after="\n \t,", clips_lines=True):
        *finished, unfinished = (line[:MAX_TOP_CHARACTERS] for line in (unfinished + block).split("\n"))
        lines += finished
        if len(lines) >= count or (size := size + BLOCK_BYTES) > 10 * MAX_ROW_BYTES:
            break
    return [*lines, unfinished][:count]


def _decoder(file: File, start: bytes) -> codecs.IncrementalDecoder:
    encoding = "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        if file.encoding and encoding != "utf-16" and not start.startswith(codecs.BOM_UTF8):
            "".encode(encoding := file.encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding[:80]!r} is unknown. Give a name such as cp1252.") from None
    return codecs.getincrementaldecoder(encoding)()


def _decoded(decoder: io.IncrementalNewlineDecoder, block: bytes, line: int, file: File) -> str:
    try:
        text = decoder.decode(block, final=not block)
        # UTF-16 with no byte-order mark is valid UTF-8, but full of NULs.
        if line > 1 or 4 * text[:1000].count("\0") <= len(text[:1000]):
            return text
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
    raise InputError(
        f"Line {line} is not text in the {file.encoding or 'UTF-8'} encoding. Name the file's own with --encoding, "
        "such as cp1252 or utf-16-le, or save it as UTF-8."
    )
