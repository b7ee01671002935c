"""Streaming a file, gzipped or not, in blocks of bounded size."""

import codecs
import gzip
import io
import itertools
import zlib
from collections.abc import Iterator
from pathlib import Path

from trace_jax.logs.limits import GZIP_ALLOWANCE_BYTES, MAX_EVENTS, MAX_GZIP_RATIO, MAX_HEADER_LINE, MAX_ROW_BYTES
from trace_jax.terminal.errors import InputError

BLOCK_BYTES = 2**18


def byte_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from _unpack(file) if path.suffix.lower() == ".gz" else iter(lambda: file.read(BLOCK_BYTES), b"")


def _unpack(packed: io.BufferedReader) -> Iterator[bytes]:
    try:
        with gzip.open(packed) as file:
            while block := file.read(BLOCK_BYTES):
                if file.tell() > GZIP_ALLOWANCE_BYTES + MAX_GZIP_RATIO * packed.tell():
                    raise InputError(
                        f"The file unpacks to more than {MAX_GZIP_RATIO} times its size, which is the limit. "
                        "If you trust it, unpack it first."
                    )
                yield block
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"The file is damaged, cut short or not gzip: {error}. Copy or pack it again.") from error


def text_blocks(path: Path, cut_after: str = "\n") -> Iterator[tuple[int, str]]:
    """UTF-8 text with "\\n" for each line end, cut only after the given characters, and each block's first line."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("surrogateescape"), translate=True)
    line, rest = 1, ""
    for block in itertools.chain(byte_blocks(path), [b""]):
        text = rest + decoder.decode(block, final=not block)
        _check_encoding(text, line)
        end = max(map(text.rfind, cut_after)) + 1 if block else len(text)
        text, rest = text[:end], text[end:]
        yield line, text
        line += text.count("\n")
        if line > MAX_EVENTS + MAX_HEADER_LINE + 1:
            raise InputError(f"The file has more lines than the limit of {MAX_EVENTS:,} events. Split it.")
        if len(rest) > MAX_ROW_BYTES:
            raise InputError(f"Line {line} is longer than the limit of {MAX_ROW_BYTES:,} bytes. Is this file a log?")


def _check_encoding(text: str, line: int) -> None:
    try:
        text.encode()
        # UTF-16 with no byte-order mark is valid UTF-8, but full of NULs.
        misfit = text.partition("\n")[0].find("\0") if line == 1 else -1
    except UnicodeEncodeError as error:
        misfit = error.start
    if misfit >= 0:
        line += text.count("\n", 0, misfit)
        raise InputError(f"Line {line} is not text in the UTF-8 encoding. Save the file as UTF-8.")
