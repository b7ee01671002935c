"""The one progress bar."""

__lazy_modules__ = ["rich.console", "rich.progress"]

import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress, TextColumn


@contextmanager
def progress_bar(description: str, total: int, *, show: bool = True) -> Generator[Callable[..., None]]:
    """Yields `advance(amount, note="")`. Only the main thread shows a bar, and only on a terminal."""
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), TextColumn("{task.fields[note]}")
    visible = (
        show and threading.current_thread() is threading.main_thread() and (console.is_terminal or console.is_jupyter)
    )
    with Progress(*columns, console=console, transient=True, disable=not visible) as progress:
        task = progress.add_task(description, total=total, note="")
        yield lambda amount, note="": progress.update(task, advance=amount, note=note)
