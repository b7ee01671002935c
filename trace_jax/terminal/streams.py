"""Standard output and error that never stop a command."""

import io
import sys
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import Any


class _Pipe(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


@contextmanager
def forgiving_streams() -> Generator[None]:
    """Text that cannot be encoded is spelled out. If the reader leaves, as `head` does, the work still goes on."""
    streams = (sys.stdout, sys.__stdout__, redirect_stdout), (sys.stderr, sys.__stderr__, redirect_stderr)
    with ExitStack() as stack:
        for stream, original, redirect in streams:
            if not isinstance(stream, io.TextIOWrapper):
                continue
            stream.reconfigure(errors="backslashreplace")
            if stream is original and not stream.isatty() and not stream.seekable():
                pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
                text = io.TextIOWrapper(pipe, stream.encoding, stream.errors, line_buffering=True)
                stack.callback(text.flush)
                stack.enter_context(redirect(text))
        yield
