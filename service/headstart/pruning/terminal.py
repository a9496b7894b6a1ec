"""The counts that `headstart prune` prints, and its progress bars."""

import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import rich.progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from headstart.pruning.manifest import KIND_NAMES, Manifest
from headstart.pruning.measuring import Progress
from headstart.text import counted, percent, printable

MAX_ROWS = 12
# Without a terminal there is no bar to redraw, so a log gets a line every so many frames.
LOG_EVERY = 5000


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    console = Console(stderr=True, highlight=False)
    columns = (*rich.progress.Progress.get_default_columns(), rich.progress.MofNCompleteColumn())
    with rich.progress.Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(title, total=None)

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if not console.is_terminal and done % LOG_EVERY == 0:
                console.print(f"{title}: {done:,} of {total:,}")

        yield advance


def print_counts(manifest: Manifest) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a name that the locale cannot spell
    console = Console(markup=False, emoji=False, highlight=False)
    summary = manifest.summary
    console.print(
        f"Keep {summary.kept:,} of {counted(summary.frames, 'frame')} "
        f"({percent(summary.kept / summary.frames)}). The source is unchanged.",
        style="bold",
    )
    for count, what in (
        (summary.near_duplicates, "Near-duplicates"),
        (summary.dropped_in_review, "Dropped in review"),
        (summary.held_out, "Held out, not pruned"),
        (summary.unreadable, "Unreadable"),
        (summary.skipped_files, "Other files, skipped"),
        (summary.measurements_reused, "Measurements reused"),
    ):
        if count:
            console.print(f"  {what}: {count:,}")

    _table(
        console,
        ["Camera", ">Frames", ">Kept", ">Threshold in grey levels"],
        [
            [c.name, c.frames, c.kept, f"{c.limit:.1f}" if c.limit else "–"]
            for c in manifest.cameras
        ],
    )
    _table(
        console,
        ["Class", ">Frames before", ">After", ""],
        [
            [c.name, c.before, c.after, "rare: all kept" if c.rare else ""]
            for c in sorted(manifest.classes, key=lambda c: c.before)
        ],
        most=len(manifest.classes),
    )
    undecided = [group for group in manifest.groups if group.decision is None]
    _table(
        console,
        ["Flagged, until you decide", ">Frames", "From"],
        [
            [KIND_NAMES[group.kind], len(group.frames), group.frames[0]]
            for group in sorted(undecided, key=lambda group: -len(group.frames))
        ],
    )
    _table(console, ["Unreadable", "Cause"], [[u.path, u.cause] for u in manifest.unreadable])
    _table(
        console,
        ["--threshold", ">Would keep", ""],
        [
            [f"{a.threshold:g}", a.kept, "this run" if a.threshold == manifest.threshold else ""]
            for a in manifest.thresholds
        ],
    )


def _table(
    console: Console, headers: list[str], rows: Sequence[Sequence[object]], most: int = MAX_ROWS
) -> None:
    """A header that starts with ">" is that of a column of numbers."""
    if not rows:
        return
    table = Table(box=None, pad_edge=False)
    for header in headers:
        numbers = header.startswith(">")
        table.add_column(
            header.lstrip(">"), justify="right" if numbers else "left", overflow="fold"
        )
    for row in rows[:most]:
        cells = (f"{cell:,}" if isinstance(cell, int) else printable(str(cell)) for cell in row)
        table.add_row(*map(Text, cells))
    console.print("", table)
    if len(rows) > most:
        console.print(f"and {len(rows) - most:,} more; --json lists them all")
