"""The counts that `headstart prune` prints, and its progress bars."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import rich.progress
from rich.console import Console
from rich.table import Table
from rich.text import Text

from headstart.analysis.evaluation import METRIC_NAMES, show, show_difference
from headstart.pruning.manifest import KIND_NAMES, ClassProof, Manifest, Proof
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
    if manifest.proof:
        _print_proof(console, manifest.proof)


def _print_proof(console: Console, proof: Proof) -> None:
    def both(row: ClassProof, name: str) -> str:
        values = getattr(row.before, name), getattr(row.after, name)
        return "–" if None in values else " → ".join(show(name, value) for value in values)

    console.print(f"\nAfter pruning, on {counted(proof.images, 'held-out frame')}:", style="bold")
    for name, difference in proof.difference.items():
        console.print(f"  {METRIC_NAMES[name]}: {show_difference(name, difference)}")
    verdicts = {(True, True): "fell", (True, False): "fell, maybe by chance"}
    _table(
        console,
        ["Class", ">mAP", ">F1", ""],
        [
            [c.name, both(c, "map"), both(c, "f1"), verdicts.get((c.fell, c.f1_change.fell), "")]
            for c in proof.classes
        ],
        most=len(proof.classes),
    )
    for row in proof.classes:
        if row.removed is not None:
            title = printable(f"Removed from {row.name}: {counted(len(row.removed), 'frame')}")
            _table(console, [title], [[name] for name in row.removed] or [["none"]])
    for notice in proof.notices:
        console.print(printable(f"Note: {notice}"))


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
