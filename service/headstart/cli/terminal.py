"""Prints lines, tables, JSON and progress bars. Rich is slow to import, and JSON needs none."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click
import msgspec

from headstart.progress import Progress
from headstart.text import printable

if TYPE_CHECKING:
    from rich.console import Console

# Without a terminal there is no bar to redraw, so a log gets a line every so many steps.
LOG_EVERY = 5000


def console(*, stderr: bool = False) -> "Console":
    """Gives a console that reads no markup or emoji codes, so that users' text stays text."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_line(text: str, *, err: bool = False) -> None:
    """Prints one line, which is never wrapped, so that scripts can read it."""
    click.echo(printable(text).rstrip(), err=err)


def say(text: str, style: str = "") -> None:
    """Prints a paragraph, wrapped to the terminal. In a pipe it is one line."""
    out = console()
    out.print(printable(text), style=style, soft_wrap=not out.is_terminal)


def print_table(
    headers: Sequence[str], rows: Sequence[Sequence[object]], most: int | None = None
) -> None:
    """Prints the first `most` rows. A header that starts with ">" aligns its column right."""
    from rich.table import Table

    if not rows:
        return
    table = Table(box=None, pad_edge=False)
    for header in headers:
        numbers = header.startswith(">")
        table.add_column(
            printable(header.lstrip(">")), justify="right" if numbers else "left", overflow="fold"
        )
    for row in rows[:most]:
        table.add_row(*(f"{c:,}" if isinstance(c, int) else printable(str(c)) for c in row))
    console().print("", table)
    if most and len(rows) > most:
        say(f"and {len(rows) - most:,} more; --json lists them all")


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows progress on the standard error, from the first call on, so a refusal comes first."""
    from rich.progress import BarColumn, MofNCompleteColumn, TimeRemainingColumn
    from rich.progress import Progress as ProgressBar

    columns = "{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    out = console(stderr=True)
    with ProgressBar(*columns, console=out, transient=True, disable=not out.is_terminal) as bar:
        task, logged = bar.add_task("", total=None, visible=False), ("", 0)

        def progress(step: str, done: int, total: int | None) -> None:
            nonlocal logged
            bar.update(task, description=step, completed=done, total=total, visible=True)
            if bar.disable and done >= LOG_EVERY and logged != (step, done // LOG_EVERY):
                logged = step, done // LOG_EVERY
                bar.console.print(f"{step}: {done:,} of {total or done:,}")

        yield progress


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    sys.stdout.buffer.flush()
