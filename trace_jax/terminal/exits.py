"""How a command or a script ends: with a message and no traceback, where the user can remove the cause."""

import atexit
import errno
import os
import signal
import sys
import threading
import warnings
from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from typing import Any

from trace_jax.terminal.errors import TraceError
from trace_jax.terminal.printable import printable
from trace_jax.terminal.streams import forgiving_streams


@contextmanager
def plain_errors() -> Generator[None]:
    with forgiving_streams(), _terminate_as_interrupt() as received:
        try:
            with warnings.catch_warnings(), _no_interrupt_lost(received):
                warnings.showwarning = lambda message, *_: _tell(f"Note: {message}")  # type: ignore[assignment]
                yield
        except KeyboardInterrupt as interrupt:
            _tell("Interrupted.")
            status = 128 + received[-1]
            # Python's own shutdown crashes under a thread that is still compiling.
            atexit.register(os._exit, status)
            raise SystemExit(status) from interrupt
        except Exception as error:
            if not (cause := _cause(error)):
                raise
            _tell(f"Error: {cause}")
            raise SystemExit(1) from error


def _cause(error: Exception) -> str | None:
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return "The disk is full. Free some space, and run the same command again."
    if isinstance(error, TraceError | OSError):
        return str(error)
    # JAX has one class for all its runtime errors.
    if isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and "out of memory" in str(error).lower()):
        return "There is not enough memory. Free some, or use a shorter log or a smaller --max-lag."
    return None


@contextmanager
def _terminate_as_interrupt() -> Generator[list[int]]:
    """Makes SIGTERM clean up as Ctrl-C does. The last item of the list is the signal to blame for an interrupt."""
    received = [int(signal.SIGINT)]

    def interrupt(number: int, _: Any) -> None:
        received.append(number)
        raise KeyboardInterrupt

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, interrupt))
        yield received


@contextmanager
def _no_interrupt_lost(received: list[int]) -> Generator[None]:
    """Ctrl-C often lands in JAX's garbage-collection callback, where Python drops it. So it is sent again."""

    def hook(dropped: Any) -> None:
        if issubclass(dropped.exc_type, KeyboardInterrupt):
            threading.Timer(0.02, signal.raise_signal, received[-1:]).start()
        else:
            usual(dropped)

    usual, sys.unraisablehook = sys.unraisablehook, hook
    try:
        yield
    finally:
        sys.unraisablehook = usual


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
