"""Progress bars on standard error."""

import sys
import threading
from functools import cached_property
from typing import TYPE_CHECKING, Self

import click

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_LARGE_DOWNLOAD = 50_000_000


def format_bytes(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5 or unit == "GB":
            break
        size /= 1000
    return f"{size:.1f} {unit}" if unit == "GB" else f"{size:.0f} {unit}"


class Display:
    """Named bars that appear when first updated, on a terminal only, and vanish at the end.

    Pass it to `Library.gather` as `progress`, and call `count` for a bar of your own. Any thread may call.
    """

    def __init__(self, *, quiet: bool = False) -> None:
        self._quiet = quiet
        self._drawing = not quiet and sys.stderr.isatty()
        self._tasks: dict[str, TaskID] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._drawing = False
            if self._tasks:
                self._bars.stop()

    def count(self, label: str, done: int, total: int) -> None:
        self._update(label, done, total, f"{done:,} of {total:,}")

    def say(self, message: str) -> None:
        """Print a line above the bars."""
        with self._lock:
            if self._drawing and self._tasks:
                self._bars.console.print(message, markup=False, highlight=False)
            elif not self._quiet:
                click.echo(message, err=True)

    def listed(self, done: int, total: int) -> None:
        self.count("Stars looked up", done, total)

    def planned(self, files: int, size: int) -> None:
        if size >= _LARGE_DOWNLOAD:
            self.say(f"Downloading {format_bytes(size)} in {files:,} files")

    def downloaded(self, done: int, total: int) -> None:
        self._update("Downloaded", done, total, f"{format_bytes(done)} of {format_bytes(total)}")

    def _update(self, label: str, done: int, total: int, amount: str) -> None:
        with self._lock:
            if not self._drawing:
                return
            if label not in self._tasks:
                self._tasks[label] = self._bars.add_task(label, total=total, amount=amount)
                self._bars.start()
            self._bars.update(self._tasks[label], completed=done, total=total, amount=amount)

    @cached_property
    def _bars(self) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TimeRemainingColumn

        columns = ("{task.description}", BarColumn(), "{task.fields[amount]}", TimeRemainingColumn())
        return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
